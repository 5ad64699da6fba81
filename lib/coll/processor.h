/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Instructions that help to move cache lines between processors. */
#ifndef KMPI_COLL_PROCESSOR_H
#define KMPI_COLL_PROCESSOR_H

#include <string.h>

static inline void kmpi_pause(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#endif
}

/* Fetches a line for writing. On x86-64 the builtin would fetch it for reading. */
static inline void kmpi_claim_line(const void *line)
{
#ifdef __x86_64__
	__asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* A copy that does not fetch the lines that it overwrites, as memcpy() does below a few KiB. */
static inline void kmpi_overwrite_lines(void *to, const void *from, size_t size)
{
#ifdef __x86_64__
	if (size >= 512 && size <= 8192) {
		__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
		return;
	}
#endif
	memcpy(to, from, size);
}

#endif
