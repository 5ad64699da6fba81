# SPDX-License-Identifier: GPL-2.0 OR MIT
# Builds kmpi. `make help` lists the targets and settings.
#
# Sources are found by wildcard. A part with rules of its own keeps them in a build.mk in its
# folder (lib/*/, tools/*/, examples/, selftests/*/), which may use:
#
#   $(BUILD)                  the output folder; its bin/, lib/, libexec/, include/ and share/
#                             are installed as they stand, so nothing in them names a path
#   $(OBJ), $(GEN)            objects; generated sources (on the include path)
#   $(call sources,DIR...)    every .c file under the folders
#   $(call objects,FILE...)   their objects, built by the common rule
#   $(COMPILE)                recipe: $< to $@, with a dependency file
#   $(LINK_PROGRAM)           recipe: the objects and libraries among $^ to the program $@
#   $(LINK_LIBRARY)           recipe: the same to a shared library whose soname is $(@F)
#   $(COPY), $(SYMLINK)       recipes: $@ as a copy of, or a relative link to, $<
#   $(call step,VERB)         starts a recipe line: prints the step and makes $(@D)
#   OWN_CFLAGS, OWN_LIBS      set for one target: `target: private OWN_LIBS = -ldl`
#   $(LIBKMPI)                the library, to list as a prerequisite
#   $(COLL_OBJS)              lib/coll, compiled once
#   ALL_TARGETS +=            what plain `make` builds

VERSION := 0.1.0

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include mk/rules.mk
include mk/library.mk
include $(wildcard lib/*/build.mk tools/*/build.mk examples/build.mk selftests/*/build.mk)
include mk/modules.mk
include mk/install.mk
include mk/tests.mk
include mk/examples.mk

.PHONY: all clean help
all: $(ALL_TARGETS)

clean:
	rm -rf $(BUILD)

help:
	@cat mk/help.txt

-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)
