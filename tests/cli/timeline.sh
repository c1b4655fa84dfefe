#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Call traces and timelines: they nest, add up to the call graph, and lie where the code ran.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

# Pairs the events in out as a viewer does, into slices.json; any that does not nest is an error.
pair() {
	jq '(.traceEvents | map(select(.name == "thread_name") | {"\(.tid)": .args.name}) | add) as $names |
	[.traceEvents | map(select(.ph != "M")) | group_by(.tid)[] |
	 foreach (.[], null) as $event ({open: [], at: 0};
		if $event == null then (if .open == [] then .slice = null else error("left open") end)
		elif $event.ts < .at then error("back in time: \($event)")
		elif $event.ph == "B" then {open: (.open + [$event]), at: $event.ts}
		elif $event.ph == "i" then {open, at: $event.ts, slice: ($event + {start: $event.ts})}
		elif .open[-1].name != $event.name or .open[-1].ts == $event.ts then error("\($event)")
		else {open: .open[:-1], at: $event.ts, slice: ($event + {start: .open[-1].ts})} end;
		select(.slice) | (.open | map(.name)) as $callers | .slice | {name, cat, tid, start,
			end: .ts, track: $names["\(.tid)"], callers: $callers} + .args)]' \
		out >slices.json || fail "the slices do not nest"
	cp slices.json out
}

