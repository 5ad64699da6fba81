#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The io_uring example serves a file through the module.
# test: needs=guest/examples
. selftests/check.sh

file=$(mktemp)
trap 'rm "$file"' EXIT
head -c 300000 /dev/zero | tr '\0' '\3' >"$file"

KMPI_ENGINE=module KMPI_TRANSPORTS=tcp KMPI_INTERFACES=lo \
	expect 0 '^rank 1: 300000 bytes, sum 900000$' kmpirun -n 2 "$BUILD/examples/file_server" "$file"
