#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# A call that fails for a dead rank leaves no survivor waiting, or reading wrong data.
# Arguments are for kmpirun.
#
# test: KMPI_TRANSPORTS=shm
# test: KMPI_TRANSPORTS=tcp
# test: on=6.12 KMPI_ENGINE=module args="-hosts node0:2,node1:2"
. selftests/check.sh

program=$BUILD/selftests/tools/programs/bereaved
cases=$("$program")

for ((number = 0; number < cases; number++)); do
	output=$(kmpirun -keep-going -timeout 40 -n 4 "$@" "$program" "$number" 2>&1) || true
	[ "$(grep -c '^survived' <<<"$output")" = 3 ] ||
		fail "case $number did not leave three survivors:"$'\n'"$output"
done
