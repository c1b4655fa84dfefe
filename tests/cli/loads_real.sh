#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Real dumps decode with their ELF files and nothing else. TRACECS_FIB names the folder tests/fib
# of https://github.com/RICSecLab/coresight-decoder.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

fib=${TRACECS_FIB-}
[ -f "$fib/trace1/cstrace.bin" ] || skip "TRACECS_FIB does not name the folder of the fib dumps"

for n in 1 2 3 4; do
	dump=$fib/trace$n/cstrace.bin
	awk '{ for (i = 4; i < NF; i += 3) print $i, $(i + 1) }' "$fib/trace$n/decoderargs.txt" |
		sort >expected
	run csdecode --format=summary --json "$dump" --elf "$fib/fib" --elf "$fib/ld-2.31.so" \
		--elf "$fib/libc-2.31.so"
	holds '.[0].instructions == 77438'
	jq -r '.images[] | "\(.path | sub(".*/"; "")) \(.load_address)"' out | sort >actual
	same expected actual

	# Another release of the same libraries is the likeliest wrong file.
	for file in libc.so.6 ld-linux-aarch64.so.1; do
		exits 1 csdecode --format=summary "$dump" --elf "/usr/$a64/lib/$file"
		has err 'no load address was inferred'
	done
done
