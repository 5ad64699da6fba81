#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# An ordinary user's MPI job through the module on both nodes, and then on one with few frames.
# test: timeout=120
. selftests/check.sh

program=$BUILD/selftests/guest/programs/two_nodes

survives() {
	local output

	output=$(as-user kmpirun -keep-going -n 2 -hosts node0,node1 "$@" 2>&1) || true
	grep -qx survived <<<"$output" || fail "$output"
}

holds_nothing() {
	! grep -qvx 0 /sys/class/misc/kmpi/stats/{contexts,links,memory_bytes}
}

survives "$program"
KMPI_FREE_LIST_MAX=4 survives "$program" --mixed
eventually 30 holds_nothing
