# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Two nodes with the rails eth0 and eth1, a job on them, and the faults. This shell is on node 0.

RAILS=(0 1)
FIRST_PORT=21000
LAST_PORT=21009
BUILD=${BUILD:-build}
TRAFFIC=$(realpath "$BUILD/selftests/tools/programs/traffic")
PATH=$BUILD/bin:$PATH:/usr/sbin
export KMPI_INTERFACES=^lo KMPI_TRANSPORTS=tcp KMPI_PORTS=$FIRST_PORT-$LAST_PORT KMPI_POLL_US=0

work=$(mktemp -d -p "${VM_SHARED:-${TMPDIR:-/tmp}}")
log=$work/log
job=
holder=

in_guest() {
	[ -n "${VM_HOSTS:-}" ]
}

# far COMMANDS: runs shell text on node 1.
far() {
	if in_guest; then
		ssh node1 sh -e <<<"$1"
	else
		nsenter --target "$holder" --net sh -ec "$1"
	fi
}

both() {
	sh -ec "$1"
	far "$1"
}

holder_has_namespace() {
	[ "$(readlink "/proc/$holder/ns/net")" != "$(readlink /proc/$$/ns/net)" ]
}

# address_rail RAIL NUMBER: prints the commands that set up one end.
address_rail() {
	echo "ip address add 10.0.$1.$2/24 dev eth$1; ip link set eth$1 up; ip link set lo up"
	echo "ip address add fd00:$1::$2/64 dev eth$1 nodad"
}

open_nodes() {
	local rail

	if ! in_guest; then
		unshare --net tail --pid $$ -f /dev/null &
		holder=$!
		eventually 10 holder_has_namespace
		for rail in "${RAILS[@]}"; do
			ip link add "eth$rail" type veth peer name "eth$rail" netns "$holder"
			sh -ec "$(address_rail "$rail" 1)"
			far "$(address_rail "$rail" 2)"
		done
		# The host's default may be BBR, which loses a third of its packets to a shaper.
		both "sysctl -qw net.ipv4.tcp_congestion_control=reno"
	fi
	sysctl -qw net.ipv6.conf.all.keep_addr_on_down=1
	nft -f - <<-EOF
		table inet kmpi {
			chain in { type filter hook input priority 0; }
		}
	EOF
}

close_nodes() {
	local status=$?

	set +e
	((status == 0)) || cat "$log"
	[ -z "$job" ] || kill "$job"
	restore_rails
	nft delete table inet kmpi
	[ -z "$holder" ] || kill "$holder"
	rm -rf "$work"
}

start_job() {
	rm -f "$work/stop"
	: >"$log"
	if in_guest; then
		kmpirun -timeout 1500 -n 2 -hosts "$VM_HOSTS" "$TRAFFIC" "$@" >"$log" 2>&1 &
	else
		kmpirun -timeout 1500 -keep-going -n 1 "$TRAFFIC" "$@" : \
			-n 1 nsenter --target "$holder" --net "$TRAFFIC" "$@" >"$log" 2>&1 &
	fi
	job=$!
}

# Returns the job's status.
await_job() {
	local pid=$job

	job=
	wait "$pid"
}

run_job() {
	start_job "$@"
	await_job || fail "traffic $* failed"
}

# figure NAME: what the job printed under this name.
figure() {
	awk -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }' "$log"
}

bytes_sent() {
	awk -v name="eth$1:" '$1 == name { print $10 }' /proc/net/dev
}

# shape RAIL QDISC...: for both directions.
shape() {
	local rail=$1
	shift

	both "tc qdisc replace dev eth$rail root $*"
	shaped+=" $rail"
}

limit_rail() {
	shape "$1" tbf rate "$2mbit" burst 32k latency 20ms
}

# filter RAIL RULE: applies to kmpi's packets that reach node 0 on this rail.
filter() {
	local ports=$FIRST_PORT-$LAST_PORT

	nft "add rule inet kmpi in iifname eth$1 tcp sport $ports $2;" \
		"add rule inet kmpi in iifname eth$1 tcp dport $ports $2"
}

fault_down() {
	ip link set "eth$1" down
}

fault_drop() {
	filter "$1" drop
}

fault_reset() {
	local ports="( ( sport >= $FIRST_PORT and sport <= $LAST_PORT ) or"
	ports+=" ( dport >= $FIRST_PORT and dport <= $LAST_PORT ) )"

	ss --kill --tcp state established "$ports and ( src 10.0.$1.1 or src [fd00:$1::1] )" >/dev/null
}

# start_fault KIND RAIL TENTHS
start_fault() {
	echo "$EPOCHREALTIME $1 on eth$2 for $3 tenths" >>"$work/faults"
	"fault_$1" "$2"
}

# Each with the faults that came just before it.
show_long_stalls() {
	grep -sh -e begins -e tenths "$log" "$work/faults" | sort -n | grep -B 2 begins || true
}

mend_rails() {
	nft flush table inet kmpi
	printf 'link set eth%s up\n' "${RAILS[@]}" | ip -batch -
}

restore_rails() {
	local rail

	mend_rails
	for rail in ${shaped:-}; do
		both "tc qdisc delete dev eth$rail root 2>/dev/null || true"
	done
	shaped=
}
