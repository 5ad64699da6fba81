/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reductions over packed elements, and the predefined ones. */
#ifndef KMPI_COLL_REDUCTION_H
#define KMPI_COLL_REDUCTION_H

#include <stddef.h>

struct kmpi_reduction {
	/*
	 * out[i] = left[i] op right[i] for `count` packed elements, which need no alignment. `out`
	 * is `left`, `right` or apart from both. `left` comes from the lower ranks.
	 */
	void (*combine)(const struct kmpi_reduction *reduction, void *out, const void *left,
			const void *right, size_t count);
	size_t element_size;
	bool is_ordered; /* the operands may not change places */
	bool is_users; /* may run only within a call of the application */
};

enum kmpi_operator {
	KMPI_SUM,
	KMPI_PRODUCT,
	KMPI_MIN,
	KMPI_MAX,
	KMPI_LOGICAL_AND,
	KMPI_LOGICAL_OR,
	KMPI_LOGICAL_XOR,
	KMPI_BIT_AND,
	KMPI_BIT_OR,
	KMPI_BIT_XOR,
	KMPI_MIN_LOCATION,
	KMPI_MAX_LOCATION,
	KMPI_OPERATOR_COUNT,
};

enum kmpi_element {
	KMPI_INT8,
	KMPI_INT16,
	KMPI_INT32,
	KMPI_INT64,
	KMPI_INT128,
	KMPI_UINT8,
	KMPI_UINT16,
	KMPI_UINT32,
	KMPI_UINT64,
	KMPI_FLOAT,
	KMPI_DOUBLE,
	KMPI_LONG_DOUBLE,
	KMPI_QUAD,
	KMPI_FLOAT_COMPLEX,
	KMPI_DOUBLE_COMPLEX,
	KMPI_LONG_DOUBLE_COMPLEX,
	KMPI_QUAD_COMPLEX,
	/* A value and its location, with no padding between or after them. */
	KMPI_INT16_INT32,
	KMPI_INT32_INT32,
	KMPI_INT64_INT32,
	KMPI_FLOAT_INT32,
	KMPI_DOUBLE_INT32,
	KMPI_LONG_DOUBLE_INT32,
	KMPI_FLOAT_FLOAT,
	KMPI_DOUBLE_DOUBLE,
	KMPI_ELEMENT_COUNT,
};

/* The fastest loop for this processor, or NULL if the operator does not apply to the element. */
const struct kmpi_reduction *kmpi_reduction_find(enum kmpi_operator op, enum kmpi_element element);

#endif
