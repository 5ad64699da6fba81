# SPDX-License-Identifier: GPL-2.0 OR MIT
# The compiler wrappers: one script under three names.

WRAPPERS := $(addprefix $(BUILD)/bin/,kmpicc kmpicxx kmpifort)

# Only the Fortran compiler that wrote the .mod files is sure to read them.
$(WRAPPERS): tools/kmpicc/kmpicc
	$(call step,GEN) sed 's/@VERSION@/$(VERSION)/; s|@FC@|$(or $(FC),gfortran)|' $< >$@ && \
		chmod +x $@

ALL_TARGETS += $(WRAPPERS)
