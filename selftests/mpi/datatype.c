// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Datatypes: bounds, decoding, counting, packing and errors, and arrays against their definitions.
 *
 * test: ranks=1 on=shm,mpich
 */
#include <complex.h>
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#include "selftests/check.h"

#define CHECK_CLASS(call, expected) CHECK_EQ(class_of(call), expected)

struct particle {
	char kind;
	double mass;
	short charge[3];
};

static int class_of(int code)
{
	int class;

	MPI_Error_class(code, &class);
	return class;
}

static void check_bounds(MPI_Datatype type, MPI_Aint lb, MPI_Aint extent, MPI_Aint true_lb,
			 MPI_Aint true_extent)
{
	MPI_Aint found[4];

	MPI_Type_get_extent(type, &found[0], &found[1]);
	MPI_Type_get_true_extent(type, &found[2], &found[3]);
	CHECK_EQ(found[0], lb);
	CHECK_EQ(found[1], extent);
	CHECK_EQ(found[2], true_lb);
	CHECK_EQ(found[3], true_extent);
}

static MPI_Datatype particle_type(void)
{
	MPI_Aint places[] = { offsetof(struct particle, kind), offsetof(struct particle, mass),
			      offsetof(struct particle, charge) };
	MPI_Datatype parts[] = { MPI_CHAR, MPI_DOUBLE, MPI_SHORT }, type;

	CHECK_OK(MPI_Type_create_struct(3, (int[]){ 1, 1, 3 }, places, parts, &type));
	MPI_Type_commit(&type);
	return type;
}

static void structs_are_padded_like_c(void)
{
	MPI_Datatype type = particle_type();

	check_bounds(type, 0, sizeof(struct particle), 0, 22);
	check_bounds(MPI_SHORT_INT, 0, 8, 0, 8);
	check_bounds(MPI_DOUBLE_INT, 0, 16, 0, 12);
	MPI_Type_free(&type);
}

static void other_types_are_padded_as_their_abi_expects(void)
{
#ifdef MPI_ABI_VERSION
	const MPI_Aint extent = 24;
#else
	const MPI_Aint extent = 20;
#endif
	MPI_Datatype type, row;

	MPI_Type_create_hvector(2, 1, 12, MPI_DOUBLE, &type);
	MPI_Type_contiguous(3, type, &row);

	check_bounds(type, 0, extent, 0, 20);
	check_bounds(row, 0, 3 * extent, 0, 2 * extent + 20);
	MPI_Type_free(&type);
	MPI_Type_free(&row);
}

static void set_bounds_carry_into_outer_types(void)
{
	MPI_Datatype resized, vector;

	MPI_Type_create_resized(MPI_INT, -3, 9, &resized);
	MPI_Type_vector(3, 2, -4, resized, &vector);

	check_bounds(vector, -75, 90, -72, 85);
	MPI_Type_free(&resized);
	MPI_Type_free(&vector);
}

static void contents_outlive_the_freed_part(void)
{
	int counts[3], combiner, integers[5];
	MPI_Datatype part = particle_type(), indexed;

	MPI_Type_indexed(2, (int[]){ 2, 0 }, (int[]){ 7, -1 }, part, &indexed);
	MPI_Type_free(&part);
	MPI_Type_get_envelope(indexed, &counts[0], &counts[1], &counts[2], &combiner);
	CHECK_OK(MPI_Type_get_contents(indexed, 5, 0, 1, integers, NULL, &part));
	MPI_Type_free(&indexed);

	CHECK_EQ(combiner, MPI_COMBINER_INDEXED);
	CHECK(!memcmp(counts, (int[]){ 5, 0, 1 }, sizeof(counts)));
	CHECK(!memcmp(integers, (int[]){ 2, 2, 0, 7, -1 }, sizeof(integers)));
	check_bounds(part, 0, sizeof(struct particle), 0, 22);
	CHECK_OK(MPI_Type_free(&part));
}

static void large_types_decode_as_large_counts(void)
{
	MPI_Count large[3], size;
	MPI_Datatype type, part;
	int small;

	MPI_Type_vector_c(INT64_C(1) << 33, 2, 5, MPI_INT, &type);
	MPI_Type_size(type, &small);
	MPI_Type_size_c(type, &size);
	CHECK_OK(MPI_Type_get_contents_c(type, 0, 0, 3, 1, NULL, NULL, large, &part));

	CHECK_EQ(small, MPI_UNDEFINED);
	CHECK_EQ(size, INT64_C(1) << 36);
	CHECK_EQ(large[0], INT64_C(1) << 33);
	CHECK_CLASS(MPI_Type_get_envelope(type, &small, &small, &small, &small), MPI_ERR_TYPE);
	MPI_Type_free(&type);
}

