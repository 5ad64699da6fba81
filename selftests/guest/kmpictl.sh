#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# kmpictl on jobs that the module serves, and what each user may see.
# test: timeout=120 needs=tools/programs/stuck
. selftests/tools/programs/inspect.sh

owner=(as-user)
export KMPI_ENGINE=module KMPI_TRANSPORTS=tcp

start receive 3
comes_to_show 'deadlock .*: rank 0 -> rank 1 -> rank 2 -> rank 0$' queues
expect 0 "^$job +2/3 .* tester +stuck +module +has waited" as-user kmpictl status
expect 0 '^no jobs' setpriv --reuid nobody --regid nogroup --clear-groups kmpictl status

FLOOD=1000 start flood 2
comes_to_show 'unexpected +100[01] in all' queues
comes_to_show '^    tcp on (lo|eth[01]).*: sent' peers
# The module answers for a rank that cannot.
kill -STOP "$(pid_of 1)"
comes_to_show 'unexpected +from rank 0, tag 100,' queues
stop

expect 0 '^ok +module +kmpi.ko is loaded' as-user kmpictl doctor
