# SPDX-License-Identifier: GPL-2.0 OR MIT
# libpmix is loaded at run time, so only its header is needed.

PMIX_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags pmix))

$(call objects,lib/boot/pmix.c): private OWN_CFLAGS = $(PMIX_CFLAGS)
