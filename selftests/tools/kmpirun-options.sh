#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# kmpirun's command line: programs, variables, folders, hosts and mistakes.
# shellcheck disable=SC2016,SC2086
. selftests/tools/programs/launch.sh

cd "$TMPDIR"
mkdir folder bin
printf '#!/bin/sh\necho "here $*"\n' >greet
printf 'echo bare\n' >bin/bare
printf '#!/no/such/shell\n' >orphan
chmod +x greet bin/bare orphan
touch plain

for nodes in "" "$two_nodes"; do
	prints 'rank 0 of 3, program 0\nrank 1 of 3, program 1\nrank 2 of 3, program 1' \
		kmpirun $nodes -n 1 "$rank" : -np 2 "$rank"
	prints 'a=b c 2 own\na=b c 2 -' env KEPT=2 kmpirun $nodes -genv A 'a=b c' -x KEPT \
		-n 1 -env B own sh -c 'echo $A $KEPT $B' : sh -c 'echo $A $KEPT ${B:--}'
	prints '<><a b><$(x) *><-n><+>\n<><a b><$(x) *><-n><+>' kmpirun $nodes -n 2 \
		sh -c 'printf "<%s>" "$@"; echo' - '' 'a b' '$(x) *' -n +
	prints "$(pwd -P)/folder\n$(pwd -P)/folder" kmpirun $nodes -n 2 -wdir folder /bin/pwd -P
	complains 127 'cannot run absent: No such file' kmpirun $nodes -n 4 absent
done

prints 'here 1' kmpirun greet 1
prints 'here 2' kmpirun --wdir folder ./greet 2
prints 'bare' kmpirun -x "PATH=$PWD/bin" bare
prints 'here \nhere ' kmpirun -v --allow-run-as-root --oversubscribe --mca btl self,tcp -genvall \
	--map-by core --bind-to none --np=2 ./greet
prints '0\n1\n2' kmpirun -H "localhost:2,$(hostname)" printenv PMI_RANK
prints '0\n1' kmpirun -ppn 2 printenv PMI_RANK
prints 'rank 0 of 1, program 0' "$rank"

# Each rank prints its number and its place on its node.
printf '# two nodes\r\n127.0.0.2:2\r\n\r\n127.0.0.3 slots=1 # small\r\n' >hosts
place=(sh -c 'echo $PMI_RANK:$MPI_LOCALRANKID/$MPI_LOCALNRANKS')
fork=(-launcher fork -localhost localhost)
prints '0:0/2\n1:1/2\n2:0/1' kmpirun "${fork[@]}" -f hosts "${place[@]}"
prints '0:0/3\n1:1/3\n2:2/3\n3:0/1' kmpirun "${fork[@]}" -f hosts -ppn 3 -n 4 "${place[@]}"
prints '0:0/1\n1:0/2\n2:1/2' kmpirun "${fork[@]}" -host 127.0.0.2 "${place[@]}" : \
	-host 127.0.0.3:2 "${place[@]}"

complains 126 'cannot run plain: Permission denied' kmpirun -n 2 plain
complains 127 'orphan.*interpreter is missing' kmpirun -n 2 ./orphan
complains 2 'unknown option -frobnicate' kmpirun -frobnicate true
complains 2 "-n takes a number .* not '0'" kmpirun -n 0 true
complains 2 "-n takes a number .* not '99999999999'" kmpirun -n 99999999999 true
complains 2 '-n lacks its value' kmpirun -n
complains 2 'no program' kmpirun -n 2 true :
complains 2 '-wdir nowhere: No such file' kmpirun -wdir nowhere true
complains 2 "-bind-to takes .* not 'cheese'" kmpirun -bind-to cheese true
complains 2 'absent: No such file' kmpirun -f absent true
complains 2 'at most 16 MiB' kmpirun -f /dev/zero true
complains 2 "'-oProxyCommand' is not a setting" kmpirun -hosts -oProxyCommand=x true
# An empty label fails in the resolver, before any query.
complains 1 'unknown host no\.\.such' kmpirun -n 2 -hosts localhost,no..such true
complains 1 'open files' bash -c 'ulimit -n 100; kmpirun -n 50 true'
complains 1 'mpi=pmi2' env SLURM_STEP_NUM_TASKS=2 "$rank" abort-early 1
expect 1 'cannot reach the launcher at PMI_FD=99' env PMI_FD=99 "$rank"
expect 0 '^Usage: kmpirun' kmpirun --help
expect 0 '^kmpirun \(kmpi\) [0-9]' kmpirun --version
