# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash disable=SC2154,SC2034
# What the network must survive. `run` sets $long and $seed, and nodes.sh the rest.

SCENARIOS=(decoys families striping faults outage timeout killed stopped loss)
# These only measure, and run when named: behind, delay.
FAULTS=(down drop reset)

# pick SHORT LONG
pick() {
	if $long; then echo "$2"; else echo "$1"; fi
}

# target NAME VALUE TEST LIMIT: a time or a speed, which only a long run judges.
target() {
	echo "  $1 $2"
	! $long || test "$2" "$3" "$4" || fail "$1 is $2, which is not $3 $4"
}

has_started() {
	grep -q '^started' "$log"
}

start_traffic() {
	start_job random "$seed" "$work/stop"
	eventually 60 has_started
}

stop_traffic() {
	touch "$work/stop"
	await_job || fail "the checked traffic failed"
	echo "  $(figure messages) messages, $(figure failovers) links lost," \
		"$(figure frames_replayed) frames replayed by rank 0"
}

has_sent_beyond() {
	(($(bytes_sent "$1") > $2))
}

await_use_of() {
	eventually 30 has_sent_beyond "$1" $(($(bytes_sent "$1") + 500000))
}

signal_far_rank() {
	far "kill -$1 $(figure pid_of_1)"
}

first_trip() {
	run_job first
	target "first round trip in ms, $1:" "$(figure first_trip_ms)" -lt 1000
}

scenario_decoys() {
	both "ip link add docker0 type veth peer name docker1; ip link set docker1 up
		ip address add 172.17.0.1/16 dev docker0; ip link set docker0 up"
	filter 0 drop
	first_trip "with docker0 and a filtered rail"
	both "ip link delete docker0"
	mend_rails
	filter 0 "reject with tcp reset"
	first_trip "with a rail that refuses"
	if ! in_guest; then
		mend_rails
		fault_down 0
		first_trip "with a rail down"
	fi
}

scenario_families() {
	KMPI_INTERFACES=fd00::/16 first_trip "over IPv6"
	KMPI_INTERFACES=10.0.1.0/24 first_trip "over IPv4"
	# The launcher needs the guests' addresses.
	! in_guest || return 0
	far "ip -4 address flush dev eth0; ip -4 address flush dev eth1; ip -4 address flush dev lo"
	KMPI_INTERFACES='' first_trip "to a node without IPv4"
	far "ip address add 10.0.0.2/24 dev eth0; ip address add 10.0.1.2/24 dev eth1"
	far "sysctl -qw net.ipv6.conf.all.disable_ipv6=1"
	KMPI_INTERFACES='' first_trip "to a node without IPv6"
	far "sysctl -qw net.ipv6.conf.all.disable_ipv6=0; ip address add 127.0.0.1/8 dev lo"
	far "ip address add fd00:0::2/64 dev eth0 nodad; ip address add fd00:1::2/64 dev eth1 nodad"
}

# measure_stream [SECONDS WINDOW]
measure_stream() {
	run_job stream "${1:-$(pick 0.3 8)}" "${2:-2}"
	figure kbit_per_s >"$work/speed"
}

scenario_striping() {
	local one before

	limit_rail 0 40
	limit_rail 1 40
	if $long; then
		KMPI_INTERFACES=eth1 measure_stream
		one=$(<"$work/speed")
		echo "  kbit/s on one rail of 40 Mbit/s: $one"
		measure_stream
		target "kbit/s on two:" "$(<"$work/speed")" -ge $((one * 19 / 10))
	fi
	limit_rail 0 10
	before=$(bytes_sent 1)
	measure_stream
	has_sent_beyond 1 $((before + 1000000)) || fail "the second rail was not used"
	target "kbit/s on rails of 10 and 40 Mbit/s:" "$(<"$work/speed")" -ge 45000
}

scenario_behind() {
	KMPI_INTERFACES=eth1 KMPI_POLL_US=1000 run_job behind "${BEHIND_MIB:-1024}"
	echo "  the transfer took $(figure transfer_us) us, and a round trip beside it" \
		"$(figure mean_trip_us) us, at worst $(figure worst_trip_us)"
}

scenario_delay() {
	local plain

	shape 1 netem delay 1ms
	KMPI_INTERFACES=eth1 run_job plain 4 10.0.1.2
	plain=$(figure kbit_per_s)
	echo "  kbit/s on a plain socket, with 1 ms of delay: $plain"
	KMPI_INTERFACES=eth1 measure_stream 4 16
	target "kbit/s with kmpi:" "$(<"$work/speed")" -ge $((plain * 9 / 10))
}

# The first faults are one of each kind, and outlast the time in which a link is found dead.
scenario_faults() {
	local count i rail kind tenths

	limit_rail 0 40
	limit_rail 1 40
	count=$(pick 3 "${FAULT_COUNT:-200}")
	RANDOM=$seed
	start_traffic
	for ((i = 0; i < count; i++)); do
		rail=$((RANDOM % 2))
		kind=${FAULTS[i < 3 ? i : RANDOM % 3]}
		tenths=$((i < 3 ? 12 : RANDOM % 14))
		await_use_of "$rail"
		start_fault "$kind" "$rail" "$tenths"
		[ "$kind" = reset ] || sleep "$((tenths / 10)).$((tenths % 10))"
		mend_rails
		await_use_of "$rail"
	done
	stop_traffic
	show_long_stalls
	(($(figure failovers) >= 2)) || fail "the faults did not reach the links"
	target "longest stall in ms over $count faults:" "$(figure longest_stall_ms)" -lt 1000
}

scenario_outage() {
	start_traffic
	fault_drop 0
	fault_down 1
	sleep "$(pick 1.5 25)"
	mend_rails
	await_use_of 1
	stop_traffic
	echo "  stalled for $(figure longest_stall_ms) ms"
}

scenario_timeout() {
	local seconds

	seconds=$(pick 1 30)
	KMPI_PEER_TIMEOUT=$seconds start_traffic
	fault_drop 0
	fault_drop 1
	! await_job || fail "the job outlived its peer_timeout"
	expect 0 "^rank [01] on [^ ]+ failed: no link for $seconds s, the peer_timeout" cat "$log"
}

scenario_killed() {
	if in_guest; then
		echo "  not run: Hydra ends the whole job"
		return
	fi
	start_traffic
	signal_far_rank KILL
	! await_job || fail "the job did not miss its rank"
	expect 0 "^rank 1 on [^ ]+ failed: it has exited" cat "$log"
	target "ms until the survivor knew:" "$(figure failed_after_ms)" -lt 1000
}

# The reset makes the survivor call a rank that cannot answer.
scenario_stopped() {
	KMPI_PEER_TIMEOUT=$(pick 1 30) start_traffic
	signal_far_rank STOP
	sleep "$(pick 1 60)"
	fault_reset 0
	fault_reset 1
	sleep "$(pick 2 60)"
	signal_far_rank CONT
	stop_traffic
}

scenario_loss() {
	if in_guest; then
		shape 0 netem loss 2%
		shape 1 netem loss 2%
	else
		limit_rail 0 40
		limit_rail 1 40
		filter 0 "numgen random mod 100 < 2 drop"
		filter 1 "numgen random mod 100 < 2 drop"
	fi
	start_traffic
	sleep "$(pick 1 60)"
	stop_traffic
}
