#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The whole run, from the vmlinux on disk and no other option.
# shellcheck disable=SC2086 # Options are kept in plain words.
. "${top_srcdir:?}/tests/linux/helpers.sh"

for stack in '' --return-stack; do
	for ids in '' "$thread_ids"; do
		for levels in --levels=kernel ''; do
			simulate main $levels $ids $stack
			judge -k sim/trace.bin --elf "$vmlinux"
			accurate
			[ -n "$ids" ] || [ -z "$levels" ] || figure "${stack:-no return stack}"
		done
	done
	has said "inferred: .*vmlinux at 0x.*the kernel's patches"
	[ -z "$stack" ] || has said 'inferred: .*the return stack'

	# The same trace as a snapshot, by both engines, and on several threads.
	mv ranges raw
	judge -k sim --elf "$vmlinux" --engine=verify
	accurate
	judge -k sim/trace.bin --elf "$vmlinux" -j 4
	same raw ranges

	# With the module and the program, all that is missed is at sites that stay open.
	judge '' sim/trace.bin --elf "$vmlinux" --elf "$module" --modules "$boot/modules" --elf "$boot/init"
	holds '.[0] | .wrong == 0 and .corrupt == 0 and .missed + .invented < 0.0005 * .ran'
	figure "${stack:-no return stack}, with the module and the program"

	for unit in '' --ete; do
		simulate main --perf=per-cpu $thread_ids $stack $unit
		judge -k sim/perf.data --elf "$vmlinux"
		accurate
	done
done

# No function is reported, unless as suspect, that has no instruction in QEMU's list.
simulate main --levels=kernel --return-stack
run csreport sim/trace.bin --elf "$vmlinux" --json
jq -r '.functions[] | select(.self > (.suspect // 0)) | .symbol' out | sort -u >reported
judge '' sim/trace.bin --elf "$vmlinux" --elf "$module" --modules "$boot/modules" --raw-image "$live_text"
holds '.[0] | .wrong + .corrupt + .missed + .invented == 0'
run csreport sim/trace.bin --elf "$vmlinux" --elf "$module" --modules "$boot/modules" --raw-image "$live_text" --json
jq -r '.functions[].symbol' out | sort -u | comm -12 - reported >ran
same reported ran

case $machine in
*a53*) has ranges '^0xf[0-9a-f ]+x[0-9a-f ]+ tramp_vectors\+0x' ;;
esac
