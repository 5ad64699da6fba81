# SPDX-License-Identifier: GPL-2.0 OR MIT
# The Fortran libraries and modules of both ABIs. `make FC=` leaves them out.

ifeq ($(origin FC),default)
FC := gfortran
endif

FORTRAN_GLUE := $(patsubst $(MPI_GEN)/%,$(MPI_GEN)/fortran/%,$(MPI_ENTRIES))
FORTRAN_SOURCES := $(call sources,lib/mpi/fortran) $(FORTRAN_GLUE)
FORTRAN_HEADERS := $(BUILD)/include/mpif.h $(BUILD)/include/mpich/mpif.h
LIBFORTRAN := $(BUILD)/lib/libkmpi_fortran.so.0
LIBFORTRAN_MPICH := $(BUILD)/lib/mpich/libmpifort.so.12
FORTRAN_MPICH_NAMES := $(addprefix $(BUILD)/lib/mpich/,libmpifort.so libmpichfort.so.12)

$(FORTRAN_GLUE) $(FORTRAN_HEADERS) $(MPI_GEN)/fortran/standard.f90 $(MPI_GEN)/fortran/mpich.f90: \
	$(MPI_GEN)/stamp ;

# The compiler writes the .mod files too, beside the headers of their ABI.
$(OBJ)/mpi-%/modules.o: $(MPI_GEN)/fortran/%.f90
	$(call step,FC) $(FC) -O2 -fPIC -J$(BUILD)/include$(if $(filter mpich,$*),/mpich) -c $< -o $@

$(LIBFORTRAN) $(LIBFORTRAN_MPICH): private OWN_LIBS = -Wl,-rpath,'$$ORIGIN' -Wl,-z,defs
$(LIBFORTRAN): $(call mpi_objects,standard,$(FORTRAN_SOURCES) modules.c) $(LIBMPI)
	$(LINK_LIBRARY)

$(LIBFORTRAN_MPICH): $(call mpi_objects,mpich,$(FORTRAN_SOURCES) modules.c) $(LIBMPI_MPICH)
	$(LINK_LIBRARY)

$(BUILD)/lib/libkmpi_fortran.so: $(LIBFORTRAN)
	$(SYMLINK)

$(FORTRAN_MPICH_NAMES): $(LIBFORTRAN_MPICH)
	$(SYMLINK)

ALL_TARGETS += $(if $(FC),$(FORTRAN_HEADERS) \
	$(BUILD)/lib/libkmpi_fortran.so $(FORTRAN_MPICH_NAMES))
