// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The predefined reduction loops against plain arithmetic, at odd lengths and addresses.
 *
 * links: lib/coll/reduction.c
 */
#include <complex.h>
#include <kselftest_harness.h>
#include <stdint.h>
#include <stdlib.h>

#include "lib/coll/reduction.h"

#define COUNT 131

/* Leaves the result in `right`, having run the loop on copies that are not aligned. */
static void combine(enum kmpi_operator op, enum kmpi_element element, const void *left, void *right,
		    size_t count)
{
	const struct kmpi_reduction *reduction = kmpi_reduction_find(op, element);
	size_t size = count * reduction->element_size;
	char *lefts = malloc(size + 1), *rights = malloc(size + 3);

	memcpy(lefts + 1, left, size);
	memcpy(rights + 3, right, size);
	reduction->combine(reduction, rights + 3, lefts + 1, rights + 3, count);
	memcpy(right, rights + 3, size);
	free(lefts);
	free(rights);
}

static int64_t plainly(enum kmpi_operator op, int64_t a, int64_t b)
{
	return (int64_t[]){ a + b,  a * b,    a < b ? a : b, a > b ? a : b, a && b,
			    a || b, !a != !b, a & b,	     a | b,	    a ^ b }[op];
}

#define TEST_ELEMENT(name, type, element, last_op)                                                 \
	TEST(name##_matches_plain_arithmetic)                                                      \
	{                                                                                          \
		for (enum kmpi_operator op = KMPI_SUM; op <= (last_op); op++) {                    \
			type left[COUNT], right[COUNT], out[COUNT];                                \
                                                                                                   \
			for (int i = 0; i < COUNT; i++) {                                          \
				left[i] = (type)(i % 5 ? i * 7 % 101 - ((type)(-1) < 1) * 50 : 0); \
				out[i] = right[i] = (type)(i % 3 ? i * 13 % 97 : 0);               \
			}                                                                          \
			combine(op, element, left, out, COUNT);                                    \
			for (int i = 0; i < COUNT; i++)                                            \
				ASSERT_TRUE(out[i] == (type)plainly(op, left[i], right[i]));       \
		}                                                                                  \
	}

TEST_ELEMENT(int8, int8_t, KMPI_INT8, KMPI_BIT_XOR)
TEST_ELEMENT(int16, int16_t, KMPI_INT16, KMPI_BIT_XOR)
TEST_ELEMENT(int32, int32_t, KMPI_INT32, KMPI_BIT_XOR)
TEST_ELEMENT(int64, int64_t, KMPI_INT64, KMPI_BIT_XOR)
TEST_ELEMENT(int128, __int128_t, KMPI_INT128, KMPI_BIT_XOR)
TEST_ELEMENT(uint8, uint8_t, KMPI_UINT8, KMPI_BIT_XOR)
TEST_ELEMENT(uint16, uint16_t, KMPI_UINT16, KMPI_BIT_XOR)
TEST_ELEMENT(uint32, uint32_t, KMPI_UINT32, KMPI_BIT_XOR)
TEST_ELEMENT(uint64, uint64_t, KMPI_UINT64, KMPI_BIT_XOR)
TEST_ELEMENT(single, float, KMPI_FLOAT, KMPI_MAX)
TEST_ELEMENT(twofold, double, KMPI_DOUBLE, KMPI_MAX)
TEST_ELEMENT(extended, long double, KMPI_LONG_DOUBLE, KMPI_MAX)

TEST(sign_decides_the_order)
{
	uint32_t all_ones = UINT32_MAX, as_signed = 1, as_unsigned = 1;

	combine(KMPI_MAX, KMPI_INT32, &all_ones, &as_signed, 1);
	combine(KMPI_MAX, KMPI_UINT32, &all_ones, &as_unsigned, 1);

	ASSERT_EQ(1, as_signed);
	ASSERT_EQ(UINT32_MAX, as_unsigned);
}

TEST(complex_numbers_multiply)
{
	double complex left = 1 + 2 * I, right = 3 + 4 * I;

	combine(KMPI_PRODUCT, KMPI_DOUBLE_COMPLEX, &left, &right, 1);

	ASSERT_TRUE(right == -5 + 10 * I);
}

TEST(tie_goes_to_the_lower_location)
{
	int32_t left[] = { 4, 9, 4, 1, 7, 9 }, right[] = { 4, 2, 4, 2, 5, 2 };

	combine(KMPI_MAX_LOCATION, KMPI_INT32_INT32, left, right, 3);

	ASSERT_EQ(0, memcmp(right, (int32_t[]){ 4, 2, 4, 1, 7, 9 }, sizeof(right)));
}

TEST(undefined_pairs_have_no_loop)
{
	ASSERT_EQ(NULL, kmpi_reduction_find(KMPI_BIT_AND, KMPI_FLOAT));
	ASSERT_EQ(NULL, kmpi_reduction_find(KMPI_MIN, KMPI_FLOAT_COMPLEX));
	ASSERT_EQ(NULL, kmpi_reduction_find(KMPI_OPERATOR_COUNT, KMPI_INT8));
	ASSERT_EQ(NULL, kmpi_reduction_find(KMPI_SUM, KMPI_ELEMENT_COUNT));
}

TEST_HARNESS_MAIN
