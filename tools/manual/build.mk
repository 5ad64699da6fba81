# SPDX-License-Identifier: GPL-2.0 OR MIT
# The tables of docs/tuning.md come from uapi/. `make manual` rewrites them, and lint checks them.

$(OBJ)/tools/manual/tables: $(call objects,tools/manual/tables.c)
	$(LINK_PROGRAM)

$(GEN)/tuning.md: docs/tuning.md $(OBJ)/tools/manual/tables
	$(call step,GEN) { sed '/^<!-- /q' $< && $(word 2,$^); } >$@

.PHONY: manual check-manual
manual: $(GEN)/tuning.md
	cp $< docs/tuning.md

check-manual: $(GEN)/tuning.md
	@cmp -s $< docs/tuning.md || { echo "docs/tuning.md is out of date: run make manual"; false; }
