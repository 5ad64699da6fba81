# SPDX-License-Identifier: GPL-2.0 OR MIT
# Checks of the engine that take too long for `make test`.

ENGINE_COVERAGE := $(BUILD)/engine-coverage
SECONDS_EACH ?= 3600
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/fuzz/*.c))

.PHONY: engine-coverage test-cross fuzz soak

# The harness ends each test with _exit(), which would lose the counts.
engine-coverage:
	@tools/install-packages build test coverage
	@rm -f $(ENGINE_COVERAGE)/obj/unit/kmod/engine/*.gcda
	@BUILD=$(ENGINE_COVERAGE) UNIT_SANITIZE="--coverage -D_exit=exit" \
		selftests/run --host unit/engine unit/layout unit/liveness
	@lcov -q --capture --directory $(ENGINE_COVERAGE)/obj/unit/kmod/engine \
		--include '*/kmod/engine/*' -o $(ENGINE_COVERAGE)/lcov.info
	@lcov -q --list $(ENGINE_COVERAGE)/lcov.info

test-cross: $(BUILD)/bin/kmpirun $(BUILD)/selftests/unit/engine_faults \
		$(BUILD)/selftests/mpi/random_traffic
	@tools/install-packages build test guest cross
	@BUILD=$(BUILD) CLANG=$(CLANG) selftests/campaigns/cross.sh aarch64 s390x

fuzz: $(FUZZERS)
	@set -e; for fuzzer in $^; do \
		mkdir -p $$fuzzer.corpus; \
		$$fuzzer -max_total_time=$(SECONDS_EACH) -len_control=0 -verbosity=0 \
			-print_final_stats=1 -artifact_prefix=$(BUILD)/ $$fuzzer.corpus; \
	done

soak: $(BUILD)/bin/kmpirun $(BUILD)/selftests/mpi/random_traffic
	@KMPI_TRANSPORTS=tcp KMPI_INTERFACES=lo KMPI_ENGINE=embedded $< -n 3 $(word 2,$^) \
		--seed $$$$ --seconds $(SECONDS_EACH) --reset-ms 100
