#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# When a rank is killed, every survivor's collective ends with an error, and they can go on.
. selftests/check.sh

# survive COLLECTIVE WARM_ROUNDS: enough warm rounds give the communicator a board.
survive() {
	local output

	output=$(timeout 30 kmpirun -keep-going -n 6 "$BUILD/selftests/tools/programs/coll_victim" "$@" \
		2>&1) || true
	[ "$(grep -c '^survived' <<<"$output")" = 5 ] ||
		fail "$* over $KMPI_TRANSPORTS did not leave five survivors:"$'\n'"$output"
}

for transport in shm tcp; do
	export KMPI_TRANSPORTS=$transport
	for collective in barrier skipped alone bcast alltoall allreduce iallreduce; do
		survive "$collective" 0
		[ "$transport" = tcp ] || survive "$collective" 20
	done
done
