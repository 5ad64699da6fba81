/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Copies to and from the application's memory, for the embedded engine. They return 0, where the
 * module's can also return -EFAULT. The two sides of a copy never overlap.
 */
#ifndef KMPI_PLATFORM_APP_COPY_H
#define KMPI_PLATFORM_APP_COPY_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Copies from `width` to twice `width` bytes, as a head and a tail that may overlap. */
static inline __attribute__((always_inline)) void kmpi_copy_ends(char *to, const char *from,
								 size_t size, size_t width)
{
	memcpy(to, from, width);
	memcpy(to + size - width, from + size - width, width);
}

/* memcpy() that spares short copies the call. */
static inline __attribute__((always_inline)) void kmpi_copy(void *to, const void *from, size_t size)
{
	if (__builtin_constant_p(size) || size > 64) {
		if (size)
			memcpy(to, from, size);
	} else if (size > 16) {
		if (size > 32)
			kmpi_copy_ends(to, from, size, 32);
		else
			kmpi_copy_ends(to, from, size, 16);
	} else if (size >= 8) {
		kmpi_copy_ends(to, from, size, 8);
	} else if (size >= 4) {
		kmpi_copy_ends(to, from, size, 4);
	} else if (size >= 2) {
		kmpi_copy_ends(to, from, size, 2);
	} else if (size) {
		memcpy(to, from, 1);
	}
}

void kmpi_copy_gather(void *to, uintptr_t from, size_t block, int64_t stride, uint64_t count);
void kmpi_copy_scatter(uintptr_t to, const void *from, size_t block, int64_t stride,
		       uint64_t count);

static inline __attribute__((always_inline)) int kmpi_app_read(void *to, uint64_t address,
							       size_t size)
{
	kmpi_copy(to, (const void *)(uintptr_t)address, size);
	return 0;
}

static inline __attribute__((always_inline)) int kmpi_app_write(uint64_t address, const void *from,
								size_t size)
{
	kmpi_copy((void *)(uintptr_t)address, from, size);
	return 0;
}

/* Packs `count` blocks that lie `stride` bytes apart. */
static inline int kmpi_app_gather(void *to, uint64_t address, size_t block, int64_t stride,
				  uint64_t count)
{
	kmpi_copy_gather(to, address, block, stride, count);
	return 0;
}

static inline int kmpi_app_scatter(uint64_t address, const void *from, size_t block, int64_t stride,
				   uint64_t count)
{
	kmpi_copy_scatter(address, from, block, stride, count);
	return 0;
}

#endif
