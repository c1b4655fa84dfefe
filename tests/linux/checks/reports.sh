#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The listing against the live text, coverage, and latency against QEMU's list.
# shellcheck disable=SC2086 # Options are kept in plain words.
. "${top_srcdir:?}/tests/linux/helpers.sh"

simulate main --levels=kernel --return-stack $thread_ids
set -- sim/trace.bin --elf "$vmlinux" --elf "$module" --modules "$boot/modules"

run csdecode "$@" --raw-image "$live_text"
grep '^0x' out | sort -u >live
run csdecode "$@"
grep '^0x' out | grep -Ev '  \[(suspect|or: |computed at boot)' | sort -u >certain
comm -12 certain live >common
same certain common
[ $(($(wc -l <certain) * 100)) -gt $(($(wc -l <live) * 98)) ] || fail "too few words are certain"

# Saved counts do not hold the patches, but show them.
run cscov "$@" --json --save counts
jq -ec '.lines, .functions, .branches, .instructions' out >settled
run cscov counts --elf "$vmlinux" --elf "$module" --json
jq -ec '.lines, .functions, .branches, .instructions' out >saved
same settled saved
has err 'incomplete'

# Of 6.12, the DWARF alone takes 280 MiB.
run "$top_builddir/bench/measure" report cscov counts --elf "$vmlinux" --elf "$module"
case $machine in 6.1-*) most=512 ;; *) most=640 ;; esac
between "MiB for the report" 1 $most "$(awk '{ print int($2) }' out)"

run csreport "$@"
has out '[0-9]+ suspect ranges, with 0\.[0-9]{2}% of the instructions'

# latency FUNCTION: how the report in latency differs from QEMU's lengths, as JSON in out.
latency() {
	linuxcalls "$boot" main "$1" >lengths
	jq --arg name "$1" --slurpfile calls lengths '($calls | map(.length)) as $qemu |
		.functions[] | select(.name == $name) | {
		in_module: ($calls | map(select(.in_module).length)),
		calls, left_out, more_calls: (.calls - ($qemu | length)),
		min: (.instructions.min - ($qemu | min)), max: (.instructions.max - ($qemu | max)),
		sum: (.instructions.mean * .calls - ($qemu | add) | round) }' latency >out
	holds '.[0] | .calls > 40 and .left_out <= 8'
}

run csreport "$@" --latency --json --raw-image "$live_text"
mv out latency
for function in do_el0_svc schedule; do
	latency $function
	holds '.[0] | .more_calls == 0 and .min == 0 and .max == 0 and .sum == 0'
done

# Without the live text, lengths are out by no more than the instructions missed and invented. A call
# that runs the module, which is not given, may be left out.
for stack in '' --return-stack; do
	simulate main $thread_ids $stack
	judge -k sim/trace.bin --elf "$vmlinux"
	slack=$(jq '.missed + .invented' out)
	run csreport sim/trace.bin --elf "$vmlinux" --latency --json
	mv out latency
	for function in do_el0_svc schedule; do
		latency $function
		holds ".[0] | .more_calls <= 0 and -.more_calls <= (.in_module | length) and
			([.min, .max | fabs] | max) <= $slack and
			(.sum | fabs) <= $slack - .more_calls * (.in_module | max // 0)"
		echo "figure: $machine, $function, ${stack:-no return stack}: $(jq -c . out)"
	done
done

# Without thread IDs, tasks are told apart by their returns. No call may be made of two tasks' halves.
linuxcalls "$boot" main schedule stacks | jq .length | sort >lengths
simulate main --levels=kernel
run csdecode "$@" --raw-image "$live_text" --format=calls --json --no-inline --function schedule
jq -rs 'map(select(.name == "schedule")) | map(select(.entry == "call").from) as $called |
	.[] | select(.exit == "return" and (.from | IN($called[]))).instructions' out | sort >measured
comm -12 lengths measured >common
same measured common
between "calls of schedule" $(($(lines lengths) * 3 / 4)) "$(lines lengths)" "$(lines measured)"
echo "figure: $machine, no thread IDs: $(lines measured) of $(lines lengths) calls of schedule measured"
