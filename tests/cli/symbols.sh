#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Code that is position-independent, stripped or C++ is placed and named.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# by_symbol PROGRAM: counts per function of the truth in trace/, by nm, as "COUNT ADDRESS".
by_symbol() {
	{
		$a64-nm --defined-only "$1" | awk '$2 ~ /^[tTwW]$/ { print $1, "a" }'
		sed 's/$/ b/' trace/truth-10.txt
	} | awk '{ sub(/^0+/, "", $1); printf "%16s %s\n", $1, $2 }' | sort |
		awk '$2 == "a" { start = $1; next } { print "0x" start }' | tally
}

# A PIE, loaded where QEMU likes. Its first segment is at 0, so the address is also the slide.
$a64-gcc -O1 -fpie -static-pie "$top_srcdir/tests/programs/interpreter.c" -o pie
"$TRACESIM" -o trace ./pie
entry=$($a64-readelf -h pie | awk '/Entry point/ { print $NF }')
base=$(printf '0x%x' $((0x$(head -n 1 trace/truth-10.txt) - entry)))
[ "$base" != 0x0 ] || fail "the PIE was not moved"
for place in "$base" "+$base"; do
	run csdecode --strict trace/trace.bin --elf "pie@$place"
	addresses >actual
	same trace/truth-10.txt actual
	has out ' ackermann\+0x4 '
	run csdecode --format=summary --json trace/trace.bin --elf "pie@$place"
	holds ".[0].images[0].load_address == \"$base\""
done

# Where the first segment is not at 0, the two differ.
read -r _ count _ <"$fixtures/sort/truth.txt"
$a64-objcopy --change-addresses -0x100000 "$fixtures/sort/sort" moved
for place in 0x400000 +0x100000; do
	run csreport --json --strict "$fixtures/sort/trace.bin" --elf "moved@$place"
	holds ".[0].instructions == $count"
	counts_by .name >actual
	same "$fixtures/sort/functions.txt" actual
done
exits 1 csreport "$fixtures/sort/trace.bin" --elf moved@+0x400000

# Stripped: every function that has an unwind entry keeps its count, and nothing is dropped.
$a64-gcc -O2 -static "$top_srcdir/tests/programs/words.c" -o words
$a64-strip words -o stripped
rm -r trace
"$TRACESIM" -o trace ./words
$a64-readelf --debug-dump=frames stripped | sed -n 's/.* FDE .*pc=0*\([0-9a-f]*\)\.\..*/0x\1/p' >fdes
with_fde() {
	awk 'NR == FNR { known[$1]; next } $2 in known' fdes -
}
run csreport --json trace/trace.bin --elf words
counts_by .address | with_fde >expected
[ "$(grep -c '' expected)" -gt 50 ] || fail "too few functions to compare"
run csreport --json trace/trace.bin --elf stripped
counts_by .address | with_fde >actual
same expected actual
holds ".[0].functions | (map(.self) | add) == $(grep -c '' trace/truth-10.txt)"
holds 'all(.[0].functions[] | select(.origin == "unwind"); .name == .address)'

cat >shapes.cc <<'END'
namespace shapes {
template <typename T> struct box {
	T side;
	T area() const { return side * side; }
};
}
int main() { return shapes::box<int>{ 3 }.area() - 9; }
END
$a64-g++ -O0 -static shapes.cc -o shapes
rm -r trace
"$TRACESIM" -o trace ./shapes
name='shapes::box<int>::area() const'
start=$($a64-nm -C shapes | grep -F "$name" | sed 's/^0*/0x/; s/ .*//')
run csreport --json trace/trace.bin --elf shapes
equal "count of $name" "$(by_symbol shapes | grep " $start\$")" \
	"$(jq -r --arg name "$name" '.functions[] | select(.name == $name) | "\(.self) \(.address)"' out)"
run csdecode trace/trace.bin --elf shapes
has out "bl $start <shapes::box<int>::area\(\) const>"
