#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Recursion and long chains of calls must not make a report grow faster than its trace, nor change
# its sums. Many sources in one buffer must give what they would apart.
. "${top_srcdir:?}/tests/cli/helpers.sh"

# The instructions of each function and all that it called, by a file of folded stacks.
totals_of_folded() {
	awk '{ n = split($1, names, ";"); delete seen
		for (i = 1; i <= n; i++) if (!seen[names[i]]++) total[names[i]] += $NF }
		END { for (name in total) print name, total[name] }' | grep -v '^\[' | sort
}

echo "recursion through inlined functions, in a trace that begins deep inside it"
"$a64-gcc" -static -O2 -g "$top_srcdir/tests/programs/bench_recursive.c" -o recursive
"$TRACESIM" -o tree --fast --max-instructions=400000 --wrap=30000 --sync-period=512 ./recursive 1 1000
for only in '' '--function product'; do
	# shellcheck disable=SC2086
	run csreport tree --elf recursive --format=folded $only
	totals_of_folded <out >expected
	# shellcheck disable=SC2086
	run csreport tree --elf recursive -g --json $only
	jq -r '.functions[] | "\(.name) \(.total)"' out | grep -v '^\[' | sort >totals
	same expected totals
	has totals '^random_below [1-9]'
done

echo "a stack of 3000 functions"
{
	echo 'volatile int sink; void f3000(void) { sink++; }'
	seq 2999 -1 1 | awk '{ printf "void f%d(void) { f%d(); }\n", $1, $1 + 1 }'
	echo 'int main(void) { f1(); return 0; }'
} >chain.c
"$a64-gcc" -static chain.c -o chain
"$TRACESIM" -o chain.trace ./chain
run csreport chain.trace --elf chain --format=folded
has out ';f1000;.*;\[deeper calls\];f3000 [0-9]+$'
equal 'the longest stack' 1026 "$(awk -F ';' 'NF > most { most = NF } END { print most }' out)"
equal instructions "$(lines chain.trace/truth-10.txt)" "$(awk '{ sum += $NF } END { print sum }' out)"
run csreport chain.trace --elf chain --format=pprof -o chain.pb.gz
between 'bytes of the profile' 3000000 5500000 "$(gzip -dc chain.pb.gz | wc -c)"

echo "64 sources in one buffer"
"$TRACESIM" -o long --fast --slice=0 --max-instructions=4000000 --sync-period=512 ./recursive 1 100000
for sources in 1 64; do
	"$top_builddir/bench/interleave" $sources <long/trace.bin >$sources.bin
	run csreport $sources.bin --elf recursive -j 1 --json
	jq -c '.functions' out >$sources.flat
done
# A cut at a sync can cost the few instructions before the next address.
between instructions 3999000 4000000 "$(jq .instructions out)"
run csreport 64.bin --elf recursive -j 64 --json
jq -c '.functions' out >apart.flat
same apart.flat 64.flat
run csdecode 64.bin --elf recursive --format=ranges -j 1
mv out together
run csdecode 64.bin --elf recursive --format=ranges -j 64
same together out
