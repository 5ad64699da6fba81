#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# A job whose network cannot start ends, and one rank of the node names the cause.
. selftests/check.sh

export KMPI_TRANSPORTS=tcp
rank=$BUILD/selftests/tools/programs/foreign

# refused PATTERN COMMAND...: a second rank speaks only if the launcher takes seconds to end it.
refused() {
	local pattern=$1 output start=$SECONDS
	shift

	! output=$("$@" 2>&1) || fail "$* succeeded"
	grep -Eq "$pattern" <<<"$output" || fail "$* did not print /$pattern/:"$'\n'"$output"
	((SECONDS - start >= 2 || $(grep -c '^kmpi:' <<<"$output") == 1)) ||
		fail "$* complained more than once:"$'\n'"$output"
}

refused 'KMPI_PORTS=21100-21101 has no free port on .*each rank of a node needs one' \
	env KMPI_PORTS=21100-21101 kmpirun -n 5 "$rank" same
refused 'KMPI_PORTS=9-8 is not a range' env KMPI_PORTS=9-8 kmpirun -n 4 "$rank" same
refused 'KMPI_INTERFACES=nowhere matches no' env KMPI_INTERFACES=nowhere kmpirun -n 4 "$rank" same
refused 'cannot work with rank 0: it is (big|little)-endian, and a job cannot mix byte orders' \
	kmpirun -n 1 "$rank" order : -n 3 "$rank" same
refused 'cannot work with rank 0: it has wire version [0-9]+ and this rank [0-9]+' \
	kmpirun -n 1 "$rank" version : -n 3 "$rank" same
