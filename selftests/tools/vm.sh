# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Guest tests can fail: tools/vm/run passes on a command's status, and notices a kernel warning.
# test: timeout=600
. selftests/check.sh

guest=(tools/vm/run --module-on none --cpus 1)

# shellcheck disable=SC2016 # The guest expands it.
expect 7 '^tester on node0 read this$' "${guest[@]}" --user -- \
	sh -c 'echo "$(id -un) on $(hostname) read $(cat)" >/dev/stderr; exit 7' <<<this
expect 125 'kernel warning on node0' "${guest[@]}" -- sh -c 'echo "WARNING: staged" >/dev/kmsg'
expect 2 'beyond --nodes' tools/vm/run --module-on 1 -- true
