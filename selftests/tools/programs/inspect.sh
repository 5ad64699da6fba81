# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# What the tests of kmpictl share. Other jobs may be running, so each looks only at its own.
. selftests/check.sh

stuck=$BUILD/selftests/tools/programs/stuck
output=$(mktemp)
owner=()
launcher=

has_started() {
	[ "$(grep -c '^pid' "$output")" = "$1" ]
}

pid_of() {
	sed -n "s/^pid \(.*\) of rank $1$/\1/p" "$output"
}

stop() {
	[ "$launcher" ] || return 0
	kill "$launcher"
	wait "$launcher" || true
	launcher=
}

# start PLIGHT RANKS [OPTION]...: starts a job in place of the last one, and sets $job to its id.
start() {
	stop
	: >"$output"
	"${owner[@]}" kmpirun -n "$2" "${@:3}" "$stuck" "$1" >"$output" &
	launcher=$!
	eventually 100 has_started "$2"
	job=$(kmpictl status | awk -v pid="$(pid_of 0)" '$3 == pid { print $1 }')
}

shows() {
	grep -Eq -- "$1" < <(kmpictl "${@:2}" --job "$job" | tee "$output.shown")
}

# comes_to_show PATTERN ARGUMENT...
comes_to_show() {
	(eventually 50 shows "$@") || fail "it showed:"$'\n'"$(cat "$output.shown")"
}

trap 'stop; rm -f "$output"{,.shown}' EXIT
