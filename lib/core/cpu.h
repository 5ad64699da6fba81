/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Instructions that make memory shared between cores faster. None changes what a program means. */
#ifndef KMPI_CORE_CPU_H
#define KMPI_CORE_CPU_H

#include <stddef.h>
#include <string.h>

/* Between polls. A core that polls without it delays the very store that it waits for. */
static inline void kmpi_cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
}

/* Takes a cache line from the other cores ahead of a store. */
static inline void kmpi_cpu_claim_line(const void *line)
{
#if defined(__x86_64__)
	__asm__ volatile("prefetchw (%0)" : : "r"(line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* A copy over lines that another core has. The string move does not fetch their old bytes. */
static inline void kmpi_cpu_overwrite(void *to, const void *from, size_t size)
{
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
	memcpy(to, from, size);
#endif
}

#endif
