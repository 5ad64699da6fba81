#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# How a job ends: its status, its one line, and that nothing is left.
# test: timeout=180
# shellcheck disable=SC2016,SC2086
. selftests/tools/programs/launch.sh

cd "$TMPDIR"
ulimit -c 0

for nodes in "" "$two_nodes"; do
	run="kmpirun $nodes -n 3"
	expect 3 'rank 1 .* status 3 without calling MPI_Finalize' $run "$rank" exit 3
	expect 1 'rank 1 .* status 0 without calling MPI_Finalize' $run "$rank" exit 0
	complains 139 'rank 1 .* signal 11' $run env ASAN_OPTIONS=handle_segv=0 \
		TSAN_OPTIONS=handle_segv=0 "$rank" signal 11
	expect 42 'rank 1 aborted' $run -keep-going "$rank" abort 42
	expect 6 'rank 2 of 3' $run "$rank" fail-late
	expect 1 'rank 1 exited without calling MPI_Init' kmpirun $nodes -n 1 "$rank" : true
	expect 137 'rank 2 of 3' $run -keep-going "$rank" signal 9
	expect 137 'rank 1 .* signal 9' kmpirun $nodes -n 2 -keep-going "$rank" signal 9
	expect 0 'rank 2 of 3' $run "$rank" fork
	expect 0 'rank 0 of 1' $run "$rank" system "'$rank'"
	expect 0 'rank 3 of 4' $run "$rank" system "kmpirun -n 4 '$rank'"
	expect 0 'rank 2 of 3' $run "$rank" rejoin
	expect 0 'rank 2 of 3' $run sh -c '"$0" >/dev/null && "$0"' "$rank"
done

expect 1 'aborted' kmpirun -n 2 "$rank" abort 256
expect 16 'KMPI_EGAER_LIMIT=1 is not a setting' kmpirun -n 2 -x KMPI_EGAER_LIMIT=1 "$stuck" none
expect 0 'aborted' kmpirun -n 2 "$rank" abort 0
expect 5 'aborted' kmpirun -n 2 "$rank" abort-early 5
expect 124 'timeout' kmpirun -timeout 1 -n 2 sleep 60

# Nobody reads this pipe, though the job holds it open.
mkfifo "$TMPDIR/stalled"
status=0
timeout -s KILL 60 kmpirun -timeout 1 -n 1 yes 1<>"$TMPDIR/stalled" || status=$?
[ $status = 124 ] || fail "a job whose output was blocked ended with $status"
expect 1 'other than PMI-1' kmpirun bash -c 'echo junk >&$PMI_FD; sleep 60'
expect 4 'status 4' kmpirun sh -c 'trap "" TERM; touch deaf; sleep 60' : \
	sh -c 'until [ -e deaf ]; do sleep 0.01; done; exit 4'
expect 0 'rank 127 of 128' bash -c 'ulimit -Sn 64; kmpirun -n 128 "$0"' "$rank"

# Under Hydra itself, by descriptor and by port.
hydra="mpiexec.hydra -localhost localhost -n 3"
expect 0 'rank 2 of 3' $hydra "$rank" rejoin
expect 0 'rank 2 of 3' $hydra -pmi-port "$rank"
expect 0 'rank 0 of 1' $hydra "$rank" system "'$rank'"

has_started() {
	[ "$(grep -c '^pid' pids)" = 2 ]
}

# A zombie counts as gone: the machine's init may be slow to reap.
are_gone() {
	local pid

	while read -r _ pid _; do
		! grep -qs '^State:.[^Z]' "/proc/$pid/status" || return 1
	done < <(grep '^pid' pids)
}

# ends_cleanly SIGNAL STATUS ARGUMENT...: an empty STATUS stands for any failure.
ends_cleanly() {
	local launcher status=0

	: >pids
	kmpirun -n 2 "${@:3}" >pids 2>&1 &
	launcher=$!
	eventually 30 has_started
	kill -s "$1" $launcher
	wait $launcher 2>/dev/null || status=$?
	[[ $status = "${2:-$status}" && $status != 0 ]] || fail "$* ended with $status"
	eventually 10 are_gone
}

ends_cleanly INT 130 "$stuck" receive
ends_cleanly TERM 143 sh -c 'setsid "$0" hang; true' "$rank"
ends_cleanly KILL 137 "$stuck" receive
ends_cleanly KILL 137 sh -c 'sleep 60 & echo pid $!; wait'
ends_cleanly KILL 137 sh -c 'timeout 60 "$0" hang; true' "$rank"
ends_cleanly KILL 137 $two_nodes "$stuck" receive
ends_cleanly INT '' $two_nodes "$rank" hang
ends_cleanly TERM '' $two_nodes "$rank" hang

kmpirun sh -c 'setsid sleep 60 & echo pid $!; exit 1' >pids 2>&1 && fail "a failure was lost"
are_gone || fail "a failed job left a process"
