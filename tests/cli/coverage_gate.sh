#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# cscov passes a gate, or speaks of a lower bound, only where the figure cannot be too high.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

export PERF_BUILDID_DIR="$work/no-cache"
unset DEBUGINFOD_URLS
recording=$fixtures/perf/perf.data sort=$fixtures/sort/sort threads=$fixtures/threads/threads

# uncertain CAUSE ARGUMENT...
uncertain() {
	cause=$1
	shift
	exits 4 cscov "$@" --json --fail-under instructions=1
	has err "warning: coverage may be too high or too low: .*$cause"
	has err 'instructions may be under 1%'
	lacks err 'lower bound'
	holds ".[0] | .lower_bound == false and (.uncertain | test(\"$cause\"))"
}

lower_bound() {
	run cscov "$@" --json --fail-under instructions=1
	holds '.[0] | .lower_bound and .uncertain == null and (.health.complete | not)'
}

# With one of its two programs missing, the percentage is higher than the true one.
exits 4 cscov "$recording" --elf "$threads" --elf "$sort" --fail-under 95
has out ' 93\.5% .* Total$'
run cscov "$recording" --elf "$threads" --elf "$sort" --fail-under 93
set -- "$recording" --elf "$threads"
exits 4 cscov "$@" --fail-under 95
has out ' 96\.3% .* Total \(uncertain\)$'
exits 3 cscov "$@" --fail-under 95 --strict
uncertain 'sort ran but was not found' "$@"
uncertain 'sort ran but was not found' "$@" --object '*s*'
lower_bound "$@" --object threads
for format in summary annotate cobertura lcov; do
	run cscov "$@" --format=$format
	has out 'uncertain'
	lacks out 'lower.bound'
done
run cscov "$@" --format=html -o pages
has pages/index.html 'uncertain'
lacks pages/index.html 'lower bound'

# Saving hides nothing, whether the binary is missing then or later.
run cscov "$@" --save half.counts
uncertain 'missing when half.counts was saved' half.counts --elf "$threads" --elf "$sort"
lower_bound half.counts --elf "$threads" --object threads
run cscov "$@" --elf "$sort" --save whole.counts
mkdir moved
cp "$sort" moved/gone
run cscov "$fixtures/sort/trace.bin" --elf moved/gone --save gone.counts
rm moved/gone
uncertain 'ran but was not found' gone.counts whole.counts --elf "$threads"

# The C library is in scope only by name. Another library may have line tables.
echo 'int twice(int x) { return 2 * x; }' >twice.c
echo 'int twice(int); int main(void) { return twice(0); }' >main.c
$a64-gcc -g -shared -fPIC twice.c -o libtwice.so
$a64-gcc -g main.c -L. -ltwice -Wl,-rpath,"$work" -o program
run "$TRACESIM" --perf=per-thread --sysroot=/usr/$a64 -o dynamic ./program
mv libtwice.so moved
lower_bound dynamic/perf.data --elf program --elf moved/libtwice.so
uncertain 'libtwice.so ran but' dynamic/perf.data --elf program
uncertain 'libc.so.6 ran but' dynamic/perf.data --elf program --elf moved/libtwice.so --object 'lib*'

# A dump does not say whose code is missing.
printf '\0\0\0\0\0\0\0\0\0\0\0\200\001\0\004\202\0\010\0\0\061\367\367' >two-branches.bin
# tiny NAME CODE
tiny() {
	echo "$2" | $a64-as -o tiny.o
	$a64-ld -N -Ttext=0x1000 -e 0x1000 tiny.o -o "$1" 2>/dev/null
}
set -- two-branches.bin --core cortex-a53 --framing=none
tiny leaves 'b . + 0x10000'
uncertain 'no file was given for' "$@" --elf leaves
lower_bound "$@" --elf leaves --object leaves

# Code that cannot be what ran, also after saving.
tiny ends 'b 1f; 1: mov x0, x1; mov x1, x2'
uncertain 'contradicts the code of ends' "$@" --elf ends --object ends --save ends.counts
uncertain 'contradicts the code of ends' ends.counts --elf ends --object ends
sed 's/\xf7$/\xf6/' two-branches.bin >not-taken.bin
tiny jumps 'b 1f; 1: b 1b; nop'
uncertain 'contradicts the code of jumps' not-taken.bin --core cortex-a53 --framing=none --elf jumps

# A packet that no trace unit makes.
printf '\0\1\2\3\4\5\6\7\10\11\12\13\14' | cat two-branches.bin - >corrupt.bin
uncertain 'corrupt' corrupt.bin --core cortex-a53 --framing=none --elf jumps

# A kernel's patch site that stays open is no contradiction: what depends on it is left out.
for kernel in 'live -DLIVE' vmlinux; do
	# shellcheck disable=SC2086
	$a64-gcc -nostdlib -static -e _text -Wl,-Ttext=0x40080000,--section-start=.head.text=0x40070000 \
		-Wl,--build-id=none,-z,max-page-size=4096 "$top_srcdir/tests/images/patched.S" -o $kernel
done
run "$TRACESIM" --bare-metal --return-stack --max-instructions=400 -o short live
lower_bound short/trace.bin --elf vmlinux --save kernel.counts
holds '.[0].health.suspect > 0'
lower_bound kernel.counts --elf vmlinux

# What vouches for a file.
run cscov "$fixtures/sort/trace.bin" --elf "$sort" --fail-under 50
has out '^Unverified: sort \(only the trace vouches'
has err 'note: only the trace vouches for sort'
run cscov "$fixtures/sort/trace.bin" --elf "$sort" --json
holds '.[0].scope.objects | map(.unverified) == [true]'
$a64-objcopy -R .note.gnu.build-id "$sort" moved/sort 2>/dev/null
run cscov "$recording" --elf "$threads" --elf moved/sort --ignore-build-id --json
holds '.[0].scope.objects | map([.name, .unverified]) == [["sort", true], ["threads", null]]'
for input in "$fixtures/sort" "$recording" whole.counts; do
	run cscov "$input" --elf "$sort" --symdir "$fixtures/threads"
	lacks out Unverified
	lacks err vouches
done
