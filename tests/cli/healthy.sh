#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# A hundred runs that unwind, switch tasks, take signals and lose trace show no crash and no bad return.
# shellcheck disable=SC2016,SC2086 # jq has variables of its own, and options are kept in plain words.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

export HOME="$work"
programs=$top_srcdir/tests/programs
runs=0

# healthy CSREPORT-ARGUMENT...
healthy() {
	run csreport "$@" --crash --json
	holds '.[0] | .fault == null and .bad_returns == []'
	run csreport "$@"
	lacks out 'ends in a crash'
}

for tools in $a64 $a32; do
	for program in calls.c jumps.c throws.cc coroutines.c 'coroutines.c -DJUMPS' 'coroutines.c -DUNWINDS' \
		system_calls.c interpreter.c 'workers.c -pthread' choices.c; do
		compiler=$tools-gcc
		[ "$program" != throws.cc ] || compiler=$tools-g++
		$compiler -O2 -static $programs/$program -o program
		$tools-strip program -o stripped
		for mode in --return-stack '--overflow=900 --sync-period=128' '--wrap=2048 --sync-period=256' \
			'--perf=per-cpu --cpus=2 --slice=700' '--perf=per-thread --cpus=2 --slice=300'; do
			rm -rf trace
			runs=$((runs + 1))
			run "$TRACESIM" -o trace --seed=$runs $mode ./program
			case $mode in
			--perf*) healthy trace/perf.data --sysroot trace/sysroot ;;
			*)
				healthy trace --elf program
				healthy trace/trace.bin --elf stripped
				;;
			esac
		done
	done
done
equal runs 100 $runs
healthy "$fixtures/firmware" --elf "$fixtures/firmware/firmware.elf"
