# SPDX-License-Identifier: GPL-2.0 OR MIT
# What `needs=guest/examples` builds.

.PHONY: $(BUILD)/selftests/guest/examples
$(BUILD)/selftests/guest/examples: $(BUILD)/examples/file_server
