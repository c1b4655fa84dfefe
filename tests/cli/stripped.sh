#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Stripped code has the stacks that it has with symbols, in each instruction set.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

programs=$top_srcdir/tests/programs

# folded FILE: its stacks, with the names that the file "full" has for its addresses.
folded() {
	run csreport --format=folded --strict trace/trace.bin --elf "$1"
	"$tools-nm" full | awk "$awk_hex"'
		NR == FNR { name[sprintf("stripped+0x%x", hex($1) - hex($1) % 2)] = $3; next }
		{
			count = split($1, frames, ";")
			for (i = 1; i <= count; i++)
				printf "%s;", (frames[i] in name) ? name[frames[i]] : frames[i]
			print "", $NF
		}' - out | sort
}

# costs FILE [OPTION]...: of each of the program's own functions.
costs() {
	run csreport --call-graph --json --strict trace/trace.bin --elf "$@"
	jq -r '.functions[] | select(.address) | "\(.address) \(.calls) \(.total)"' out |
		awk 'NR == FNR { own[$1]; next } $1 in own' own - | sort
}

for target in "$a64 -fno-asynchronous-unwind-tables -fno-unwind-tables" "$a32 -mthumb" "$a32 -marm"; do
	# shellcheck disable=SC2086
	set -- $target
	tools=$1
	shift

	"$tools-gcc" "$@" -nostdlib -static "$programs/hidden.S" -o full
	"$tools-strip" full -o stripped
	run "$TRACESIM" -o trace ./full
	folded full >named
	has named '^_start;forwards;jumped_to;early; 4$'
	has named '^_start;late;last; 2$'
	folded stripped >guessed
	same named guessed
	late=$("$tools-nm" full | awk '$3 == "late" { print $1 }')
	run csreport --function "$(printf 0x%x $((0x$late & ~1)))" --json trace/trace.bin --elf stripped
	holds '.[0].instructions == 13'

	for program in "gcc calls.c" "g++ throws.cc"; do
		"$tools-${program% *}" "$@" -O2 -DROUNDS=30 -c "$programs/${program#* }" -o own.o
		"$tools-${program% *}" -static own.o -o full
		"$tools-strip" full -o stripped
		"$tools-nm" own.o >symbols
		"$tools-nm" full | awk "$awk_hex"'
			NR == FNR { if ($2 ~ /^[Tt]$/) own[$3]; next }
			$3 in own { printf "0x%x\n", hex($1) - hex($1) % 2 }' symbols - >own
		# Without IDs, a thread that preempts main() would end its stack, by the luck of the run.
		run "$TRACESIM" --context-ids -o trace ./full
		costs full >named
		costs stripped >guessed
		same named guessed
	done
done
