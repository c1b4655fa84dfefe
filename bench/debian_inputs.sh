# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2154
# The benchmark's traces of Debian's own builds. None of them repeats. See inputs.sh for the rest.

# shellcheck source=tests/arm64_packages.sh
. "$top_srcdir/tests/arm64_packages.sh"

a32=arm-linux-gnueabihf

# join_runs PROGRAM MIB: calls run_PROGRAM with one seed after another, until there is that much.
join_runs() {
	seed=0
	: >joined.bin
	while [ "$(wc -c <joined.bin)" -lt $(($2 << 20)) ]; do
		seed=$((seed + 1))
		"run_$1" $seed
		cat trace.bin >>joined.bin
	done
	mv joined.bin trace.bin
	ln -s "$1" program
	rm -rf debian truth-*.txt events-*.txt
}

# The linker warns of each function that a static program cannot use, such as dlopen().
link_static() {
	"$@" -static -O2 2>link.log || die "$(cat link.log)"
}

run_sqlite() {
	simulate 60000000 --seed="$1" ${trace_option:+"$trace_option"} ./sqlite "$1" "$endless"
}

# sqlite ARCHITECTURE TRIPLET MIB [TRACESIM-OPTION]
sqlite() {
	trace_option=${4-}
	unpack "$1" libsqlite3-dev
	link_static "$2-gcc" "$top_srcdir/tests/programs/bench_sqlite.c" \
		"debian/usr/lib/$2/libsqlite3.a" -lm -o sqlite
	join_runs sqlite "$3"
}

make_sqlite_long() {
	sqlite arm64 "$a64" 32
}

make_returns_long() {
	sqlite arm64 "$a64" 12 --return-stack
}

make_cycles_long() {
	sqlite arm64 "$a64" 12 --cycle-counts
}

make_timestamps_long() {
	sqlite arm64 "$a64" 12 --timestamps=16
}

make_sqlite32_long() {
	sqlite armhf $a32 32
}

run_python() {
	simulate 150000000 --seed="$1" --sysroot=debian ./python -I -S \
		"$top_srcdir/tests/programs/bench_python.py" "$1"
}

make_python_long() {
	unpack arm64 libpython3.11-dev libpython3.11-minimal libpython3.11-stdlib libexpat1-dev \
		zlib1g-dev
	libraries=debian/usr/lib/$a64
	link_static "$a64-gcc" debian/usr/lib/python3.11/config-*/python.o "-L$libraries" \
		"$libraries/libpython3.11.a" -lexpat -lz -lm -o python
	join_runs python 32
}

# Debian's armhf code is Thumb-2, which a Cortex-M7 runs although its ELF attributes say otherwise.
run_firmware() {
	$a32-gcc -O2 -mcpu=cortex-m7 -mthumb -ffreestanding -fno-pie -nostdlib -static \
		-T "$top_srcdir/fixtures/firmware/firmware.ld" \
		"-Wl,--no-warn-mismatch,--no-warn-rwx-segments,--defsym=seed=$1" \
		"$top_srcdir/tests/programs/bench_firmware.c" debian/usr/lib/$a32/libz.a -lgcc -o firmware
	"$top_builddir/tests/tracesim" --bare-metal --speculation --max-instructions=30000000 \
		--seed="$1" -o . ./firmware
}

make_firmware_long() {
	unpack armhf zlib1g-dev
	join_runs firmware 8
}

make_kernel_long() {
	BENCH_OUTPUT=$PWD "$top_srcdir/tests/virtual-board/run" "$top_builddir" bench@6.1-hikey960 >&2
	mkdir sysroot
}
