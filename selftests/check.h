/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Checks for tests that run as a job. A failure ends the rank, and the launcher ends the rest. */
#ifndef KMPI_SELFTESTS_CHECK_H
#define KMPI_SELFTESTS_CHECK_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK_SKIPPED 4 /* kselftest's exit status for a skip */

#define CHECK(condition) \
	((condition) ? (void)0 : check_fail(__FILE__, __LINE__, "%s is false", #condition))
#define CHECK_EQ(actual, expected) \
	check_equal(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))
#define CHECK_STR(actual, expected) check_string(__FILE__, __LINE__, #actual, actual, expected)
/* Both MPI and kmpi.h return zero for success. */
#define CHECK_OK(call) CHECK_EQ(call, 0)

[[noreturn]] __attribute__((format(printf, 3, 4))) static inline void
check_fail(const char *file, int line, const char *format, ...)
{
	const char *rank = getenv("PMI_RANK");
	va_list arguments;

	fflush(stdout);
	fprintf(stderr, "%s:%d: rank %s: ", file, line, rank ? rank : "0");
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
#ifdef CHECK_ABORTS
	/* Only then does libFuzzer keep the input. */
	abort();
#endif
	_exit(EXIT_FAILURE);
}

static inline void check_equal(const char *file, int line, const char *what, long long actual,
			       long long expected)
{
	if (actual != expected)
		check_fail(file, line, "%s is %lld, not %lld", what, actual, expected);
}

static inline void check_string(const char *file, int line, const char *what, const char *actual,
				const char *expected)
{
	if (strcmp(actual, expected) != 0)
		check_fail(file, line, "%s is \"%s\", not \"%s\"", what, actual, expected);
}

[[noreturn]] static inline void check_skip(const char *reason)
{
	printf("SKIP %s\n", reason);
	fflush(stdout);
	_exit(CHECK_SKIPPED);
}

#endif
