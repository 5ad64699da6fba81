# SPDX-License-Identifier: GPL-2.0 OR MIT
# The same binaries under every launcher, on two guests.

.PHONY: test-launchers
test-launchers:
	@tools/install-packages build guest launchers
	@$(MAKE) -s all $(HALO) $(BUILD)/selftests/tools/programs/rank
	@tools/vm/run --nodes 2 -- env BUILD=$(BUILD) selftests/launchers/launchers.sh
