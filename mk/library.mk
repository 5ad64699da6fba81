# SPDX-License-Identifier: GPL-2.0 OR MIT
# libkmpi: the engine, its links, start-up, and the public header.

LIBKMPI := $(BUILD)/lib/libkmpi.so.0
LIBKMPI_SOURCES := $(call sources,kmod/engine lib/core lib/link lib/boot)
LIBKMPI_LIBS := -lsodium -ldl
COLL_OBJS := $(call objects,$(call sources,lib/coll))

# A small message crosses a dozen files, which only link-time inlining can join.
$(call objects,$(LIBKMPI_SOURCES)): private OWN_CFLAGS = -flto
$(LIBKMPI): private OWN_LIBS = -flto=auto $(LIBKMPI_LIBS)
$(LIBKMPI): $(call objects,$(LIBKMPI_SOURCES))
	$(LINK_LIBRARY)

$(BUILD)/lib/libkmpi.so: $(LIBKMPI)
	$(SYMLINK)

# Installed, uapi/ becomes kmpi/, so as to claim no general name in the system's include folder.
INSTALL_HEADER = $(call step,GEN) sed 's|^\#include "uapi/\(.*\)"|\#include <kmpi/\1>|' $< >$@

$(BUILD)/include/kmpi.h: lib/core/kmpi.h
	$(INSTALL_HEADER)

$(BUILD)/include/kmpi/%.h: uapi/%.h
	$(INSTALL_HEADER)

PUBLIC_HEADERS := $(BUILD)/include/kmpi.h \
	$(patsubst uapi/%,$(BUILD)/include/kmpi/%,$(wildcard uapi/*.h))

ALL_TARGETS += $(PUBLIC_HEADERS) $(if $(LIBKMPI_SOURCES),$(BUILD)/lib/libkmpi.so)
