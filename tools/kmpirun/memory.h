/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Allocation for a program that cannot go on without it. */
#ifndef KMPIRUN_MEMORY_H
#define KMPIRUN_MEMORY_H

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static inline void *allocated(void *memory)
{
	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

__attribute__((format(printf, 1, 2))) static inline char *format_text(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return allocated(length < 0 ? NULL : text);
}

#endif
