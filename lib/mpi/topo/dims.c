// SPDX-License-Identifier: GPL-2.0 OR MIT
/* MPI_Dims_create: the factors that lie closest together. */
#include "lib/mpi/frame/frame.h"

#include <limits.h>
#include <string.h>

/* No int has more prime factors, or more divisors. */
#define MAX_FACTORS 31
#define MAX_DIVISORS 1600

struct search {
	int divisors[MAX_DIVISORS]; /* ascending */
	int divisor_count;
	int length;
	int trial[MAX_FACTORS]; /* descending */
	int best[MAX_FACTORS];
	int best_spread;
};

static void list_divisors(struct search *search, int number)
{
	int count = 0;

	for (int divisor = 1; divisor <= number / divisor; divisor++)
		if (number % divisor == 0)
			search->divisors[count++] = divisor;
	for (int i = count - 1; i >= 0; i--)
		if (number / search->divisors[i] != search->divisors[i])
			search->divisors[count++] = number / search->divisors[i];
	search->divisor_count = count;
}

/* Exact up to INT_MAX, and larger than that beyond. */
static long power(long base, int exponent)
{
	long result = 1;

	while (exponent-- && result <= INT_MAX)
		result *= base;
	return result;
}

/* Whether `count` factors of `rest` could all be near enough to the first to match the best. */
static bool can_improve(const struct search *search, int rest, int count)
{
	long smallest = (long)search->trial[0] - search->best_spread;

	return smallest <= 1 || power(smallest, count) <= rest;
}

/*
 * Of equal spreads, the one whose smallest factors are largest wins. So it is in MPICH, and a
 * program keeps the grid that it had there.
 */
static void keep_if_better(struct search *search)
{
	int last = search->length - 1, spread = search->trial[0] - search->trial[last];

	while (last && search->trial[last] == search->best[last])
		last--;
	if (spread > search->best_spread ||
	    (spread == search->best_spread && search->trial[last] < search->best[last]))
		return;
	search->best_spread = spread;
	memcpy(search->best, search->trial, sizeof(search->best));
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_FACTORS deep */
static void choose_factor(struct search *search, int position, int rest)
{
	int left = search->length - position;

	if (!left) {
		keep_if_better(search);
		return;
	}
	for (int i = 0; i < search->divisor_count; i++) {
		int factor = search->divisors[i];

		if (factor > rest || (position && factor > search->trial[position - 1]))
			return;
		if (rest % factor || power(factor, left) < rest)
			continue;
		search->trial[position] = factor;
		if (!can_improve(search, rest / factor, left - 1))
			return;
		choose_factor(search, position + 1, rest / factor);
	}
}

int kmpi_call_dims_create(int nnodes, int ndims, int dims[])
{
	struct search search = { .best_spread = INT_MAX };
	int rest = nnodes, open = 0;

	if (nnodes <= 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "nnodes is %d, which is not positive", nnodes);
	if (ndims < 0)
		return kmpi_mpi_error(MPI_ERR_DIMS, "ndims is %d, which is negative", ndims);
	for (int d = 0; d < ndims; d++) {
		if (dims[d] < 0 || (dims[d] && rest % dims[d]))
			return kmpi_mpi_error(MPI_ERR_DIMS, "dims[%d] is %d, which does not fit %d",
					      d, dims[d], nnodes);
		open += !dims[d];
		rest /= dims[d] ? dims[d] : 1;
	}
	if (!open)
		return rest == 1 ? MPI_SUCCESS :
				   kmpi_mpi_error(MPI_ERR_DIMS, "dims do not make %d", nnodes);
	search.length = open < MAX_FACTORS ? open : MAX_FACTORS;
	list_divisors(&search, rest);
	choose_factor(&search, 0, rest);
	for (int d = 0, next = 0; d < ndims; d++)
		if (!dims[d])
			dims[d] = next < search.length ? search.best[next++] : 1;
	return MPI_SUCCESS;
}
