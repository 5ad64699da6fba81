# SPDX-License-Identifier: GPL-2.0 OR MIT
# The compiler wrappers: one script under three names.

WRAPPERS := $(addprefix $(BUILD)/bin/,kmpicc kmpicxx kmpifort)

$(WRAPPERS): tools/kmpicc/kmpicc
	$(call step,GEN) sed 's/@VERSION@/$(VERSION)/' $< >$@ && chmod +x $@

ALL_TARGETS += $(WRAPPERS)
