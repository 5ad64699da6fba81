# SPDX-License-Identifier: GPL-2.0 OR MIT
# Compiler flags, and the recipes that every part shares.

BUILD ?= build
OBJ := $(BUILD)/obj
GEN := $(BUILD)/gen
ALL_TARGETS :=

# The library and tools are C23. The modules, and so kmod/ and uapi/, take the kernel's compiler.
GCC_REQUIRED := 16
CC_VERSION := $(shell $(CC) -dumpversion 2>/dev/null)
CC_IS_RECENT := $(shell [ "$(firstword $(subst ., ,$(CC_VERSION)) 0)" -ge $(GCC_REQUIRED) ] && echo y)
require_compiler = $(if $(CC_IS_RECENT),,$(error kmpi needs GCC $(GCC_REQUIRED) or later, and \
	'$(CC)' is $(or $(CC_VERSION),missing). Name one with CC=; see docs/install.md))
# For what GCC cannot do here: libFuzzer, and other processors.
CLANG ?= clang-22

STANDARD := -std=gnu23
CFLAGS ?= -O2 -g
WERROR ?= -Werror
PKG_CONFIG ?= pkg-config

SANITIZERS_address := address,undefined
SANITIZERS_thread := thread
# The fences order memory that other processes share, which ThreadSanitizer never sees.
SANITIZE_FLAGS_thread := -Wno-tsan
sanitize_flags = -fsanitize=$(or $(SANITIZERS_$(1)),$(error SANITIZE is address or thread)) \
	-fno-sanitize-recover=all -fno-omit-frame-pointer $(SANITIZE_FLAGS_$(1))
SANITIZE_FLAGS := $(if $(SANITIZE),$(call sanitize_flags,$(SANITIZE)))

WARNINGS := -Wall -Wextra $(WERROR) -Wno-unused-parameter
ALL_CPPFLAGS := -D_GNU_SOURCE -DKMPI_RELEASE='"$(VERSION)"' -I. -Ilib/core/platform -I$(GEN) \
	$(CPPFLAGS)
# A wide load of fields that were just stored singly waits for every earlier store, and those may be
# waiting for another core's cache. So the compiler may vectorise loops, but not pair up fields.
ALL_CFLAGS := $(STANDARD) $(WARNINGS) -pthread -fPIC -fvisibility=hidden -fno-plt \
	-fno-tree-slp-vectorize \
	$(SANITIZE_FLAGS) $(CFLAGS)
# Frames and descriptors are unions, of which GCC would clear only the member that is named.
ZERO_UNIONS = $(if $(findstring clang,$(CC)),,-fzero-init-padding-bits=unions)
# Linkers differ in their defaults, and LD_LIBRARY_PATH overrides only the new kind of run path.
ALL_LDFLAGS := -pthread -Wl,--as-needed,--enable-new-dtags,-z,relro $(SANITIZE_FLAGS) $(CFLAGS) \
	$(LDFLAGS)

ifneq ($(filter 1,$(V))$(findstring s,$(filter-out -%,$(firstword $(MAKEFLAGS)))),)
step = mkdir -p $(@D) &&
else
step = @printf '  %-7s %s\n' $(1) $@ && mkdir -p $(@D) &&
endif

sources = $(sort $(if $(wildcard $(1)),$(shell find $(wildcard $(1)) -name '*.c')))
objects = $(patsubst %.c,$(OBJ)/%.o,$(1))

# Libraries are found relative to what needs them, so that the output can be moved.
link_inputs = $(filter %.o %.a %.so,$^) $(filter $(addprefix %.so.,0 1 12),$^) \
	-Wl,-rpath,'$$ORIGIN/$(shell realpath -m --relative-to=$(@D) $(BUILD)/lib)' $(OWN_LIBS)

COMPILE = $(require_compiler)$(call step,CC) $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(ZERO_UNIONS) \
	$(OWN_CFLAGS) -MMD -MP -c $< -o $@
LINK_PROGRAM = $(call step,LD) $(CC) $(ALL_LDFLAGS) -o $@ $(link_inputs)
LINK_LIBRARY = $(call step,LD) $(CC) $(ALL_LDFLAGS) -shared -Wl,-soname,$(@F) -o $@ $(link_inputs)
COPY = $(call step,COPY) cp -f $< $@
SYMLINK = $(call step,LINK) ln -sfr $< $@

$(OBJ)/%.o: %.c
	$(COMPILE)
