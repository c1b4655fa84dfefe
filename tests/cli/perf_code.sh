#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# From perf.data to a report, for what the simulator does not record.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/perf_writer.sh
. "$top_srcdir/tests/cli/perf_writer.sh"

export HOME="$work"
unset DEBUGINFOD_URLS PERF_BUILDID_DIR
sort=$fixtures/sort/sort
mkdir -p root/boot root/tmp root/bin empty

# functions_agree TRUTH-FILE OPTION...
functions_agree() {
	truth=$1
	shift
	run csreport --json "$@"
	counts_by .name >counts
	same "$truth" counts
}

# A kernel that ran 2 MiB above where it was linked. Its task at EL0 has no mapping.
kernel ffff800008000000 | one_thread "$fixtures/kernel"
grep -v ' user_' "$fixtures/kernel/functions.txt" >in-kernel
$a64-objcopy --change-addresses=-0x200000 "$fixtures/kernel/vmlinux" vmlinux
functions_agree in-kernel --elf vmlinux
holds '.[0].health.suspect == 0'
cp vmlinux root/boot/vmlinux-6.12.0
functions_agree in-kernel --sysroot root
rm root/boot/*

# The branch that closes the loop in crc32 becomes unconditional.
branch=$($a64-objdump -dF --disassemble=crc32 vmlinux |
	awk '/>.*:$/ { start = $NF; gsub(/[):]/, "", start); n = 0; next }
	     /b\.ne/ { print start " + " 4 * n; exit } { n++ }')
# shellcheck disable=SC2004
numbers 4 17fffffa | dd of=vmlinux bs=1 seek=$(($branch)) conv=notrunc status=none
run csreport --elf vmlinux
has err 'warning: vmlinux: [0-9]+ ranges are suspect.*how the kernel patched'
has err 'stretches of its kernel trace fit no way of patching the code'

# The vDSO, as a file and inside vmlinux.
$a64-gcc -O1 -ffreestanding -fno-stack-protector -nostdlib -static -e start \
	-Wl,-Ttext-segment=0x7f00000000 "$fixtures/sort/sort.c" -o vdso.so
"$TRACESIM" -o high ./vdso.so
printf '%s\n' '.globl _stext' '_stext: nop' '.section .rodata' 'vdso_start: .incbin "vdso.so"' \
	'vdso_end:' | $a64-as -o kernel.o
$a64-ld -Ttext=0xffff800008000000 -e _stext kernel.o -o root/boot/vmlinux
{ kernel ffff800008200000 && mapping 7 7f00000000 1000 '[vdso]'; } | one_thread high
for option in --elf=vdso.so --sysroot=root; do
	run csdecode --strict $option
	addresses >decoded
	same high/truth-10.txt decoded
	run csreport $option
	has out ' insertion_sort'
done

# JIT code.
mapping 7 400000 1000 //anon | one_thread "$fixtures/sort"
exits 1 csreport
has err 'JIT or anonymous code.*--raw-image'
exits 1 csdecode --format=summary --json
holds '.[0].missing | length == 1 and .[0].anonymous'
$a64-nm -S "$sort" | awk '$3 ~ /[tT]/ { print $1, $2, "jit_" $4 }' >root/tmp/perf-7.map
sed 's/ / jit_/' "$fixtures/sort/functions.txt" >jitted
cp "$sort" copy
functions_agree jitted --strict --raw-image copy@0x400000 --sysroot root

# Another build than the one recorded.
other=0123456789abcdef0123456789abcdef01234567
mapping 7 400000 1000 /bin/sort $other | one_thread "$fixtures/sort"
exits 1 csreport --elf "$sort"
has err "$(build_id "$sort").*$other.*--ignore-build-id"
cp "$sort" root/bin
for option in --elf="$sort" --sysroot=root; do
	functions_agree "$fixtures/sort/functions.txt" "$option" --ignore-build-id
	has err 'warning: .*build ID'
done
exits 1 csdecode --format=summary --json --sysroot root
holds ".[0].missing | length == 1 and (.[0] | .path == \"/bin/sort\" and .entered > 0 and
	.build_id == \"$other\" and (.sought | contains(\"root/bin/sort\")))"
exits 1 csdecode --format=summary --sysroot empty
has out "[0-9]+  /bin/sort, build ID $other"

# System-wide: all that is known comes from /proc, and an idle process lies at the same address.
threads=$fixtures/threads
two_cpus() {
	{ etm4 0 "$threads/etm_0.ini" && etm4 1 "$threads/etm_1.ini"; } | header aarch64 2
}
{
	two_cpus
	thread 1000 1000 first
	thread 1000 1001 first
	thread 1002 1002 second
	thread 1003 1003 idle
	mapping 1000 400000 1000 /bin/threads
	mapping 1002 400000 1000 /bin/threads
	mapping 1003 400000 1000 /bin/sort
	trace "$threads/trace.bin"
} >perf.data
cp "$threads/threads" root/bin
functions_agree "$threads/functions.txt" --strict --sysroot root --sort=symbol
run csreport --json --tid 1002 "$threads" --elf "$threads/threads"
counts_by .name >second
functions_agree second --pid 1002 --sysroot root
holds 'all(.[0].functions[]; .command == "second")'

# stamped ID TICKS: one branch at 0x400590 in thread 7, then a timestamp.
stamped() {
	frames "$1" 0 0 0 0 0 0 0 0 0 0 0 80 01 00 04 85 64 02 40 0 0 0 0 0 b0 7 0 0 0 f7 02 "$2" \
		04 04 04 04 04 04 04 04 04 04
}
# order_is IDS TICKS TICKS, with CPU 1's trace first in the buffer.
order_is() {
	{ stamped 12 "$2" && stamped 10 "$3"; } >stamps
	{ two_cpus && mapping 7 400000 1000 /bin/sort && trace stamps; } >perf.data
	run csdecode --json --format=ranges --sysroot root
	holds "map(select(.type == \"range\").id) == $1"
}
order_is '[18, 16]' 0 0
has err 'note: .*only zeros.*buffer order'
order_is '[16, 18]' 9 5
lacks err 'buffer order'

stamped 14 0 >stamps
{ two_cpus && trace stamps; } >perf.data
exits 1 csreport --sysroot root
has err 'all its trace has IDs that none of the recorded CPUs has'

# PTM and ETMv3, with the thread ID above the ASID (Linux: arch/arm/mm/context.c).
printf '%s\n' '.globl _start' '_start: mov r0, #2' '1: subs r0, #1' 'bne 1b' | $a32-as -o loop.o
$a32-ld -Ttext=0x10100 loop.o -o root/bin/loop
printf '%s\n' 10100 10104 10108 10104 10108 >looped
# older ETMIDR PACKET-BYTE...
older() {
	etmidr=$1
	shift
	frames 10 0 0 0 0 0 80 "$@" >packets
	{
		numbers 8 3030303030303030 0 4 c000 10 0 "$etmidr" | header armv7l 1
		mapping 7 10000 1000 /bin/loop
		mapping 8 10000 1000 /bin/other
		trace packets
	} >perf.data
	run csdecode --sysroot root --pid 7
	addresses >decoded
	same looped decoded
}
older 411cf312 08 00 01 01 00 29 2a 07 00 00 84 86
older 410cf250 08 2a 07 00 00 29 00 01 01 00 d0
