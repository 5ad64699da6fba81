# SPDX-License-Identifier: GPL-2.0 OR MIT
# kmpirun. As a node's agent it is a client of Hydra or srun, by the library's own PMI code.

KMPIRUN_SOURCES := $(call sources,tools/kmpirun) lib/boot/pmi.c lib/boot/pmi_line.c

$(BUILD)/bin/kmpirun: private OWN_LIBS = -lhwloc -lutil
$(BUILD)/bin/kmpirun: $(call objects,$(KMPIRUN_SOURCES))
	$(LINK_PROGRAM)

ALL_TARGETS += $(BUILD)/bin/kmpirun
