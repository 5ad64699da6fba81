# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# What the tests of kmpirun share.
. selftests/check.sh

# shellcheck disable=SC2034
{
	rank=$(realpath "$BUILD/selftests/tools/programs/rank")
	stuck=$(realpath "$BUILD/selftests/tools/programs/stuck")
	# Hydra starts both agents here, so the path of several nodes needs no network.
	two_nodes="-launcher fork -localhost localhost -hosts localhost,127.0.0.2"
}

# prints LINES COMMAND...: the command succeeds and prints these lines, in any order.
prints() {
	local wanted=$1 output
	shift

	output=$("$@") || fail "$* exited with $?"
	[ "$(sort <<<"$output")" = "$(printf '%b\n' "$wanted" | sort)" ] ||
		fail "$* printed:"$'\n'"$output"$'\n'"and not:"$'\n'"$wanted"
}

# complains STATUS PATTERN COMMAND...: as expect, and the command prints no other line.
complains() {
	local output

	expect "$@"
	output=$("${@:3}" 2>&1) || true
	[ "$(wc -l <<<"$output")" = 1 ] || fail "${*:3} printed more than a line:"$'\n'"$output"
}