static void elements_count_into_a_partial_struct(void)
{
	MPI_Datatype type = particle_type();
	MPI_Status status = {};
	int count;

	MPI_Status_set_elements(&status, type, 13);
	MPI_Get_count(&status, MPI_BYTE, &count);
	CHECK_EQ(count, 2 * 15 + 11);
	MPI_Get_elements(&status, type, &count);
	CHECK_EQ(count, 13);
	MPI_Get_count(&status, type, &count);
	CHECK_EQ(count, MPI_UNDEFINED);
	MPI_Get_elements(&status, MPI_INT, &count);
	CHECK_EQ(count, MPI_UNDEFINED);
	MPI_Type_free(&type);
}

static void deep_nesting_needs_no_stack(void)
{
	int values[3] = { 1, 2, 3 }, packed[2], position = 0;
	MPI_Datatype type, outer;

	MPI_Type_vector(2, 1, 2, MPI_INT, &type);
	for (int level = 0; level < 100000; level++) {
		CHECK_OK(MPI_Type_contiguous(1, type, &outer));
		MPI_Type_free(&type);
		type = outer;
	}
	MPI_Type_commit(&type);
	MPI_Pack(values, 1, type, packed, sizeof(packed), &position, MPI_COMM_SELF);

	CHECK_EQ(packed[1], 3);
	CHECK_OK(MPI_Type_free(&type));
}

static bool owns(int index, int size, int distribution, int block, int processes, int coordinate)
{
	if (block == MPI_DISTRIBUTE_DFLT_DARG)
		block = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 :
								(size + processes - 1) / processes;
	return index / block % processes == coordinate;
}

static void check_darray(int order)
{
	int sizes[2], kinds[2], blocks[2], grid[2], cells[40 * 40], packed[40 * 40];
	int rank, position = 0, next = 0;
	MPI_Datatype type;

	for (int i = 0; i < 2; i++) {
		sizes[i] = (int)(random() % 40 + 1);
		grid[i] = (int)(random() % 4 + 1);
		kinds[i] = random() % 2 ? MPI_DISTRIBUTE_CYCLIC : MPI_DISTRIBUTE_BLOCK;
		blocks[i] = (int)(random() % 5 + 1) +
			    (kinds[i] == MPI_DISTRIBUTE_BLOCK ? sizes[i] / grid[i] : 0);
		if (random() % 3 == 0)
			blocks[i] = MPI_DISTRIBUTE_DFLT_DARG;
	}
	rank = (int)(random() % grid[0] * grid[1] + random() % grid[1]);
	for (int i = 0; i < 40 * 40; i++)
		cells[i] = i;
	CHECK_OK(MPI_Type_create_darray(grid[0] * grid[1], rank, 2, sizes, kinds, blocks, grid,
					order, MPI_INT, &type));
	MPI_Type_commit(&type);
	CHECK_OK(MPI_Pack(cells, 1, type, packed, sizeof(packed), &position, MPI_COMM_SELF));

	for (int i = 0; i < sizes[0] * sizes[1]; i++) {
		int row = order == MPI_ORDER_C ? i / sizes[1] : i % sizes[0];
		int column = order == MPI_ORDER_C ? i % sizes[1] : i / sizes[0];

		if (owns(row, sizes[0], kinds[0], blocks[0], grid[0], rank / grid[1]) &&
		    owns(column, sizes[1], kinds[1], blocks[1], grid[1], rank % grid[1]))
			CHECK_EQ(packed[next++], i);
	}
	CHECK_EQ(position, next * sizeof(int));
	MPI_Type_free(&type);
}

static void external32_is_big_endian_and_unpadded(void)
{
	struct particle particle = { 'p', 1.0, { 1, -2, 3 } };
	const char *expected = "p\x3f\xf0\0\0\0\0\0\0\0\1\xff\xfe\0\3\xff\xff\xff\xfb";
	MPI_Datatype type = particle_type();
	long number = -5, too_wide = 1L << 40;
	MPI_Aint position = 0;
	char packed[32];

	MPI_Pack_external("external32", &particle, 1, type, packed, sizeof(packed), &position);
	MPI_Pack_external("external32", &number, 1, MPI_LONG, packed, sizeof(packed), &position);

	CHECK_EQ(position, 19);
	CHECK(!memcmp(packed, expected, 19));
	CHECK_CLASS(MPI_Pack_external("external32", &too_wide, 1, MPI_LONG, packed, sizeof(packed),
				      &position),
		    MPI_ERR_CONVERSION);
	MPI_Type_free(&type);
}

