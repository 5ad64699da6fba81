#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The module's tunables, parameters, counters and tracepoints.
. selftests/check.sh

sys=/sys/class/misc/kmpi
tracing=/sys/kernel/tracing

is() {
	[ "$(<"$sys/$1")" = "$2" ] || fail "$1 is $(<"$sys/$1"), not $2"
}

store() {
	printf '%b' "$2" >"$sys/tuning/$1"
}

[ "$(stat -c %a /dev/kmpi)" = 666 ] || fail "/dev/kmpi is not open to every user"
for name in $(grep -oP '^\tX\(\K\w+' uapi/tunables.h | xargs); do
	[ -f "$sys/tuning/$name" ] || fail "tuning/$name is missing"
done
for name in $(grep -oP '^\tX\(\K\w+' uapi/stats.h | xargs); do
	[ -f "$sys/stats/$name" ] || fail "stats/$name is missing"
done

default=$(<$sys/tuning/min_fragment)
store min_fragment ' 2048\r\n'
is tuning/min_fragment 2048
for bad in 1023 4194305 -1 junk '2048 4096' 99999999999999999999999999; do
	expect 1 'Invalid argument' store min_fragment "$bad"
done
is tuning/min_fragment 2048
store min_fragment "$default"
expect 1 'Permission denied' as-user tee $sys/tuning/min_fragment </dev/null

if [ ! -d /sys/module/kmpi_rdma ]; then
	rmmod kmpi
	expect 1 'nvalid' insmod "$VM_MODULES/kmpi.ko" min_fragment=1
	insmod "$VM_MODULES/kmpi.ko" min_fragment=4096
	is tuning/min_fragment 4096
	is stats/contexts 0
	rmmod kmpi
	insmod "$VM_MODULES/kmpi.ko"
fi

# Recording names would patch the scheduler as it runs, which QEMU 7 does not always survive.
echo 0 >$tracing/options/record-cmd
echo 1 >$tracing/events/kmpi/enable
"$BUILD/selftests/guest/programs/traffic"
echo 0 >$tracing/events/kmpi/enable
for event in submit match ack complete failover; do
	expect 0 "kmpi_$event: owner=[1-9]" cat $tracing/trace
done
: >$tracing/trace
[ "$(<$sys/stats/bytes_spliced)" -ge 1048576 ] || fail "an ended job's counters were lost"
