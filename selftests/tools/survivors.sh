#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What needs a killed rank fails, and the rest goes on. Arguments are for kmpirun.
#
# test: KMPI_TRANSPORTS=shm
# test: KMPI_TRANSPORTS=tcp
# test: on=6.12 KMPI_ENGINE=module args="-hosts node0:2,node1:2"
. selftests/check.sh

job=(kmpirun -keep-going -n 4 "$@")
killed=137

expect $killed '^survived$' "${job[@]}" "$BUILD/selftests/tools/programs/survivor"
(($# == 0)) || exit 0

kmpicc -O2 examples/workers.c -o "$TMPDIR/workers"
expect 0 '^78498 primes' "${job[@]}" "$TMPDIR/workers"
expect $killed '^78498 primes' "${job[@]}" "$TMPDIR/workers" 1 3
expect $killed '^no worker is left' "${job[@]}" "$TMPDIR/workers" 1 2 3
