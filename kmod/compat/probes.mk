# SPDX-License-Identifier: GPL-2.0 OR MIT
# Finds what the kernel offers by compiling against it: distributions backport too freely for
# version numbers to tell. Each -DKMPI_HAVE_ flag selects one part of probes.h.

kmpi_probe = $(shell $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-DMODULE -DKBUILD_MODNAME='"probe"' -DKMPI_HAVE_$(1) -fsyntax-only \
	-x c $(src)/kmod/compat/probes.h 2>/dev/null && echo -DKMPI_HAVE_$(1))

KMPI_FEATURES := $(foreach feature,SENDPAGE VM_FLAGS_SET URING_CMD_HEADER, \
	$(call kmpi_probe,$(feature)))
