// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Converts to and from external32, through a small stage of packed native scalars. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/external.h"
#include "lib/mpi/datatype/signature.h"

#include <endian.h>
#include <float.h>
#include <string.h>
#include <sys/param.h>

#if LDBL_MANT_DIG == 113
typedef long double binary128;
#else
typedef __float128 binary128;
#endif

struct conversion {
	struct kmpi_data data;
	uint64_t offset; /* of the stage, in the packed data */
	size_t used;
	size_t filled; /* when packing */
	char *external;
	char *external_end; /* when unpacking */
	char stage[8192];
};

#define DEFINE_SWAP(bits)                                                    \
	static void swap##bits(char *to, const char *from, size_t bytes)     \
	{                                                                    \
		for (size_t i = 0; i < bytes; i += sizeof(uint##bits##_t)) { \
			uint##bits##_t value;                                \
                                                                             \
			memcpy(&value, from + i, sizeof(value));             \
			value = htobe##bits(value);                          \
			memcpy(to + i, &value, sizeof(value));               \
		}                                                            \
	}

DEFINE_SWAP(16)
DEFINE_SWAP(32)
DEFINE_SWAP(64)

/* Turns numbers of `width` bytes from the host's order to big-endian, or back. */
static void swap(char *to, const char *from, size_t bytes, size_t width)
{
	if (width == 1 || BYTE_ORDER == BIG_ENDIAN) {
		memcpy(to, from, bytes);
	} else if (width == 2) {
		swap16(to, from, bytes);
	} else if (width == 4) {
		swap32(to, from, bytes);
	} else if (width == 8) {
		swap64(to, from, bytes);
	} else {
		for (size_t i = 0; i < bytes; i += 16) {
			swap64(to + i, from + i + 8, 8);
			swap64(to + i + 8, from + i, 8);
		}
	}
}

static void pack_long_doubles(char *to, const char *from, size_t bytes)
{
	for (size_t i = 0; i < bytes; i += sizeof(binary128)) {
		long double native;
		binary128 wide;

		memcpy(&native, from + i, sizeof(native));
		wide = native;
		swap(to + i, (const char *)&wide, sizeof(wide), sizeof(wide));
	}
}

static void unpack_long_doubles(char *to, const char *from, size_t bytes)
{
	for (size_t i = 0; i < bytes; i += sizeof(binary128)) {
		long double native;
		binary128 wide;

		swap((char *)&wide, from + i, sizeof(wide), sizeof(wide));
		memset(&native, 0, sizeof(native));
		native = (long double)wide;
		memcpy(to + i, &native, sizeof(native));
	}
}

/* A few integers are half as wide outside. This is the byte that fills their upper half. */
static char extension(const struct kmpi_mpi_type *scalar, const char *narrow)
{
	return scalar->element == KMPI_INT64 && (*narrow & 0x80) ? (char)0xff : 0;
}

static int pack_halves(const struct kmpi_mpi_type *scalar, char *to, const char *from, size_t count)
{
	size_t half = scalar->external_size;

	for (; count; count--, to += half, from += 2 * half) {
		char wide[8] = {};

		swap(wide, from, 2 * half, 2 * half);
		memcpy(to, wide + half, half);
		for (size_t i = 0; i < half; i++) {
			if (wide[i] != extension(scalar, to))
				return kmpi_mpi_error(
					MPI_ERR_CONVERSION,
					"a value of %s does not fit the %zu bytes of external32",
					scalar->name, half);
		}
	}
	return MPI_SUCCESS;
}

static void unpack_halves(const struct kmpi_mpi_type *scalar, char *to, const char *from,
			  size_t count)
{
	size_t half = scalar->external_size;

	for (; count; count--, to += 2 * half, from += half) {
		char wide[8] = {};

		memset(wide, extension(scalar, from), half);
		memcpy(wide + half, from, half);
		swap(to, wide, 2 * half, 2 * half);
	}
}

static bool is_long_double(const struct kmpi_mpi_type *scalar)
{
	return scalar->element == KMPI_LONG_DOUBLE || scalar->element == KMPI_LONG_DOUBLE_COMPLEX;
}

static int pack_scalars(void *state, const struct kmpi_mpi_type *scalar, MPI_Count count)
{
	struct conversion *work = state;
	size_t size = scalar->size;
	int error = MPI_SUCCESS;

	while (count && !error) {
		const char *native;
		size_t batch;

		if (work->filled - work->used < size) {
			work->offset += work->used;
			work->used = 0;
			work->filled = MIN(sizeof(work->stage), work->data.size - work->offset);
			kmpi_data_pack(&work->data, work->offset, work->stage, work->filled);
		}
		batch = MIN((size_t)count, (work->filled - work->used) / size);
		native = work->stage + work->used;
		if (scalar->external_size != scalar->size)
			error = pack_halves(scalar, work->external, native, batch);
		else if (is_long_double(scalar))
			pack_long_doubles(work->external, native, batch * size);
		else
			swap(work->external, native, batch * size, scalar->scalar_size);
		work->used += batch * size;
		work->external += batch * scalar->external_size;
		count -= (MPI_Count)batch;
	}
	return error;
}

static void empty_stage(struct conversion *work)
{
	kmpi_data_unpack(&work->data, work->offset, work->stage, work->used);
	work->offset += work->used;
	work->used = 0;
}

static int unpack_scalars(void *state, const struct kmpi_mpi_type *scalar, MPI_Count count)
{
	struct conversion *work = state;
	MPI_Count present = (work->external_end - work->external) / scalar->external_size;
	size_t size = scalar->size;

	if (present < count) {
		count = present;
		work->external_end = work->external + count * scalar->external_size;
	}
	while (count) {
		char *native;
		size_t batch;

		if (sizeof(work->stage) - work->used < size)
			empty_stage(work);
		batch = MIN((size_t)count, (sizeof(work->stage) - work->used) / size);
		native = work->stage + work->used;
		if (scalar->external_size != scalar->size)
			unpack_halves(scalar, native, work->external, batch);
		else if (is_long_double(scalar))
			unpack_long_doubles(native, work->external, batch * size);
		else
			swap(native, work->external, batch * size, scalar->scalar_size);
		work->used += batch * size;
		work->external += batch * scalar->external_size;
		count -= (MPI_Count)batch;
	}
	return MPI_SUCCESS;
}

int kmpi_mpi_external_pack(const void *buffer, MPI_Count count, const struct kmpi_mpi_type *type,
			   void *to)
{
	struct conversion work = { .data = kmpi_mpi_data(buffer, count, type), .external = to };

	return kmpi_mpi_signature_walk(type, count, pack_scalars, &work);
}

int kmpi_mpi_external_unpack(void *buffer, MPI_Count count, const struct kmpi_mpi_type *type,
			     const void *from, size_t from_bytes)
{
	struct conversion work = { .data = kmpi_mpi_data(buffer, count, type),
				   .external = (char *)from,
				   .external_end = (char *)from + from_bytes };
	int error = kmpi_mpi_signature_walk(type, count, unpack_scalars, &work);

	empty_stage(&work);
	return error;
}
