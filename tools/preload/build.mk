# SPDX-License-Identifier: GPL-2.0 OR MIT
# The loader's auditor behind kmpirun -preload. It lives in a namespace of its own, where a
# sanitizer's runtime cannot.

PRELOAD_OBJECTS := $(call objects,$(call sources,tools/preload))

$(PRELOAD_OBJECTS): private OWN_CFLAGS = -fno-sanitize=all
$(BUILD)/lib/libkmpi_preload.so: private OWN_LIBS = -fno-sanitize=all -ldl
$(BUILD)/lib/libkmpi_preload.so: $(PRELOAD_OBJECTS)
	$(LINK_LIBRARY)

$(BUILD)/bin/kmpirun: | $(BUILD)/lib/libkmpi_preload.so
