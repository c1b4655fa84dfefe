#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# An oops against what the kernel printed of it, a program's fault, and runs that have neither.
# shellcheck disable=SC2086 # Options are kept in plain words.
. "${top_srcdir:?}/tests/linux/helpers.sh"

code="--elf $vmlinux --elf $module --modules $boot/modules --elf $boot/init"

tr -d '\r' <"$boot/console.txt" | sed -n '/Internal error: Oops/,/end trace/p' >oops
for options in "$thread_ids" '--levels=kernel --return-stack'; do
	simulate oops $options
	run csreport sim/trace.bin $code --crash --json --no-inline
	holds '.[0] | .fault.oops and .fault.kind == "data-fault" and .bad_returns == []'
	equal 'the place' "$(sed -n 's|.* pc : \(.*\)/.*|\1|p' oops)" "$(jq -r .fault.symbol out)"
	# The kernel's own unwinder does not see the functions that left by a jump.
	sed -n '/Call trace:/,$s|^\[.*\]  \([a-z0-9_]*\)[a-z0-9.]*+0x.*|\1|p' oops >expected
	jq -r '.threads[0].frames[].name | sub("\\..*"; "")' out | grep -Fxf expected >got
	same expected got
	run csreport sim/trace.bin $code
	has err 'the trace ends in a crash'
done

simulate segfault $thread_ids
run csreport sim/trace.bin $code --crash --json
holds '.[0] | (.fault.symbol | test("^load_from_nowhere")) and (.fault.oops | not) and .bad_returns == []'

for workload in main generated tracer; do
	for options in "$thread_ids" '--levels=kernel --return-stack' "--stop=300000 $thread_ids"; do
		simulate $workload $options
		run csreport sim/trace.bin $code --crash --json
		holds '.[0] | .fault == null and .bad_returns == [] and .health.crashed == null'
	done
done
