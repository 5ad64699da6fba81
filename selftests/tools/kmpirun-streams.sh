#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The ranks' input and output.
# shellcheck disable=SC2016,SC2086
. selftests/tools/programs/launch.sh

cd "$TMPDIR"
seq 300000 >numbers

for nodes in "" "$two_nodes"; do
	prints "$(cksum <numbers)\n$(cksum </dev/null)" kmpirun $nodes -n 2 \
		sh -c 'sleep 0.2; cksum' <numbers
	prints "$(cksum <numbers)" kmpirun $nodes -n 1 cksum : true < <(cat numbers)
	prints 'half 0\nhalf 1' kmpirun $nodes -n 2 \
		sh -c 'printf "half "; sleep 0.2; echo $PMI_RANK'
	prints '[0] a\n[0] b\n[1] a\n[1] b' kmpirun $nodes -l -n 2 printf 'a\nb'

	# Block-buffered writers cut their lines anywhere.
	kmpirun $nodes -n 4 sh -c 'seq -f "rank $PMI_RANK line %07.0f." 20000' >lines
	[ "$(grep -cx 'rank [0-3] line [0-9]\{7\}\.' lines)" = 80000 ] || fail "lines were mixed"
done

kmpirun -n 2 sh -c 'echo out; echo err >&2' >out 2>err
prints 'out\nout' cat out
prints 'err\nerr' cat err

head -c 3000000 /dev/urandom | tr -d '\n' >noise
kmpirun cat noise : true | cmp - noise

prints 'late' kmpirun sh -c '(sleep 0.2; echo late) &'
prints 'closed' kmpirun echo closed <&-
expect 1 'No space left' sh -c 'kmpirun -n 2 echo full >/dev/full'
prints 'y\n141' bash -c 'kmpirun -n 2 yes | head -1; echo ${PIPESTATUS[0]}'

# A filter that the shell started before it became kmpirun is not one of the job's processes.
bash -c 'exec kmpirun sh -c "echo kept; exit 1" > >(sleep 0.2; cat >kept)' 2>/dev/null || true
eventually 10 grep -qs kept kept

# On a terminal, a prompt shows before its line ends, and the answer reaches rank 0.
python3 - <<'EOF'
import os
import pty

pid, terminal = pty.fork()
if not pid:
    os.execlp("kmpirun", "kmpirun", "sh", "-c",
              'test -t 1 && printf "name? " && read -r name && echo "hello $name"', ":", "true")
seen = b""
while b"name? " not in seen:
    seen += os.read(terminal, 100)
os.write(terminal, b"world\n")
while b"hello world" not in seen:
    seen += os.read(terminal, 100)
assert os.waitpid(pid, 0)[1] == 0
EOF

# Binding, as the ranks see it.
allowed=(sh -c 'sed -n "s/^Cpus_allowed_list:.//p" /proc/self/status')
mine=$("${allowed[@]}")
last=${mine##*[,-]}
prints "$mine" kmpirun "${allowed[@]}"
prints "$mine\n$mine" kmpirun -bind-to none -n 2 "${allowed[@]}"
prints "$last\n$last" taskset -c "$last" kmpirun -bind-to core -n 2 "${allowed[@]}"
if (($(nproc) > 1)); then
	kmpirun -bind-to hwthread -n 2 "${allowed[@]}" >bound
	[ "$(sort -u bound | grep -cx '[0-9]*')" = 2 ] || fail "ranks share a processor"
fi
