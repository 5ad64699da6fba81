#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Runs the engine's tests and some jobs for other processors under qemu-user: cross.sh ARCH...
. selftests/check.sh

export KMPI_INTERFACES=lo KMPI_ENGINE=embedded
kmpirun=("$BUILD/bin/kmpirun" -timeout 600)
traffic=selftests/mpi/random_traffic
units=(selftests/unit/engine_*.c selftests/unit/layout.c)
jobs=("$traffic" selftests/mpi/{pt2pt,datatype,coll_cases})
# In these clang is stricter than GCC, which judges the same source in every other build.
flags="-O1 -Qunused-arguments -Wno-pass-failed -Wno-missing-field-initializers -Wno-sign-compare"

# fetch_libsodium DEBIAN_ARCH FOLDER: with lists of its own, so the system gains no architecture.
fetch_libsodium() (
	local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1"
		-o "Dir::State::Lists=$2/lists" -o "Dir::Cache=$2" -o Dir::State::status=/dev/null)

	mkdir -p "$2/lists/partial"
	cd "$2"
	"${apt[@]}" update
	"${apt[@]}" download libsodium-dev libsodium23
	for package in *.deb; do
		dpkg-deb -x "$package" .
	done
	rm -r lists
)

# quietly COMMAND...: shows the output only of a failure.
quietly() {
	local output

	output=$("$@" 2>&1) || fail "$* failed:"$'\n'"$output"
}

# The status depends on which rank is the first to complain.
refused() {
	! "$@"
}

# A network namespace of its own puts the big-endian rank on another node, where it would really be.
check_mixed_job() {
	local native=("${kmpirun[@]}" -n 1 "$BUILD/$traffic" : -n 1)
	local foreign=("${qemu[@]}" "$out/$traffic")

	if [ "$arch" = s390x ]; then
		expect 0 'cannot mix byte orders' refused "${native[@]}" \
			unshare -rn sh -c 'ip link set lo up && exec "$@"' - "${foreign[@]}"
	else
		KMPI_TRANSPORTS=tcp quietly "${native[@]}" "${foreign[@]}"
	fi
}

for arch; do
	root=$(tools/cache-dir)/libsodium-$arch
	libraries=$root/usr/lib/$arch-linux-gnu
	out=$BUILD/$arch
	qemu=("qemu-$arch" -L "/usr/$arch-linux-gnu" -E "LD_LIBRARY_PATH=$libraries")
	programs=("${units[@]%.c}" "${jobs[@]}")

	[ -e "$libraries/libsodium.so" ] || fetch_libsodium "${arch/aarch64/arm64}" "$root"
	make -s BUILD="$out" CC="$CLANG --target=$arch-linux-gnu" UNIT_SANITIZE= \
		CFLAGS="$flags" CPPFLAGS="-isystem $root/usr/include" \
		LDFLAGS="-fuse-ld=lld -L$libraries -Wl,-rpath-link,$libraries" "${programs[@]/#/$out/}"
	for unit in "${units[@]%.c}"; do
		quietly "${qemu[@]}" "$out/$unit"
	done
	expect 0 "^$("$BUILD/selftests/unit/engine_faults" --digest)$" \
		"${qemu[@]}" "$out/selftests/unit/engine_faults" --digest
	for transport in shm tcp; do
		for job in "${jobs[@]}"; do
			KMPI_TRANSPORTS=$transport quietly "${kmpirun[@]}" -n 2 "${qemu[@]}" "$out/$job"
		done
	done
	check_mixed_job
	echo "$arch: ${#units[@]} unit tests and ${#jobs[@]} jobs pass, with the frames of this machine"
done
