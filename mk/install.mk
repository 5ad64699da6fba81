# SPDX-License-Identifier: GPL-2.0 OR MIT
# What an installation has beyond the programs and libraries; installing; Debian packages.

PREFIX ?= /usr/local
LIST_INSTALLED = (cd $(BUILD) && find bin include lib libexec share ! -type d -print0)
# Not every shell expands the ~ of PREFIX=~/kmpi.
DESTINATION = $(DESTDIR)$(if $(filter ~/%,$(PREFIX)),$(PREFIX:~/%=$(HOME)/%),$(PREFIX))

$(BUILD)/lib/pkgconfig/kmpi.pc: tools/packaging/kmpi.pc
	$(call step,GEN) sed 's/@VERSION@/$(VERSION)/' $< >$@

# MPI's usual names lie in a folder of their own, so that they hide no other MPI unasked.
ALIASES := $(BUILD)/libexec/kmpi/bin

$(ALIASES)/mpicc: $(BUILD)/bin/kmpicc
	$(SYMLINK)
$(ALIASES)/mpicxx $(ALIASES)/mpic++: $(BUILD)/bin/kmpicxx
	$(SYMLINK)
$(ALIASES)/mpifort $(ALIASES)/mpif90 $(ALIASES)/mpif77: $(BUILD)/bin/kmpifort
	$(SYMLINK)
$(ALIASES)/mpiexec $(ALIASES)/mpirun: $(BUILD)/bin/kmpirun
	$(SYMLINK)

define man_section
$$(BUILD)/share/man/man$(1)/%.$(1): docs/man/%.$(1)
	$$(COPY)
ALL_TARGETS += $$(patsubst docs/man/%,$$(BUILD)/share/man/man$(1)/%,$$(wildcard docs/man/*.$(1)))
endef
$(foreach section,1 3 4 5 7 8,$(eval $(call man_section,$(section))))

LICENCE_TEXTS := $(addprefix $(BUILD)/share/doc/kmpi/,LICENSE $(wildcard LICENSES/*))

$(LICENCE_TEXTS): $(BUILD)/share/doc/kmpi/%: %
	$(COPY)

MANUAL := $(patsubst docs/%,$(BUILD)/share/doc/kmpi/%,$(wildcard docs/*.md))

$(MANUAL): $(BUILD)/share/doc/kmpi/%: docs/%
	$(COPY)

ALL_TARGETS += $(BUILD)/lib/pkgconfig/kmpi.pc $(LICENCE_TEXTS) $(MANUAL) \
	$(addprefix $(ALIASES)/,mpicc mpicxx mpic++ mpifort mpif90 mpif77 mpiexec mpirun)

.PHONY: install uninstall deb test-packages

# tar replaces a file instead of writing into it, so jobs that are running keep their libraries.
install: all
	umask 022 && mkdir -p "$(DESTINATION)" && $(LIST_INSTALLED) | \
		tar -C $(BUILD) -c --mode=u+w,a+rX,go-w --null -T - | \
		tar -C "$(DESTINATION)" -x --no-same-owner

uninstall: all
	$(LIST_INSTALLED) | (cd "$(DESTINATION)" && xargs -0 rm -f)

deb:
	@tools/install-packages build deb
	@tools/packaging/build-debs $(VERSION) $(BUILD)/deb

test-packages: deb
	@tools/install-packages guest test-packages
	@BUILD=$(BUILD) selftests/packages/run
