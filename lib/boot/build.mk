# SPDX-License-Identifier: GPL-2.0 OR MIT
# libpmix is loaded at run time, so only its header is needed.

PMIX_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags pmix))

$(OBJ)/lib/boot/pmix.o $(OBJ)/job/lib/boot/pmix.o: private ALL_CPPFLAGS += $(PMIX_CFLAGS)
