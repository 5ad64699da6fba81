#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The benchmark runs each of its rows to the end, and refuses what it cannot understand.
# test: timeout=180
. selftests/check.sh

rows=$(tools/bench/run --list | sort -t : -k 1,1 -su)
# shellcheck disable=SC2086 # one word for each row
expect 0 'allreduce:8 +2 shm +[0-9.]+ kmpi$' \
	tools/bench/run --no-peers --budget 0.1 --interface standard,core --json "$TMPDIR/all.json" $rows
grep -q '"kmpi.h"' "$TMPDIR/all.json" || fail "the samples of kmpi.h are missing"

expect 1 "no row matches 'sned'" tools/bench/run --no-peers sned
expect 1 "'send:8k' is not ROW" tools/bench/run --no-peers send:8k
expect 1 'has no bin/mpicc' tools/bench/run --peer "other=$TMPDIR" send
expect 2 "'udp' is not one of" tools/bench/run --transport udp
