# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2034
# For the checks that tests/linux/run runs on each machine.
. "${top_srcdir:?run this through tests/linux/run}/tests/cli/helpers.sh"

machine=${machine:?} boot=${boot:?} kernel=${kernel:?}
PATH=$top_builddir/tests:$PATH
vmlinux=$kernel/vmlinux
module=$kernel/binfmt_misc.ko
live_text=$boot/text.bin@0x$(awk '$3 == "_stext" { print $1 }' "$boot/kallsyms")

# A kernel at EL2 has its thread IDs in the VMID.
case $machine in
*max+el2) thread_ids='--context-ids --vmids' ;;
*) thread_ids=--context-ids ;;
esac

# simulate WORKLOAD [OPTION]...: into the folder sim.
simulate() {
	workload=$1
	shift
	rm -rf sim
	run tracesim --linux="$boot" -o sim "$@" "$workload"
}

# judge JUDGE-OPTIONS CSDECODE-ARGUMENT...: leaves linuxjudge's counts in out, the ranges in ranges
# and csdecode's messages in said.
judge() {
	judge_options=$1
	shift
	run csdecode --format=ranges "$@"
	mv out ranges
	mv err said
	# shellcheck disable=SC2086
	linuxjudge $judge_options sim/truth-10.txt <ranges >out
}

right_or_marked() {
	holds '.[0] | .decoded > 0 and .wrong == 0'
}

accurate() {
	holds '.[0] | .wrong == 0 and .corrupt == 0 and .missed + .invented < 0.0025 * .ran and
		.marked < 0.01 * .ran'
}

exact() {
	holds '.[0] | .ran > 0 and .wrong + .corrupt + .missed + .invented + .marked == 0'
}

# figure WHAT: of the counts in out.
figure() {
	jq -r --arg what "$machine, $1" 'def share: . * 1e5 | round / 1e3;
		"figure: \($what): \(.ran) ran, \(.wrong) wrong, \((.missed + .invented) / .ran | share)% " +
		"missed or invented, \(.marked / .ran | share)% marked"' out
}
