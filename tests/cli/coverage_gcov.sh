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
