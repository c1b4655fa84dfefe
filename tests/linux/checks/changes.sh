#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Code that changes during the trace, and a tracer that is on.
# shellcheck disable=SC2086 # Options are kept in plain words.
. "${top_srcdir:?}/tests/linux/helpers.sh"

for stack in '' --return-stack; do
	for workload in key-change tracer-start tracer; do
		simulate $workload --levels=kernel $stack
		judge '' sim/trace.bin --elf "$vmlinux" --elf "$module" --modules "$boot/modules"
		right_or_marked
		# With the return stack, a site that gives the same atoms either way leaves much open.
		[ -n "$stack" ] || holds '.[0] | .missed + .invented < 0.001 * .ran'
		[ $workload != key-change ] || holds '.[0] | .marked < 0.18 * .ran'
		figure "$workload, ${stack:-no return stack}"
	done
	accurate
done
