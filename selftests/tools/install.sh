# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# An installation works after it is moved: by its wrappers, by pkg-config and by CMake.
# The build refuses an old compiler by name, and kmpifort follows the one that built it.
# test: timeout=180
. selftests/check.sh

# The runner has built everything, and other tests are using it.
install=(make -s -o all BUILD="$BUILD")
prefix=$TMPDIR/moved
"${install[@]}" install PREFIX="$TMPDIR/first place"
mv "$TMPDIR/first place" "$prefix"
PATH=$prefix/libexec/kmpi/bin:$PATH

runs_on_the_installation() {
	expect 0 "libmpi_abi.so.1 => $prefix/" ldd "$1"
	expect 0 "libkmpi.so.0 => $prefix/" ldd "$1"
	LD_LIBRARY_PATH=$BUILD/lib expect 0 "libkmpi.so.0 => $BUILD/" ldd "$1"
	expect 0 '2 ranks.*correct' mpiexec -n 2 "$1" 16 5
}

mpicc examples/halo.c -lm -o "$TMPDIR/wrapped"
runs_on_the_installation "$TMPDIR/wrapped"

read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs kmpi)
cc examples/halo.c "${flags[@]}" -lm -o "$TMPDIR/configured"
runs_on_the_installation "$TMPDIR/configured"

cat >"$TMPDIR/CMakeLists.txt" <<CMAKE
cmake_minimum_required(VERSION 4.4)
project(halo C)
find_package(MPI REQUIRED)
add_executable(halo "$PWD/examples/halo.c")
target_link_libraries(halo MPI::MPI_C m)
CMAKE
cmake -S "$TMPDIR" -B "$TMPDIR/cmake" -DMPI_HOME="$prefix/libexec/kmpi"
cmake --build "$TMPDIR/cmake"
runs_on_the_installation "$TMPDIR/cmake/halo"

printf '#!/bin/sh\necho 15.2.0\n' >"$TMPDIR/old-gcc"
chmod +x "$TMPDIR/old-gcc"
expect 2 'needs GCC 16 or later.*old-gcc. is 15.2.0' make BUILD="$TMPDIR/old" CC="$TMPDIR/old-gcc"

make -s BUILD="$TMPDIR/other" FC=gfortran-99 "$TMPDIR/other/bin/kmpifort"
expect 0 '^gfortran-99$' "$TMPDIR/other/bin/kmpifort" -showme:command

"${install[@]}" uninstall PREFIX="$prefix"
[ -z "$(find "$prefix" ! -type d)" ] || fail "uninstall left: $(find "$prefix" ! -type d)"
