#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# pprof, AutoFDO and BOLT, where they are installed, read our files and find the program's counts.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# Under a name with a version, perf2bolt acts as llvm-bolt.
for bolt in /usr/lib/llvm-*/bin; do
	[ ! -x "$bolt/perf2bolt" ] || PATH=$PATH:$bolt
done
installed() {
	command -v "$1" >/dev/null
}
installed go || installed create_gcov || installed perf2bolt ||
	skip "install golang-go, autofdo or bolt-19"

"$a64-gcc" -O2 -gdwarf-4 -static -Wl,-q "$top_srcdir/tests/programs/choices.c" -o choices
"$TRACESIM" -o trace ./choices
set -- trace --elf choices

if installed go; then
	run csreport "$@" --format=pprof -o trace.pb.gz
	run csreport "$@" --call-graph --json
	jq -r '.functions[] | select(.total > 0) | "\(.name) \(.self) \(.total)"' out | sort >expected
	run go tool pprof -top -nodefraction=0 -nodecount=1000 trace.pb.gz
	has out '^Decode: complete'
	has out ' scramble \(inline\)$'
	awk '$2 ~ /%$/ && $1 != "flat" { print $6, $1, $4 }' out | sort >listed
	same expected listed
	run go tool pprof -list=count_bits trace.pb.gz
	has out '^ +[0-9]+ +[0-9]+ +56:\s+if \(value & 1\)'
fi

if installed create_gcov; then
	run csreport "$@" --format=autofdo -o autofdo.txt
	run create_llvm_prof --binary=choices --profiler=text --profile=autofdo.txt --format=text --out=llvm.txt
	has llvm.txt '^pick:[0-9]+:300$'
	has llvm.txt ' count_bits:200 halve:100( |$)'
	run create_gcov --binary=choices --profiler=text --profile=autofdo.txt --gcov=choices.afdo
	run dump_gcov choices.afdo
	has out '^pick total:[0-9]+ head:300$'
fi

if installed perf2bolt; then
	run csreport "$@" --format=annotate --function count_bits --json
	jq -r '.functions[0].listing[] | select(.taken + .not_taken > 0) | "\(.taken) \(.not_taken)"' out >expected
	run csreport "$@" --format=bolt -o bolt.txt
	run perf2bolt choices --pa -p bolt.txt -o choices.fdata
	run llvm-bolt choices -o faster --data choices.fdata --infer-fall-throughs --print-cfg \
		--print-only='count_bits.*'
	has out 'Exec Count  : 200$'
	sed -n 's/^ *Successors: .*count: \([0-9]*\)), .*count: \([0-9]*\))$/\1 \2/p' out >listed
	same expected listed
fi
