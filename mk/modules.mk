# SPDX-License-Identifier: GPL-2.0 OR MIT
# The kernel modules, built into $(BUILD)/modules/RELEASE.
#
# Before 6.13, kbuild writes its objects beside the sources. So each kernel gets a mirror of the
# source tree, made of links, and the checkout stays clean.

KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL_RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null)
MODULE_DIR ?= $(BUILD)/modules/$(KERNEL_RELEASE)

.PHONY: modules
modules:
	@test -n "$(KERNEL_RELEASE)" || { echo "No kernel headers in $(KDIR):" \
		"install linux-headers-$$(uname -r), or set KDIR." >&2; exit 1; }
	@mkdir -p $(MODULE_DIR)
	@find $(MODULE_DIR) -xtype l -delete
	@cp -rsn $(abspath Kbuild kmod uapi) $(MODULE_DIR)
	@$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_DIR)) $(if $(GCOV),GCOV_PROFILE=y) modules
