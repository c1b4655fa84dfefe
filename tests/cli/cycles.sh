#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Cycles as a cost, and the periods of interrupts, against the simulator's clock and real captures.
# shellcheck disable=SC2016,SC2086 # jq has variables of its own, and options are kept in plain words.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

export HOME="$work"
input='trace/perf.data --sysroot trace/sysroot'
threads=$fixtures/threads/threads

# costs KEY: the JSON report in out, as lines "NAME COST".
costs() {
	jq -r ".functions | group_by(.name)[] | \"\\(.[0].name) \\(map(.$1) | add)\"" out | grep -v ' 0$' | sort
}

# With a count at every branch, each function has the cycles that the simulator gave it.
run "$TRACESIM" -o trace --perf=per-cpu --cpus=2 --context-ids --timestamps --cycle-counts=1 --slice=0 \
	"$threads"
$a64-objdump -d --no-show-raw-insn "$threads" >code
awk 'FILENAME == "code" && /^0/ { name = substr($2, 2, length($2) - 3) }
	FILENAME == "code" && /^ / { sub(":", "", $1); within[$1] = name; is[$1] = $2 }
	FILENAME == "code" { next }
	goes_on[$4] { sum[within[$3]] += ($5 - time[$4]) / 40 }
	{ time[$4] = $5; goes_on[$4] = is[$3] != "svc" }
	END { for (name in sum) print name, sum[name] }' code trace/order.txt | sort >truth
run csreport $input --json
costs self_cycles >flat
# The instructions after a gap have no count, and those before it get the 12 cycles of the exception.
join -a 1 -a 2 -e 0 -o 0,1.2,2.2 truth flat | awk '{ error += $3 > $2 ? $3 - $2 : $2 - $3 } END { print error }' >error
between "cycles that are misplaced" 0 "$(jq '4 * .cycle_counts.uncounted + 12 * .health.gaps.filtered' out)" "$(cat error)"
holds '.[0] | .cycles == ([.functions[].self_cycles] | add) and
	.cycle_counts.instructions + .cycle_counts.uncounted == .instructions and
	.cycle_counts.uncounted < .instructions / 50'

# With the usual threshold, every report has the same cycles.
rm -r trace
run "$TRACESIM" -o trace --perf=per-cpu --cpus=2 --context-ids --timestamps --cycle-counts --pipe \
	--slice=700 "$threads"
run csreport $input
has out '^# [0-9]+ cycles: each count is shared evenly among the instructions since the last, [0-9]+ on average'
run csreport $input --json
total=$(jq .cycles out)
costs self_cycles >flat
mv out expected
for option in --engine=opencsd -j3; do
	run csreport $input --json $option
	same expected out
done
run "$top_builddir/tests/trickle" 2 flat trace/perf.data trace/sysroot
same expected out
for report in '--sort thread,symbol' '-g --no-inline' --format=annotate; do
	run csreport $input --json $report
	holds ".[0].cycles == $total"
	costs self_cycles >got
	comm -12 flat got >common
	same got common
done
holds '.[0].functions | all(.self_cycles == ([.listing[].cycles // 0] | add))'
run csreport $input --json -g
holds '.[0].functions | all(.total_cycles == .self_cycles + ([.callees[].total_cycles] | add // 0) or
	(.callers | any(.total == 0)))'
hottest=$(jq -r '.functions | map(select(.kind == "function" and .calls > 1)) | max_by(.total_cycles) |
	"\(.name) \(.total_cycles)"' out)
run csreport $input --json --function "${hottest% *}"
holds ".[0].cycles == ${hottest#* }"

run csreport $input --format=callgrind --no-inline -o profile
callgrind_annotate --threshold=100 --auto=no --show=Cy --show-percs=no profile | tr -d , >annotated
has annotated "^ *$total +PROGRAM TOTALS"
sed -n 's/^ *\([1-9][0-9]*\)  *[^ ]*:\([^ ]*\) \[.*/\2 \1/p' annotated | sort >got
same flat got
run csreport $input --format=html
sed -n '/ id="graph-data">$/,/^<\/script>$/p' out | sed '1d; $d' >page
mv page out
holds ".[0] | .cycles == $total and ([.frames[].self_cycles] | add) == $total and
	([.listings[].rows[].cycles // 0] | add) == $total"
if command -v go >/dev/null; then
	run csreport $input --format=pprof -o profile.pb
	go tool pprof -top -sample_index=cycles profile.pb >top 2>&1 || fail "pprof: $(cat top)"
	has top " of $total total"
fi

# A thread gets none of the cycles of the others.
run csreport $input --json --sort thread
own=$(jq '.functions[] | select(.tid == 1001).self_cycles' out)
run csreport $input --json --tid 1001
holds ".[0].cycles == $own"

# Each SysTick is timed at its entry, since the simulator counts cycles at every exception.
input="trace --elf $fixtures/firmware/firmware.elf"
rm -r trace
run "$TRACESIM" -o trace --bare-metal --cycle-counts=1 --timestamps "$fixtures/firmware/firmware.elf"
run csdecode $input --format=ranges --json
true_periods=$(jq -sc 'reduce .[] as $event ({now: 0, entries: []};
	if $event.type == "cycles" then .now += $event.cycles |
		if .entered then .entries += [.now] | .entered = false else . end
	elif $event.type == "exception" then .entered = $event.name == "SysTick" else . end) |
	.entries | [range(1; length) as $i | .[$i] - .[$i - 1]] | {calls: length, min: min, max: max}' out)
run csreport $input --latency --json
holds "$true_periods as \$true | .[0].functions[] | select(.name == \"[SysTick]\") |
	(.period_cycles | .calls == \$true.calls and .calls > 10 and .at_least.max == .at_most.max and
	 .at_least.min == \$true.min and .at_least.max == \$true.max and
	 .jitter.at_least == \$true.max - \$true.min and .jitter.at_most == .jitter.at_least) and
	(.period_ticks | .at_least.max <= \$true.max and .at_most.max >= \$true.max)"
run csreport $input --latency
has out '^# Periods .* Jitter'

# ETMv3 and PTM from a real board: no count is shared out twice, and few are left out.
[ -f "$snapshots/expected.json" ] || exit 0
run csdecode "$snapshots/TC2" --format=ranges --json
counted=$(jq -s 'reduce .[] as $event ({}; ($event.id | tostring) as $id |
	if $event.type == "gap" then .[$id] = false
	elif $event.type == "cycles" then .sum += if .[$id] then $event.cycles else 0 end | .[$id] = true
	else . end) | .sum' out)
run csreport "$snapshots/TC2" --json
holds ".[0].cycles | . <= $counted and . > 0.9 * $counted"
