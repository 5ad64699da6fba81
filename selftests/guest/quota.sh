#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Ranks of one node choose the same collective methods, although only one has a CPU quota.
# test: on=6.12 needs=mpi/coll_bursts
. selftests/check.sh

group=/sys/fs/cgroup/rationed
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir "$group"
trap 'rmdir "$group"; echo -cpu >/sys/fs/cgroup/cgroup.subtree_control' EXIT
echo '100000 100000' >"$group/cpu.max"
job=("$BUILD/selftests/mpi/coll_bursts" 30)

# shellcheck disable=SC2016 # the rank's shell expands these
timeout 60 kmpirun -n 1 "${job[@]}" : \
	-n 1 sh -c 'echo 0 >"$0/cgroup.procs" && exec "$@"' "$group" "${job[@]}"
