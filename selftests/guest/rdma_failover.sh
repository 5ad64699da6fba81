#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Checked random traffic between two guests moves from RDMA to TCP and back, and loses nothing.
#
#   rdma_failover.sh [FAULTS [SEED [TRANSPORTS]]]   adds that many random faults
#
# test: vm=--rdma needs=tools/programs/traffic
. selftests/check.sh
. selftests/network/nodes.sh

STATS=/sys/class/misc/kmpi/stats
FAULTS=(down mute silence reset remove remove_far)
count=${1:-0}
seed=${2:-1}
export KMPI_TRANSPORTS=${3:-rdma,tcp}

rdma_bytes() {
	cat $STATS/bytes_rdma
}

tcp_bytes() {
	echo $(($(<$STATS/bytes_copied) + $(<$STATS/bytes_spliced)))
}

rdma_packets() {
	cat "/sys/class/infiniband/rxe$1/ports/1/hw_counters/sent_pkts"
}

exceeds() {
	(($("${@:2}") > $1))
}

# await_growth AMOUNT COUNTER...
await_growth() {
	eventually 60 exceeds $(($("${@:2}") + $1)) "${@:2}"
}

# Only RDMA's packets vanish, so calls on the rail still get through.
fault_mute() {
	nft add rule inet kmpi in iifname "eth$1" udp dport 4791 drop
}

fault_silence() {
	fault_mute "$1"
	fault_drop "$1"
}

fault_remove() {
	rdma link delete "rxe$1"
}

fault_remove_far() {
	far "rdma link delete rxe$1; rdma link add rxe$1 type rxe netdev eth$1"
}

add_devices() {
	local rail

	for rail in "${RAILS[@]}"; do
		[ -e "/sys/class/infiniband/rxe$rail" ] ||
			rdma link add "rxe$rail" type rxe netdev "eth$rail"
	done
}

mend() {
	mend_rails
	add_devices
}

# Soft-RoCE may never connect again once its interface was down: see docs/rdma.md.
renew_device() {
	mend_rails
	fault_remove "$1"
	add_devices
}

# lose_all_rdma FAULT
lose_all_rdma() {
	"fault_$1" 0
	"fault_$1" 1
	await_growth 500000 tcp_bytes
	mend
	await_growth 1000000 rdma_bytes
}

random_fault() {
	local rail=$((RANDOM % 2)) kind=${FAULTS[RANDOM % ${#FAULTS[@]}]} tenths=$((RANDOM % 14))

	start_fault "$kind" "$rail" "$tenths"
	sleep "$((tenths / 10)).$((tenths % 10))"
	[ "$kind" != down ] || renew_device "$rail"
	mend
	await_growth 100 rdma_packets "$rail"
}

trap 'close_nodes; add_devices' EXIT
open_nodes
start_job random "$seed" "$work/stop"
await_growth 1000000 rdma_bytes
if [[ $KMPI_TRANSPORTS == *tcp* ]]; then
	lose_all_rdma mute
	lose_all_rdma remove
fi
await_growth 100 rdma_packets 1
fault_down 1
await_growth 2000000 rdma_bytes
renew_device 1
await_growth 100 rdma_packets 1
RANDOM=$seed
for ((i = 0; i < count; i++)); do
	random_fault
done
touch "$work/stop"
await_job || fail "the checked traffic failed"
show_long_stalls
grep -E '^(messages|longest_stall_ms|failovers|frames_replayed|bytes_[a-z_]+) ' "$log"
(($(figure bytes_rdma_direct) > 0)) || fail "no fragment was written in place"
(($(figure protocol_errors) == 0)) || fail "a frame or packet was malformed"

if ((count == 0)); then
	expect 1 'only RDMA, but none of its addresses has an RDMA device' \
		env KMPI_TRANSPORTS=rdma KMPI_INTERFACES=lo kmpirun -n 2 "$TRAFFIC" first
fi
