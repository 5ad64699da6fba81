#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# MPI-IO on a local file system that really fills up.
. selftests/check.sh

unshare --map-root-user --mount true 2>/dev/null || skip "cannot make a mount namespace"
mkdir "$TMPDIR/small"
# shellcheck disable=SC2016 # the inner shell expands these
unshare --map-root-user --mount sh -ec 'mount -t tmpfs -o size=256k small "$1"
	kmpirun -n 2 "$BUILD/selftests/tools/programs/full_disk" "$1/file"' - "$TMPDIR/small"
