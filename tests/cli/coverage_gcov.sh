#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Lines and functions, against gcov and llvm-cov.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# compare TARGET COMPILER OPTIMISATION SOURCE [ARGUMENT]...
compare() {
	mkdir -p "$work/$1-$2-${4##*/}"
	cd "$work/$1-$2-${4##*/}"
	source=$top_srcdir/tests/$4
	target=$1 compiler=$2 level=$3
	shift 4
	run "$top_srcdir/tests/coverage/compare-gcov" "$target" "$compiler" "$level" "$source" "$@"
	has out '^total same-count-line [0-9]{2}'
}

calculate() {
	compare "$@" programs/calculator.c 'x=3+4*5' 'sqrt(x*x)-1/0' 'prime 90' '(2'
	has out '^total same-missed-line [0-9]{2}'
}

# The source lines that have one kind of difference, each once, with names as X.
lines_with() {
	sed -n "s/^$1 [^:]*:\([0-9]*\) .*/\1p/p" out | sed -n -f - "$source" | tr -d '\t' |
		sed 's/^case .*:$/case X:/' | sort -u
}

agrees() {
	lacks out '^(falsely|unproven|(only-gcov|only-cscov|other-count)-function)'
	has out '^total same-count-function'
	lines_with only-gcov-line >text
	lacks text '[^:]$'
	lines_with only-cscov-line >text
	lacks text '[^{}]'
}

for compiler in gcc clang; do
	for program in programs/interpreter.c coverage/loops.c; do
		compare $a64 "$compiler" -O0 $program
		agrees
		lacks out '^other-count-line'
	done
	calculate $a64 "$compiler" -O0
	agrees
done

calculate $a64 gcc -O2
lacks out '^falsely'
equal 'if-converted' 'result = value / 2 + 7;' "$(lines_with unproven-never-ran)"

# A folded function gets only the calls that are its own.
only_own_calls() {
	lacks out '^falsely-covered'
	has cscov.txt '^function folded.c:busy_first 1$'
	has cscov.txt '^function folded.c:named_twice 1$'
}

for target in $a64 $a32; do
	compare "$target" gcc -O2 coverage/folded.c
	only_own_calls
	has cscov.txt '^function folded.c:idle_(static|public) 0$'
done
mkdir "$work/linker"
cd "$work/linker"
run "$top_srcdir/tests/coverage/compare-gcov" $a64 gcc -O1 \
	"$source -ffunction-sections -fuse-ld=gold -Wl,--icf=all"
only_own_calls
equal "addresses of a pair" 1 "$("$a64-nm" traced-O1 | awk '/_public$/ { print $1 }' | uniq | wc -l)"

# Merged tails, merged conditions and hoisted statements are held against the source.
for target in $a64 $a32; do
	compare "$target" gcc -O2 coverage/moved.c
	lacks out '^falsely'
	lines_with unproven-never-ran >text
	has text 'errors\+\+; /\* never'
	has text 'matches \+= 3; /\* never'
	between 'lines that ran and are unproven' 0 2 "$(grep -c '^unproven-ran' out)"
done

# A source that has changed since the build is not used, just as one that is missing.
mkdir edited
{
	printf '\n\n\n'
	cat "$source"
} >edited/moved.c
for folder in edited missing; do
	run cscov trace-O2 --elf traced-O2 --include '*' --format=lcov \
		--source-map "${source%/*}=$PWD/$folder"
	grep '^DA:' out >$folder.lines
done
has err 'without sources such as .*missing/moved.c'
same missing.lines edited.lines
