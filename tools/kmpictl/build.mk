# SPDX-License-Identifier: GPL-2.0 OR MIT

KMPICTL_OBJECTS := $(call objects,$(call sources,tools/kmpictl))

$(KMPICTL_OBJECTS): private OWN_CFLAGS = \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libnl-genl-3.0 jansson))
$(BUILD)/bin/kmpictl: private OWN_LIBS = $(shell $(PKG_CONFIG) --libs libnl-genl-3.0 jansson) -ldl
$(BUILD)/bin/kmpictl: $(KMPICTL_OBJECTS)
	$(LINK_PROGRAM)

ALL_TARGETS += $(BUILD)/bin/kmpictl
