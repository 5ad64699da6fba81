#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# kmpictl on embedded jobs.
# test: timeout=180
. selftests/tools/programs/inspect.sh

# holds CONDITION ARGUMENT...: a Python expression about `d`, the document that kmpictl prints.
holds() {
	kmpictl "${@:2}" --json | python3 -c "import json; d = json.load(open(0)); assert $1, d"
}

ring='deadlock .*: rank 0 -> rank 1 -> rank 2 -> rank 0$'
pair='deadlock .*: rank 0 -> rank 1 -> rank 0$'

for KMPI_TRANSPORTS in shm tcp; do
	export KMPI_TRANSPORTS
	start receive 3
	comes_to_show "$ring" queues
	comes_to_show 'blocked on +from rank 0, tag 42' queues
	holds 'd["cycles"][0]["ranks"] == [0, 1, 2]' queues --job "$job"
	start send 3
	comes_to_show "$ring" queues
	comes_to_show 'unexpected +from rank 2, tag 5' queues
	start barrier 2
	comes_to_show "$pair" queues
done

FLOOD=100000 start flood 2
comes_to_show 'unexpected +10000[01] in all' queues
comes_to_show 'unexpected +from rank 0, tag 100,' queues
comes_to_show '^    tcp on lo: sent' peers
comes_to_show "^$job +[01] stuck +[1-9]" top --interval 0.3
unset KMPI_TRANSPORTS

start finalize 2
comes_to_show "$pair" queues
comes_to_show '0/2 .* embedded +waits for the others to finalize' status

start compute 3
comes_to_show 'rank 2 .* has waited for [1-9]' queues
holds '[r["waits_for"] for r in d["ranks"]] == [[], [0], [1]] and not d["cycles"]' queues --job "$job"
holds '[r["size"] for r in d["ranks"]] == [3, 3, 3]' status --job "$job"
holds 'd["ranks"][1]["peers"][0]["links"][0]["transport"] == "shm"' peers --job "$job"
holds 'd["ranks"][0]["per_second"]["messages_sent"] == 0' top --interval 0.01 --job "$job"
kill -STOP "$(pid_of 0)"
comes_to_show 'rank 0 .* is stopped' queues
stop

holds '{"module", "memlock", "launcher"} < {c["name"] for c in d["checks"]}' doctor
expect 0 "fix: raise 'ulimit -l'" bash -c 'ulimit -l 64; kmpictl doctor'
expect 0 'fix: install Hydra' env PATH=/nowhere "$BUILD/bin/kmpictl" doctor
expect 1 "no job $job" kmpictl queues --job "$job"
expect 2 "unknown command 'stats'" kmpictl stats
expect 2 "interval takes seconds" kmpictl top --interval soon
expect 0 '^Usage: kmpictl' kmpictl --help
