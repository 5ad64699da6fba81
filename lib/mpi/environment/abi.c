// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a program can ask about the ABI, the variables that belong to it, and status conversions. */
#include <endian.h>
#include <string.h>

#include "lib/mpi/frame/frame.h"
#include "lib/mpi/info/info.h"

#define EXPORTED __attribute__((visibility("default")))

/* mpi_f08 binds its constants to these names, which are MPICH's. */
EXPORTED MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
/* The Fortran library points these at its common blocks as it loads. */
MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;

struct property {
	const char *key;
	const char *text; /* NULL for a number */
	long long number;
};

static int describe(const struct property *property, struct kmpi_mpi_info **info)
{
	int error = kmpi_mpi_info_create(info);

	for (; !error && property->key; property++) {
		if (property->text)
			error = kmpi_mpi_info_set(*info, property->key, property->text);
		else
			error = kmpi_mpi_info_set_number(*info, property->key, property->number);
	}
	if (error) {
		kmpi_mpi_info_release(*info);
		*info = NULL;
	}
	return error;
}

int kmpi_call_abi_get_version(int *abi_major, int *abi_minor)
{
#ifdef MPI_ABI_VERSION
	*abi_major = MPI_ABI_VERSION;
	*abi_minor = MPI_ABI_SUBVERSION;
#else
	*abi_major = -1;
	*abi_minor = -1;
#endif
	return MPI_SUCCESS;
}

int kmpi_call_abi_get_info(struct kmpi_mpi_info **info)
{
	static const struct property sizes[] = {
		{ "mpi_aint_size", .number = sizeof(MPI_Aint) },
		{ "mpi_count_size", .number = sizeof(MPI_Count) },
		{ "mpi_offset_size", .number = sizeof(MPI_Offset) },
		{},
	};

	return describe(sizes, info);
}

/* The Fortran types are those of GNU Fortran with its default flags. */
int kmpi_call_abi_get_fortran_info(struct kmpi_mpi_info **info)
{
	static const struct property types[] = {
		{ "mpi_logical_size", .number = sizeof(MPI_Fint) },
		{ "mpi_integer_size", .number = sizeof(MPI_Fint) },
		{ "mpi_real_size", .number = sizeof(float) },
		{ "mpi_double_precision_size", .number = sizeof(double) },
		{ "mpi_logical1_supported", .text = "true" },
		{ "mpi_logical2_supported", .text = "true" },
		{ "mpi_logical4_supported", .text = "true" },
		{ "mpi_logical8_supported", .text = "true" },
		{ "mpi_logical16_supported", .text = "true" },
		{ "mpi_integer1_supported", .text = "true" },
		{ "mpi_integer2_supported", .text = "true" },
		{ "mpi_integer4_supported", .text = "true" },
		{ "mpi_integer8_supported", .text = "true" },
		{ "mpi_integer16_supported", .text = "true" },
		{ "mpi_real2_supported", .text = "true" },
		{ "mpi_real4_supported", .text = "true" },
		{ "mpi_real8_supported", .text = "true" },
		{ "mpi_real16_supported", .text = "true" },
		{ "mpi_complex4_supported", .text = "true" },
		{ "mpi_complex8_supported", .text = "true" },
		{ "mpi_complex16_supported", .text = "true" },
		{ "mpi_complex32_supported", .text = "true" },
		{ "mpi_double_complex_supported", .text = "true" },
		{},
	};

	return describe(types, info);
}

int kmpi_call_abi_set_fortran_info(struct kmpi_mpi_info *info)
{
	return kmpi_mpi_error(MPI_ERR_ABI, "the Fortran types are set already");
}

int kmpi_call_abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false,
				       int *is_set)
{
	if (logical_size < 1 || logical_size > 16 || logical_size & (logical_size - 1))
		return kmpi_mpi_error(MPI_ERR_ARG, "no LOGICAL has %d bytes", logical_size);
	if (!logical_true || !logical_false)
		return kmpi_mpi_error(MPI_ERR_ARG,
				      "logical_true or logical_false is a null pointer");
	memset(logical_false, 0, logical_size);
	memset(logical_true, 0, logical_size);
	((char *)logical_true)[BYTE_ORDER == LITTLE_ENDIAN ? 0 : logical_size - 1] = 1;
	*is_set = true;
	return MPI_SUCCESS;
}

int kmpi_call_abi_set_fortran_booleans(int logical_size, void *logical_true, void *logical_false)
{
	return kmpi_mpi_error(MPI_ERR_ABI, "the Fortran truth values are set already");
}

/* A status has one layout in all three languages. */
static int copy_status(void *to, const void *from)
{
	const void *fortran_ignored[] = { MPI_F_STATUS_IGNORE, MPI_F_STATUSES_IGNORE,
					  MPI_F08_STATUS_IGNORE, MPI_F08_STATUSES_IGNORE };

	for (size_t i = 0; i < sizeof(fortran_ignored) / sizeof(fortran_ignored[0]); i++) {
		if (to == fortran_ignored[i] || from == fortran_ignored[i])
			return kmpi_mpi_error(MPI_ERR_ARG, "MPI_STATUS_IGNORE cannot be converted");
	}
	memmove(to, from, sizeof(MPI_Status));
	return MPI_SUCCESS;
}

int kmpi_call_status_c2f(const MPI_Status *c_status, MPI_Fint *f_status)
{
	return copy_status(f_status, c_status);
}

int kmpi_call_status_f2c(const MPI_Fint *f_status, MPI_Status *c_status)
{
	return copy_status(c_status, f_status);
}

int kmpi_call_status_c2f08(const MPI_Status *c_status, MPI_F08_status *f08_status)
{
	return copy_status(f08_status, c_status);
}

int kmpi_call_status_f082c(const MPI_F08_status *f08_status, MPI_Status *c_status)
{
	return copy_status(c_status, f08_status);
}

int kmpi_call_status_f2f08(const MPI_Fint *f_status, MPI_F08_status *f08_status)
{
	return copy_status(f08_status, f_status);
}

int kmpi_call_status_f082f(const MPI_F08_status *f08_status, MPI_Fint *f_status)
{
	return copy_status(f_status, f08_status);
}
