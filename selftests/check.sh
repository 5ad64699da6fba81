# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Checks for test scripts. A failure ends the script.
set -euo pipefail

fail() {
	echo "$0: $*" >&2
	exit 1
}

skip() {
	echo "SKIP $*"
	exit 4
}

# expect STATUS PATTERN COMMAND...: the command exits with STATUS, and a line of what it prints
# on either stream matches the extended regular expression.
expect() {
	local wanted=$1 pattern=$2 status=0 output
	shift 2

	output=$("$@" 2>&1) || status=$?
	[ "$status" = "$wanted" ] || fail "$* exited with $status, not $wanted:"$'\n'"$output"
	grep -Eq -- "$pattern" <<<"$output" || fail "$* did not print /$pattern/:"$'\n'"$output"
}

# eventually SECONDS COMMAND...: the command succeeds before the deadline.
eventually() {
	local deadline=$((SECONDS + $1))
	shift

	until "$@"; do
		((SECONDS <= deadline)) || fail "$* did not come true in time"
		sleep 0.05
	done
}
