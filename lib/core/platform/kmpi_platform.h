/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The engine's platform in userspace. The module has a header of the same name, which takes most
 * of these names from the kernel. The rest of what the engine needs is in kmod/engine/host.h.
 */
#ifndef KMPI_PLATFORM_H
#define KMPI_PLATFORM_H

#include <endian.h>
#include <errno.h>
#include <linux/types.h>
#include <sanitizer/asan_interface.h>
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define U32_MAX UINT32_MAX
#define U64_MAX UINT64_MAX
#define S64_MAX INT64_MAX
#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define noinline __attribute__((__noinline__))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define check_add_overflow(a, b, sum) ckd_add(sum, a, b)
#define check_sub_overflow(a, b, difference) ckd_sub(difference, a, b)
#define check_mul_overflow(a, b, product) ckd_mul(product, a, b)
#define div64_u64(dividend, divisor) ((u64)(dividend) / (u64)(divisor))
#define array_index_nospec(index, size) (index)

/* Shows ASan which entries of a free list are free. Without it these do nothing. */
#define kmpi_poison ASAN_POISON_MEMORY_REGION
#define kmpi_unpoison ASAN_UNPOISON_MEMORY_REGION

#define KMPI_CHOOSE(type, a, comparison, b, first, second) \
	({                                                 \
		type first = (a), second = (b);            \
		first comparison second ? first : second;  \
	})
#define min_t(type, a, b) KMPI_CHOOSE(type, a, <, b, min_a, min_b)
#define max_t(type, a, b) KMPI_CHOOSE(type, a, >, b, max_a, max_b)
#define min(a, b) min_t(typeof((a) + (b)), a, b)
#define max(a, b) max_t(typeof((a) + (b)), a, b)

#ifdef __CHECKER__
#define __force __attribute__((force))
#else
#define __force
#endif
#define cpu_to_le32(value) ((__force __le32)htole32(value))
#define cpu_to_le64(value) ((__force __le64)htole64(value))
#define le32_to_cpu(value) le32toh((__force u32)(value))
#define le64_to_cpu(value) le64toh((__force u64)(value))

static inline u64 kmpi_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* The module uses SipHash. Here only the job's own ranks choose keys, so a fast mix will do. */
static inline u32 kmpi_hash(const u64 secret[2], u64 a, u64 b)
{
	u64 mixed = (a + secret[0]) * 0x9e3779b97f4a7c15ULL + (b ^ secret[1]);

	mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93ULL;
	return ((mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93ULL) >> 32;
}

/* One try at a word that another engine may change too. Returns whether it was swapped. */
static inline bool kmpi_word_swap(u64 *word, u64 expected, u64 value)
{
	return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

/* kmpi_app_read(), kmpi_app_write(), kmpi_app_gather() and kmpi_app_scatter() */
#include "app_copy.h"

#endif
