# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# Writes the pipe form of perf.data around any trace. Numbers are hex, with or without 0x.
# Linux: tools/lib/perf/include/perf/event.h, tools/perf/util/synthetic-events.c.

# numbers SIZE NUMBER...
numbers() {
	# shellcheck disable=SC2059
	printf "$(echo "$@" | awk '
	function digit(at) { return at < 1 ? 0 : index("123456789abcdef", substr($i, at, 1)) }
	{
		for (i = 2; i <= NF; i++)
			for (n = 0; n < $1; n++)
				printf "\\%o", 16 * digit(length($i) - 2 * n - 1) + digit(length($i) - 2 * n)
	}')"
}

hex() {
	printf %x "$1"
}

text() {
	printf %s "$1"
	numbers $((8 - ${#1} % 8)) 0
}

# record TYPE MISC, with the body on standard input. The trailer is that of a record from /proc.
record() {
	cat >body
	[ "$1" -ge 64 ] || numbers 8 0 0 0 0 >>body
	numbers 4 "$(hex "$1")"
	numbers 2 "$2" "$(hex $(($(wc -c <body) + 8)))"
	cat body
}

# header MACHINE CPUS, with the CPUs' blocks on standard input.
header() {
	cat >blocks
	printf PERFILE2
	numbers 8 10
	{ numbers 8 8800000008 0 1 10087 0 && numbers 96 40000 && numbers 8 1; } | record 64 0
	{ numbers 8 4 && numbers 4 8 && text 6.12.0; } | record 80 0
	{ numbers 8 6 && numbers 4 8 && text "$1"; } | record 80 0
	{ numbers 8 3 1 && numbers 4 "$2" 8 0 0 && cat blocks; } | record 70 0
}

# etm4 CPU INI-FILE
etm4() {
	numbers 8 4040404040404040 "$1" 7
	for register in CONFIGR TRACEIDR IDR0 IDR1 IDR2 IDR8; do
		numbers 8 "$(sed -n "s/^TRC$register=//p" "$2")"
	done
	numbers 8 cc
}

# thread PID TID COMMAND, with the IDs in decimal.
thread() {
	{ numbers 4 "$(hex "$1")" "$(hex "$2")" && text "$3"; } | record 3 0
}

# mapping PID START LENGTH PATH [BUILD-ID [OFFSET]]
mapping() {
	{
		numbers 4 "$(hex "$1")" "$(hex "$1")"
		numbers 8 "$2" "$3" "${6-0}"
		numbers 4 14
		numbers 1 "$(printf %-40s "${5-}" | sed 's/ /0/g; s/../& /g')"
		numbers 4 5 2
		text "$4"
	} | record 10 4002
}

# kernel ADDRESS-OF-_stext
kernel() {
	{ numbers 8 ffffffff "$1" 100000 "$1" && text '[kernel.kallsyms]_stext'; } | record 1 1
}

# trace FILE: all of it in the buffer of CPU 0.
trace() {
	size=$(hex "$(wc -c <"$1")")
	numbers 8 0 "$size" 0 | record 11 0
	numbers 8 "$size" 0 0 ffffffff00000000 0 | record 71 0
	cat "$1"
	record 68 0 </dev/null
}

# frames ID BYTE...: the last frame is filled with zeros.
frames() {
	id=$1
	shift
	while [ $# -gt 0 ]; do
		frame=$(hex $((0x$id * 2 + 1))) low_bits=0
		for at in 1 2 3 4 5 6 7 8 9 10 11 12 13 14; do
			byte=$((0x${1-0}))
			[ $# = 0 ] || shift
			if [ $((at % 2)) = 0 ]; then
				low_bits=$((low_bits | (byte & 1) << at / 2)) byte=$((byte & 254))
			fi
			frame="$frame $(hex $byte)"
		done
		numbers 1 "$frame" "$(hex $low_bits)"
	done
}

# one_thread SNAPSHOT: its trace as that of process 7, whose maps are on standard input.
one_thread() {
	cat >maps
	{
		etm4 0 "$1/etm_0.ini" | header aarch64 1
		thread 7 7 program
		cat maps
		trace "$1/trace.bin"
	} >perf.data
}