# Lines of "NAME TOTAL CALLS" from slices. Recursion counts once, but an interrupt starts afresh.
# shellcheck disable=SC2016
sums='def outermost: .name as $name | .callers |
	(map(test("^\\[(IRQ|SysTick|PendSV|signal)")) | rindex(true) // -1) as $root |
	($name | test("^\\[(IRQ|SysTick|PendSV|signal)")) or (.[$root + 1:] | index($name) == null);
	group_by(.name)[] | [.[0].name, (map(select(outermost).instructions) | add)] |
	select(.[1] > 0) | "\(.[0]) \(.[1])"'

# add_up [OPTION]... INPUT
add_up() {
	run csreport --call-graph --json "$@"
	jq -r '.functions | group_by(.name)[] | select(any(.total > 0)) |
		"\(.[0].name) \(map(.total) | add)"' out >totals
	jq -r '.functions | map(select(.calls > 0)) | group_by(.name)[] |
		"\(.[0].name) \(map(.calls) | add)"' out >counts
	run csdecode --format=calls --json "$@"
	jq -rs 'map(select(.type == "call" and (.entry == "call" or .entry == "tail-call"))) |
		group_by(.name)[] | "\(.[0].name) \(length)"' out >listed
	same counts listed
	jq -cs 'map(select(.type == "return") | [.name, .instructions]) | sort[]' out >returns
	run csreport --format=timeline "$@"
	cp out timeline.json
	pair
	jq -r "map(select(.cat != \"thread\")) | $sums" slices.json >drawn
	same totals drawn
	jq -c 'map(select(.cat != "thread") | [.name, .instructions]) | sort[]' slices.json >drawn
	same returns drawn
}

set -- "$fixtures/firmware" --elf "$fixtures/firmware/firmware.elf"
add_up "$@"
has err 'axis is instructions'
has timeline.json 'process_name.*not time'
holds '.[0] | all(.[] | select(.instructions > 0); .start == .from and .end == .to)'
exits 2 csreport --format=timeline --min-duration 1us "$@"
has err 'no timestamps'
add_up --from 776i --to 3000i "$@"
add_up --function run_command "$@"
lacks timeline.json 'control_loop|systick_handler'

run csdecode --format=calls --from 78i --to 147i "$@"
sed 's/^ *//' out | tail -n +3 | tr -s ' ' >listed
cat >expected <<'END'
78 - reset_handler { (entry not traced)
78 - control_loop { (entry not traced)
78 - run_command { (entry not traced)
82 - [SVCall] {
82 5 - svc_handler
87 5 - } [SVCall]
89 11 - } run_command
95 52 - crc16
147 69 - } control_loop (exit not traced)
147 69 - } reset_handler (exit not traced)
END
same expected listed
has out '-        \[SVCall\] \{$'
has out '-          svc_handler$'
exits 1 csdecode --format=calls --function no_such_function "$@"
has err no_such_function

# Tail calls, longjmp, signals, PLT stubs, threads and inlined functions.
$a32-gcc -O2 -g -static "$top_srcdir/tests/programs/calls.c" -o calls
run "$TRACESIM" --perf=per-cpu --cpus=2 --slice=700 -o trace ./calls
set -- trace/perf.data --sysroot trace/sysroot
for function in part_tail_calls part_longjmp part_signals outer; do
	add_up --function $function "$@"
done
holds '.[0] | any(.name == "inner" and .cat == "inlined" and .callers == ["outer"])'
run csreport --latency --json --function outer "$@"
has err inlined
holds '.[0].functions | map(.name) == ["leaf"]'
run csdecode --format=calls --function part_inlining "$@"
has out '  outer \{  \(inlined\)$'
run csdecode --format=calls --function part_inlining --no-inline "$@"
has out ' leaf'
lacks out 'inlined'
run csdecode --format=calls --function part_longjmp "$@"
has out '\} nest  \(unwound\)$'

cat >deep.c <<'END'
static int down(int n) { return n ? down(n - 1) + 1 : 0; }
int main(void) { return down(60) - 60; }
END
$a64-gcc -O0 -static deep.c -o deep
run "$TRACESIM" -o deep.trace ./deep
run csdecode --format=calls --function down deep.trace --elf deep
has out '- {82}<60> down$'

run "$TRACESIM" --overflow=20000 -o lossy "$fixtures/sort/sort"
run csdecode --format=calls lossy --elf "$fixtures/sort/sort"
has out '^-- gap: lost'
run csreport --format=timeline --min-duration 1000i lossy --elf "$fixtures/sort/sort"
has out 'process_name.*nothing under 1000i; INCOMPLETE'
holds '.[0].otherData | .health.complete == false and .left_out > 1000'
pair
holds '.[0] | all(.instructions >= 1000) and any(.partial)'

# With time, on two CPUs. A timestamp comes at least every 2000 cycles of 40 ns.
rm -rf trace
run "$TRACESIM" --perf=per-cpu --virtual-time --cpus=2 --slice=1500 -o trace "$fixtures/threads/threads"
add_up "$@"
has timeline.json 'process_name.*interpolated'
origin=$(jq .otherData.origin_ns timeline.json)
run csdecode --format=ranges --json "$@"
jq -r 'select(.type == "range") | "\(.tid) \(.count)"' out >ranges
jq -r '.[] | select(.instructions > 0) | [.from, .to, .start, .end, .track, .cat] | @tsv' \
	slices.json >placed
awk -F '[ \t]' -v origin="$origin" '
	function off(drawn, at) {
		error = drawn - (time[at] - origin) / 1000
		error = error < 0 ? -error : error
		sum += error
		count++
		return error > 20
	}
	FILENAME == "trace/order.txt" { ns[$2, ++ran[$2]] = $5; on[$2, ran[$2]] = $4 }
	FILENAME == "ranges" {
		for (i = 0; i < $2; i++) {
			time[all + 0] = ns[$1, ++seen[$1]]
			cpu[all++] = on[$1, seen[$1]]
		}
	}
	FILENAME == "placed" && (off($3, $1) || off($4, $2 - 1) ||
				 $5 == "CPU" && (cpu[$1] != $6 || cpu[$2 - 1] != $6)) { print }
	END { if (count < 2000 || sum / count > 3) print "mean error", sum / count, "of", count }
' trace/order.txt ranges placed >misplaced
[ ! -s misplaced ] || fail "slices are not where the code ran: $(head -n 5 misplaced)"
awk '{ print "CPU " $4 " threads " $2 }' trace/order.txt | tally >expected
jq -r 'map(select(.cat == "thread")) | group_by([.track, .name])[] |
	"\(map(.instructions) | add) \(.[0].track) \(.[0].name)"' slices.json | sort -k1,1nr -k2 >drawn
same expected drawn

jq -c 'map(select((.end - .start) * 1000 | round >= 30000) | [.name, .from]) | sort[]' slices.json >expected
run csreport --format=timeline --min-duration 30us "$@"
pair
jq -c 'map([.name, .from]) | sort[]' slices.json >drawn
same expected drawn
run csreport --format=timeline --min-duration 9s "$@"
has err 'timeline is empty'
