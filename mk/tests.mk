# SPDX-License-Identifier: GPL-2.0 OR MIT
# Builds the test programs, and runs them. docs/testing.md has the conventions.

TESTS := $(BUILD)/selftests
HARNESS := $(GEN)/harness/kselftest_harness.h
TEST_CFLAGS := -isystem $(dir $(HARNESS)) -I$(BUILD)/include
UNIT_SANITIZE ?= $(if $(SANITIZE),,$(call sanitize_flags,address))
FUZZ_SANITIZE := $(call sanitize_flags,address) -fsanitize=fuzzer -DCHECK_ABORTS

# $(call declared,KEY,FILE): the words of the file's "KEY:" comment lines.
declared = $(shell sed -n 's|^[/ ]\* $(1): \(.*\)|\1|p' $(wildcard $(2)) </dev/null | \
	sed 's| \*/$$||')
# $(call linked,FLAVOUR,FILE): the objects of a test and of the sources that it names.
linked = $(patsubst %.c,$(OBJ)/$(1)/%.o,$(2) $(wildcard $(call declared,links,$(2))))
test_libs = -lm $(call declared,libs,$(1))

$(HARNESS):
	$(call step,GEN) ln -sf $$(tools/kernel-files)/tools/testing/selftests/kselftest*.h $(@D)

$(OBJ)/unit/%.o: private OWN_CFLAGS = $(TEST_CFLAGS) $(UNIT_SANITIZE) -O1
$(OBJ)/unit/%.o: %.c | $(HARNESS)
	$(COMPILE)

$(OBJ)/fuzz/%.o $(TESTS)/fuzz/%: override private CC = $(CLANG)
$(OBJ)/fuzz/%.o: private OWN_CFLAGS = $(TEST_CFLAGS) $(FUZZ_SANITIZE) -O1
$(OBJ)/fuzz/%.o: %.c
	$(COMPILE)

$(OBJ)/job/%.o: private OWN_CFLAGS = $(TEST_CFLAGS) -O1
$(OBJ)/job/%.o: %.c | $(HARNESS) $(PUBLIC_HEADERS) $(MPI_HEADERS)
	$(COMPILE)

$(OBJ)/job-mpich/%.o: private OWN_CFLAGS = -I$(BUILD)/include/mpich $(TEST_CFLAGS) -O1
$(OBJ)/job-mpich/%.o: %.c | $(PUBLIC_HEADERS) $(MPI_HEADERS)
	$(COMPILE)

.SECONDEXPANSION:
.PRECIOUS: $(foreach flavour,unit fuzz job job-mpich,$(OBJ)/$(flavour)/%.o)

$(TESTS)/unit/%: selftests/unit/%.c $$(call linked,unit,selftests/unit/$$*.c)
	$(LINK_PROGRAM) $(UNIT_SANITIZE) $(call test_libs,$<)

$(TESTS)/fuzz/%: selftests/fuzz/%.c $$(call linked,fuzz,selftests/fuzz/$$*.c)
	$(LINK_PROGRAM) $(FUZZ_SANITIZE) $(call test_libs,$<)

$(TESTS)/%.mpich: selftests/%.c $$(call linked,job-mpich,selftests/$$*.c) $(LIBMPI_MPICH) $(LIBKMPI)
	$(LINK_PROGRAM) -Wl,-rpath,'$$ORIGIN/../../lib/mpich' $(call test_libs,$<)

# Only a program that names mpi.h, or lies in mpi/, waits for the MPI library.
uses_mpi = $(filter selftests/mpi/%,$(1))$(shell grep -sl '^.include [<"]mpi.h' $(1))
job_libraries = $(if $(call uses_mpi,$(1)),$(LIBMPI)) $(LIBKMPI)
JOB_PROGRAMS := $(patsubst selftests/%.c,$(TESTS)/%,$(wildcard \
	$(foreach folder,core mpi guest */programs,selftests/$(folder)/*.c)))

$(JOB_PROGRAMS): $(TESTS)/%: selftests/%.c $$(call linked,job,selftests/$$*.c) \
		$$(call job_libraries,selftests/$$*.c)
	$(LINK_PROGRAM) $(call test_libs,$<)

define fortran_test
$$(TESTS)/mpi/%: selftests/mpi/%.$(1) $$(ALL_TARGETS)
	$$(call step,FC) $$(BUILD)/bin/kmpifort -g -J$$(@D) $$(SANITIZE_FLAGS) $$< -o $$@
endef
$(foreach suffix,f f90 F90,$(eval $(call fortran_test,$(suffix))))

.PHONY: test test-debug module-coverage lint lint-flags
test:
	@tools/install-packages build test guest
	@BUILD=$(BUILD) selftests/run $(T)

test-debug:
	@tools/install-packages build test guest debug-kernel
	@BUILD=$(BUILD) selftests/run --on debug $(T)

COVERAGE := $(BUILD)/coverage

module-coverage:
	@tools/install-packages build test guest debug-kernel coverage
	@rm -rf $(COVERAGE)
	@BUILD=$(BUILD) selftests/run --on debug --vm "--gcov $(COVERAGE)" $(T)
	@lcov -q --capture --directory $(COVERAGE) --include '*/kmod/*' -o $(COVERAGE)/lcov.info
	@lcov -q --list $(COVERAGE)/lcov.info

lint:
	@BUILD=$(BUILD) tools/lint

# Makes the generated headers, and prints flags with which any userspace source parses.
lint-flags: $(HARNESS) $(PUBLIC_HEADERS) $(MPI_HEADERS)
	@printf '%s\n' $(ALL_CPPFLAGS) $(STANDARD) $(TEST_CFLAGS) \
		$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags pmix libnl-genl-3.0))
