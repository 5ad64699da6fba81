#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Runs on node0 of two guests: the same binaries under each launcher, as an ordinary user.
# shellcheck disable=SC2086
. selftests/check.sh

[ -n "${VM_HOSTS:-}" ] || fail "this runs in guests; use make test-launchers"
rank=$PWD/$BUILD/selftests/tools/programs/rank
application=$PWD/$BUILD/examples/halo
log=$(mktemp)
export KMPI_ENGINE=module KMPI_VERBOSE=1

over_ssh=(
	"kmpirun -n 4 -hosts node0:2,node1:2"
	"mpiexec.hydra -n 4 -hosts node0:2,node1:2"
	"mpirun.openmpi -n 4 -host node0:2,node1:2 -x KMPI_ENGINE -x KMPI_VERBOSE --bind-to none"
)
allocation="salloc --quiet -N 2 -n 4 kmpirun"
under_slurm=("srun --mpi=pmi2 -N 2 -n 4" "srun --mpi=pmix -N 2 -n 4" "$allocation")

nodes_are_idle() {
	[ "$(sinfo --noheader --states=idle --format=%D)" = 2 ]
}

start_slurm() {
	selftests/launchers/slurm.sh --in-guest
	ssh node1 "$PWD/selftests/launchers/slurm.sh" --in-guest
	eventually 300 nodes_are_idle
}

runs_the_application() {
	as-user $1 "$application" 16 5 >"$log" 2>&1 || fail "$1 failed:"$'\n'"$(cat "$log")"
	expect 0 '4 ranks.*correct' cat "$log"
	expect 0 'rank 3 of 4: module engine; shared memory with 1 other' cat "$log"
}

lets_ranks_rejoin_and_abort() {
	expect 0 'rank 3 of 4' as-user $1 "$rank" rejoin
	! as-user $1 "$rank" abort 7 >/dev/null 2>&1 || fail "$1 did not notice an abort"
}

reports_failures() {
	expect 3 'rank 1 .* status 3' as-user $1 "$rank" exit 3
	expect 127 'cannot run absent' as-user $1 absent
	expect 7 'rank 1 aborted' as-user $1 "$rank" abort 7
	expect 137 'rank 3 of 4' as-user $1 -keep-going "$rank" signal 9
}

# each CHECK LAUNCHER...
each() {
	local launcher

	for launcher in "${@:2}"; do
		"$1" "$launcher"
		echo "ok   $1: $launcher"
	done
}

each runs_the_application "${over_ssh[@]}"
start_slurm
each runs_the_application "${under_slurm[@]}"
each reports_failures "$allocation"
expect 1 'give it --mpi=pmi2' as-user srun --mpi=none -N 2 -n 2 "$rank" abort-early 1
each lets_ranks_rejoin_and_abort "${under_slurm[@]}" "${over_ssh[@]}"