static void external32_round_trips(void)
{
	static struct particle particles[3000], back[3000];
	static char packed[3000 * 15 + 36];
	long double complex wide = 1.0L / 3 - 2.5L * I, wide_back;
	MPI_Aint size = 0, position = 0;
	MPI_Datatype type = particle_type();
	long number = -7;

	for (short i = 0; i < 3000; i++)
		particles[i] = (struct particle){ (char)i, i / 7.0, { i, 0, (short)-i } };
	MPI_Pack_external("external32", particles, 3000, type, packed, sizeof(packed), &size);
	MPI_Pack_external("external32", &wide, 1, MPI_C_LONG_DOUBLE_COMPLEX, packed, sizeof(packed),
			  &size);
	MPI_Pack_external("external32", &number, 1, MPI_LONG, packed, sizeof(packed), &size);
	number = 0;
	MPI_Unpack_external("external32", packed, size, &position, back, 3000, type);
	MPI_Unpack_external("external32", packed, size, &position, &wide_back, 1,
			    MPI_C_LONG_DOUBLE_COMPLEX);
	MPI_Unpack_external("external32", packed, size, &position, &number, 1, MPI_LONG);

	for (int i = 0; i < 3000; i++)
		CHECK(back[i].kind == (char)i && back[i].mass == i / 7.0 &&
		      back[i].charge[2] == -i);
	CHECK(wide_back == wide);
	CHECK_EQ(number, -7);
	MPI_Type_free(&type);
}

static void fortran_kinds_are_predefined(void)
{
	MPI_Datatype first, second;
	int size;

	MPI_Type_create_f90_real(10, MPI_UNDEFINED, &first);
	MPI_Type_create_f90_real(10, MPI_UNDEFINED, &second);
	MPI_Type_size(first, &size);

	CHECK(first == second);
	CHECK_EQ(size, 8);
	CHECK_CLASS(MPI_Type_free(&first), MPI_ERR_TYPE);
	CHECK_CLASS(MPI_Type_create_f90_integer(39, &first), MPI_ERR_ARG);
}

static void synonyms_have_their_older_name(void)
{
	char name[MPI_MAX_OBJECT_NAME];
	int length;

	CHECK_OK(MPI_Type_get_name(MPI_LONG_LONG, name, &length));
	CHECK_STR(name, "MPI_LONG_LONG_INT");
	CHECK_OK(MPI_Type_get_name(MPI_C_FLOAT_COMPLEX, name, &length));
	CHECK_STR(name, "MPI_C_COMPLEX");
}

static void bad_arguments_are_refused(void)
{
	int values[2] = {}, position = 0;
	MPI_Datatype type;

	CHECK_CLASS(MPI_Type_vector_c(INT64_MAX / 2, 1, 2, MPI_INT, &type), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Type_indexed(1, (int[]){ -1 }, values, MPI_INT, &type), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Type_create_struct(1, (int[]){ 1 }, (MPI_Aint[]){ 0 },
					   (MPI_Datatype[]){ MPI_DATATYPE_NULL }, &type),
		    MPI_ERR_TYPE);
	CHECK_CLASS(MPI_Type_create_subarray(1, (int[]){ 4 }, (int[]){ 2 }, (int[]){ 3 },
					     MPI_ORDER_C, MPI_INT, &type),
		    MPI_ERR_ARG);
	CHECK_CLASS(MPI_Pack(values, 2, MPI_INT, (char[7]){ 0 }, 7, &position, MPI_COMM_SELF),
		    MPI_ERR_TRUNCATE);
	CHECK_EQ(position, 0);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	structs_are_padded_like_c();
	other_types_are_padded_as_their_abi_expects();
	set_bounds_carry_into_outer_types();
	contents_outlive_the_freed_part();
	large_types_decode_as_large_counts();
	elements_count_into_a_partial_struct();
	deep_nesting_needs_no_stack();
	for (int round = 0; round < 2000; round++)
		check_darray(round % 2 ? MPI_ORDER_C : MPI_ORDER_FORTRAN);
	external32_is_big_endian_and_unpadded();
	external32_round_trips();
	fortran_kinds_are_predefined();
	synonyms_have_their_older_name();
	bad_arguments_are_refused();
	return MPI_Finalize();
}
