# SPDX-License-Identifier: GPL-2.0 OR MIT
# The MPI libraries: one source, compiled for the standard ABI and for MPICH's.

PYTHON ?= python3
MPI_GEN := $(GEN)/mpi
MPI_TABLES := $(wildcard lib/mpi/table/*.table)
MPI_SOURCES := $(filter-out lib/mpi/fortran/%,$(call sources,lib/mpi))
MPI_ENTRIES := $(patsubst lib/mpi/table/%.table,$(MPI_GEN)/%.c,$(MPI_TABLES))
MPI_HEADERS := $(BUILD)/include/mpi.h $(BUILD)/include/mpich/mpi.h $(MPI_GEN)/calls.h
LIBMPI := $(BUILD)/lib/libmpi_abi.so.1
LIBMPI_MPICH := $(BUILD)/lib/mpich/libmpi.so.12

# The generator reads the sources to learn what is built, and rewrites only the files that change.
$(MPI_GEN)/stamp: $(shell find lib/mpi -type f) docs/mpi.md
	$(call step,GEN) $(PYTHON) -B -m lib.mpi.generate $(BUILD)/include $(MPI_GEN) && touch $@

$(MPI_HEADERS) $(MPI_ENTRIES): $(MPI_GEN)/stamp ;

# $(call mpi_objects,ABI,FILE...)
mpi_objects = $(patsubst %.c,$(OBJ)/mpi-$(1)/%.o,$(2))

$(OBJ)/mpi-standard/%.o: private OWN_CFLAGS = -I$(BUILD)/include
$(OBJ)/mpi-standard/%.o: %.c | $(MPI_HEADERS)
	$(COMPILE)

$(OBJ)/mpi-mpich/%.o: private OWN_CFLAGS = -I$(BUILD)/include/mpich
$(OBJ)/mpi-mpich/%.o: %.c | $(MPI_HEADERS)
	$(COMPILE)

$(LIBMPI) $(LIBMPI_MPICH): private OWN_LIBS = -lm -lsodium -Wl,-z,defs
$(LIBMPI): $(call mpi_objects,standard,$(MPI_SOURCES) $(MPI_ENTRIES)) $(COLL_OBJS) $(LIBKMPI)
	$(LINK_LIBRARY)

$(LIBMPI_MPICH): $(call mpi_objects,mpich,$(MPI_SOURCES) $(MPI_ENTRIES)) $(COLL_OBJS) $(LIBKMPI)
	$(LINK_LIBRARY)

# Debian's name for MPICH's library. Being the same file, it is loaded once, so its state is too.
$(BUILD)/lib/mpich/libmpich.so.12 $(BUILD)/lib/mpich/libmpi.so: $(LIBMPI_MPICH)
	$(SYMLINK)

$(BUILD)/lib/libmpi_abi.so: $(LIBMPI)
	$(SYMLINK)

.PHONY: mpi-objects
mpi-objects: $(call mpi_objects,standard,$(MPI_SOURCES) $(MPI_ENTRIES))

ALL_TARGETS += $(MPI_HEADERS) $(BUILD)/lib/libmpi_abi.so \
	$(BUILD)/lib/mpich/libmpi.so $(BUILD)/lib/mpich/libmpich.so.12

include lib/mpi/fortran/fortran.mk
