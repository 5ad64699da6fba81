/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The loops of the predefined reductions. reduction.c includes this file once for each instruction
 * set, with NAMED() to tell the copies apart and TARGET to choose the instructions.
 */

/* `out` may be an operand, but no element depends on another. */
#define LOOP(name, type, expression)                                                      \
	TARGET static void NAMED(name)(const struct kmpi_reduction *reduction, void *out, \
				       const void *left, const void *right, size_t count) \
	{                                                                                 \
		typedef struct __attribute__((packed, may_alias)) {                       \
			type is;                                                          \
		} loose;                                                                  \
		const loose *lefts = left, *rights = right;                               \
		loose *outs = out;                                                        \
                                                                                          \
		_Pragma("omp simd") for (size_t i = 0; i < count; i++)                    \
		{                                                                         \
			type a = lefts[i].is, b = rights[i].is;                           \
                                                                                          \
			outs[i].is = (expression);                                        \
		}                                                                         \
	}

#define ORDER_LOOPS(name, type)               \
	LOOP(min_##name, type, b < a ? b : a) \
	LOOP(max_##name, type, b > a ? b : a)

#define ARITHMETIC_LOOPS(name, type)  \
	LOOP(sum_##name, type, a + b) \
	LOOP(product_##name, type, (a * b))

/* Unsigned arithmetic wraps, and gives signed elements their right bits too. */
#define INTEGER_LOOPS(bits, signed_type, type)              \
	ORDER_LOOPS(int##bits, signed_type)                 \
	LOOP(sum_##bits, type, a + b)                       \
	LOOP(product_##bits, type, (1U * a * b))            \
	LOOP(logical_and_##bits, type, (a != 0) & (b != 0)) \
	LOOP(logical_or_##bits, type, (a | b) != 0)         \
	LOOP(logical_xor_##bits, type, (a != 0) ^ (b != 0)) \
	LOOP(bit_and_##bits, type, (a & b))                 \
	LOOP(bit_or_##bits, type, a | b)                    \
	LOOP(bit_xor_##bits, type, a ^ b)

#define LOCATION_LOOPS(name)                                                          \
	LOOP(min_##name, struct name, b.value < a.value || TIE_GOES_TO(b, a) ? b : a) \
	LOOP(max_##name, struct name, b.value > a.value || TIE_GOES_TO(b, a) ? b : a)

INTEGER_LOOPS(8, int8_t, uint8_t)
INTEGER_LOOPS(16, int16_t, uint16_t)
INTEGER_LOOPS(32, int32_t, uint32_t)
INTEGER_LOOPS(64, int64_t, uint64_t)
INTEGER_LOOPS(128, __int128_t, __uint128_t)
ORDER_LOOPS(uint8, uint8_t)
ORDER_LOOPS(uint16, uint16_t)
ORDER_LOOPS(uint32, uint32_t)
ORDER_LOOPS(uint64, uint64_t)
ORDER_LOOPS(float, float)
ORDER_LOOPS(double, double)
ORDER_LOOPS(long_double, long double)
ORDER_LOOPS(quad, quad)
ARITHMETIC_LOOPS(float, float)
ARITHMETIC_LOOPS(double, double)
ARITHMETIC_LOOPS(long_double, long double)
ARITHMETIC_LOOPS(quad, quad)
ARITHMETIC_LOOPS(float_complex, float _Complex)
ARITHMETIC_LOOPS(double_complex, double _Complex)
ARITHMETIC_LOOPS(long_double_complex, long double _Complex)
ARITHMETIC_LOOPS(quad_complex, quad_complex)
LOCATION_LOOPS(int16_int32)
LOCATION_LOOPS(int32_int32)
LOCATION_LOOPS(int64_int32)
LOCATION_LOOPS(float_int32)
LOCATION_LOOPS(double_int32)
LOCATION_LOOPS(long_double_int32)
LOCATION_LOOPS(float_float)
LOCATION_LOOPS(double_double)

#define ROW(name, type) { .combine = NAMED(name), .element_size = sizeof(type) }
#define ORDER_ROWS(name, type) \
	[KMPI_MIN] = ROW(min_##name, type), [KMPI_MAX] = ROW(max_##name, type)
#define ARITHMETIC_ROWS(name, type) \
	[KMPI_SUM] = ROW(sum_##name, type), [KMPI_PRODUCT] = ROW(product_##name, type)
#define REAL_ROWS(name, type) ORDER_ROWS(name, type), ARITHMETIC_ROWS(name, type)
#define INTEGER_ROWS(name, bits, type)                                                           \
	ORDER_ROWS(name, type),                                                                  \
		ARITHMETIC_ROWS(bits, type), [KMPI_LOGICAL_AND] = ROW(logical_and_##bits, type), \
					     [KMPI_LOGICAL_OR] = ROW(logical_or_##bits, type),   \
					     [KMPI_LOGICAL_XOR] = ROW(logical_xor_##bits, type), \
					     [KMPI_BIT_AND] = ROW(bit_and_##bits, type),         \
					     [KMPI_BIT_OR] = ROW(bit_or_##bits, type),           \
					     [KMPI_BIT_XOR] = ROW(bit_xor_##bits, type)
#define LOCATION_ROWS(name)                                                       \
	[KMPI_MIN_LOCATION] = ROW(min_##name, struct name), [KMPI_MAX_LOCATION] = \
								    ROW(max_##name, struct name)

static const struct kmpi_reduction NAMED(table)[KMPI_ELEMENT_COUNT][KMPI_OPERATOR_COUNT] = {
	[KMPI_INT8] = { INTEGER_ROWS(int8, 8, int8_t) },
	[KMPI_INT16] = { INTEGER_ROWS(int16, 16, int16_t) },
	[KMPI_INT32] = { INTEGER_ROWS(int32, 32, int32_t) },
	[KMPI_INT64] = { INTEGER_ROWS(int64, 64, int64_t) },
	[KMPI_INT128] = { INTEGER_ROWS(int128, 128, __int128_t) },
	[KMPI_UINT8] = { INTEGER_ROWS(uint8, 8, uint8_t) },
	[KMPI_UINT16] = { INTEGER_ROWS(uint16, 16, uint16_t) },
	[KMPI_UINT32] = { INTEGER_ROWS(uint32, 32, uint32_t) },
	[KMPI_UINT64] = { INTEGER_ROWS(uint64, 64, uint64_t) },
	[KMPI_FLOAT] = { REAL_ROWS(float, float) },
	[KMPI_DOUBLE] = { REAL_ROWS(double, double) },
	[KMPI_LONG_DOUBLE] = { REAL_ROWS(long_double, long double) },
	[KMPI_QUAD] = { REAL_ROWS(quad, quad) },
	[KMPI_FLOAT_COMPLEX] = { ARITHMETIC_ROWS(float_complex, float _Complex) },
	[KMPI_DOUBLE_COMPLEX] = { ARITHMETIC_ROWS(double_complex, double _Complex) },
	[KMPI_LONG_DOUBLE_COMPLEX] = { ARITHMETIC_ROWS(long_double_complex, long double _Complex) },
	[KMPI_QUAD_COMPLEX] = { ARITHMETIC_ROWS(quad_complex, quad_complex) },
	[KMPI_INT16_INT32] = { LOCATION_ROWS(int16_int32) },
	[KMPI_INT32_INT32] = { LOCATION_ROWS(int32_int32) },
	[KMPI_INT64_INT32] = { LOCATION_ROWS(int64_int32) },
	[KMPI_FLOAT_INT32] = { LOCATION_ROWS(float_int32) },
	[KMPI_DOUBLE_INT32] = { LOCATION_ROWS(double_int32) },
	[KMPI_LONG_DOUBLE_INT32] = { LOCATION_ROWS(long_double_int32) },
	[KMPI_FLOAT_FLOAT] = { LOCATION_ROWS(float_float) },
	[KMPI_DOUBLE_DOUBLE] = { LOCATION_ROWS(double_double) },
};

#undef NAMED
#undef TARGET
