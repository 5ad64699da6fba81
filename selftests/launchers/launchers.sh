#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Runs on node0 of two guests: the same binaries under each launcher, as an ordinary user.
. selftests/check.sh

[ -n "${VM_HOSTS:-}" ] || fail "this runs in guests; use make test-launchers"
rank=$PWD/$BUILD/selftests/tools/programs/rank
application=$PWD/$BUILD/examples/halo
log=$(mktemp)
export KMPI_ENGINE=module KMPI_VERBOSE=1

nodes_are_idle() {
	[ "$(sinfo --noheader --states=idle --format=%D)" = 2 ]
}

check() {
	local launcher=(as-user timeout 200 "$@")

	"${launcher[@]}" "$application" 64 20 >"$log" 2>&1 ||
		fail "$* failed:"$'\n'"$(cat "$log")"
	expect 0 '4 ranks.*correct' cat "$log"
	expect 0 'rank 3 of 4: module engine; shared memory with 1 other' cat "$log"
	expect 0 'rank 3 of 4' "${launcher[@]}" "$rank" rejoin
	if "${launcher[@]}" "$rank" abort 7 >/dev/null 2>&1; then
		fail "$* did not notice an abort"
	fi
	echo "ok $*"
}

selftests/launchers/slurm.sh --in-guest
ssh node1 "$PWD/selftests/launchers/slurm.sh" --in-guest

check kmpirun -n 4 -hosts "$VM_HOSTS"
check mpiexec.hydra -n 4 -hosts "$VM_HOSTS"
check mpirun.openmpi -x KMPI_ENGINE -x KMPI_VERBOSE -n 4 -host node0:2,node1:2 --bind-to none
eventually 60 nodes_are_idle
check srun --mpi=pmi2 -N 2 -n 4
check srun --mpi=pmix -N 2 -n 4
check salloc --quiet -N 2 -n 4 kmpirun

allocation=(as-user salloc --quiet -N 2 -n 4 kmpirun)
expect 3 'rank 1 .* status 3' "${allocation[@]}" "$rank" exit 3
expect 127 'cannot run absent' "${allocation[@]}" absent
expect 7 'rank 1 aborted' "${allocation[@]}" "$rank" abort 7
expect 137 'rank 3 of 4' "${allocation[@]}" -keep-going "$rank" signal 9
expect 0 '^\[3\] node1$' "${allocation[@]}" -l hostname
expect 1 'give it --mpi=pmi2' as-user srun --mpi=none -N 2 -n 2 "$rank" abort-early 1
echo "all launchers passed"
