// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The predefined reductions, for the instruction set that this processor has. */
#include "lib/coll/reduction.h"

#include <stdint.h>

/* Without -fopenmp-simd the loops are slower, but right. */
#pragma GCC diagnostic ignored "-Wunknown-pragmas"

#ifdef __x86_64__
typedef __float128 quad;
typedef _Complex float __attribute__((mode(TC))) quad_complex;
#else
typedef long double quad;
typedef long double _Complex quad_complex;
#endif

#define PAIR(name, value_type, location_type) \
	struct __attribute__((packed)) name { \
		value_type value;             \
		location_type location;       \
	}

PAIR(int16_int32, int16_t, int32_t);
PAIR(int32_int32, int32_t, int32_t);
PAIR(int64_int32, int64_t, int32_t);
PAIR(float_int32, float, int32_t);
PAIR(double_int32, double, int32_t);
PAIR(long_double_int32, long double, int32_t);
PAIR(float_float, float, float);
PAIR(double_double, double, double);

#define TIE_GOES_TO(one, other) ((one).value == (other).value && (one).location < (other).location)

#define NAMED(name) name##_baseline
#define TARGET
#include "lib/coll/reduction_loops.h"

/* Without FMA, so that nodes with and without these instructions round alike. */
#ifdef __x86_64__
#define NAMED(name) name##_avx2
#define TARGET __attribute__((target("avx2")))
#include "lib/coll/reduction_loops.h"
#endif

const struct kmpi_reduction *kmpi_reduction_find(enum kmpi_operator op, enum kmpi_element element)
{
	const struct kmpi_reduction *found;

	if (op >= KMPI_OPERATOR_COUNT || element >= KMPI_ELEMENT_COUNT)
		return NULL;
	found = &table_baseline[element][op];
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		found = &table_avx2[element][op];
#endif
	return found->combine ? found : NULL;
}
