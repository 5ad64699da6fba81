# SPDX-License-Identifier: GPL-2.0 OR MIT
# The examples, built as a user would build them, and the demonstration.

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))
HALO := $(BUILD)/examples/halo

$(EXAMPLES): $(BUILD)/%: %.c $(ALL_TARGETS)
	$(call step,KMPICC) $(BUILD)/bin/kmpicc $(WARNINGS) $(CFLAGS) $(SANITIZE_FLAGS) $< -o $@ \
		-lm $(call declared,libs,$<)

.PHONY: examples demo
examples: $(EXAMPLES)

demo:
	@tools/install-packages build guest
	@$(MAKE) -s -j$$(nproc) all $(HALO)
	@echo "== Four ranks on this machine, with the engine embedded in the library"
	@KMPI_VERBOSE=1 KMPI_ENGINE=embedded KMPI_INTERFACES=lo $(BUILD)/bin/kmpirun -n 4 $(HALO)
	@echo "== Two ranks on two QEMU guests, with the engine in kmpi.ko"
	@KMPI_VERBOSE=1 KMPI_ENGINE=module BUILD=$(BUILD) tools/vm/run --nodes 2 --user -- \
		kmpirun -n 2 -hosts node0,node1 $(HALO)
