#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# --from, --to and --last give exactly a slice of what QEMU ran; -j and progress change nothing.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

export HOME="$work"

# slice FROM TO: of the addresses in the file whole.
slice() {
	sed -n "$(($1 + 1)),$2p" whole >wanted
}

listed() {
	addresses >got
	same wanted got
}

# A64 with exceptions, and Thumb with instructions of both sizes.
for fixture in kernel firmware; do
	run csdecode "$fixtures/$fixture"
	addresses >whole
	total=$(grep -c '' whole)
	equal "$fixture" "$(cat "$fixtures/$fixture/truth.txt")" "0x10 $total $(digest <whole)"
	for from in 0 1 2 3 101 102 103 9001; do
		to=$((from + 1 + from % 7))
		slice "$from" "$to"
		run csdecode "$fixtures/$fixture" --from "${from}i" --to "${to}i"
		listed
	done
	slice $((total - 500)) "$total"
	run csdecode "$fixtures/$fixture" --last 500i
	listed
	run csdecode "$fixtures/$fixture" --last 500 --engine=verify
	listed
	run csdecode "$fixtures/$fixture" --from $((total - 500))i --to 999999999i
	listed
	slice 1200 1234
	run csdecode "$fixtures/$fixture" --last 34i --to 1234i
	listed
	run csdecode "$fixtures/$fixture" --from 1200i --to 1234i --format=ranges --json
	holds "map(select(.type == \"range\")) | (map(.count) | add) == 34 and .[0].start == \"0x$(head -n 1 wanted)\""
done

# A range that is cut short does not end in its branch.
run csdecode "$fixtures/sort" --to 2i --format=ranges --json
holds 'map(select(.type == "range") | [.count, .branch, .taken]) == [[2, "none", false]]'

# Parts add up to the whole, function by function.
sort="$fixtures/sort/trace.bin --elf $fixtures/sort/sort"
# shellcheck disable=SC2086
{
	run csreport $sort --to 50001i --save first.counts
	has out '^# 50001 instructions'
	run csreport $sort --from 50001i --save second.counts
	run csreport first.counts second.counts --json
	counts_by .name >got
	same "$fixtures/sort/functions.txt" got
	run csreport $sort --call-graph --from 1000i --to 3000i --json
	holds '.[0].instructions == 2000'
	run csdecode $sort --to 100i --format=summary --json
	holds '.[0] | .instructions == 100 and .bytes.unread > 0 and .bytes.total == (.bytes | del(.total) | add)'

	run csdecode $sort --from 5000i --to 5300i --format=ranges --json
	first=$(jq -s '.[0].offset' out) final=$(jq -s '.[-1].offset' out)
	run csdecode $sort --from 5000i --to 5300i --format=packets --json
	holds ".[0].offset == $first and .[-1].offset == $final and length > 10"
}

# Two processes on two CPUs: order.txt has the thread, address and time of every instruction.
"$TRACESIM" -o trace --perf=per-cpu --virtual-time --cpus=2 --slice=1500 --sync-period=256 \
	"$fixtures/threads/threads" --and "$fixtures/sort/sort"
recording="trace/perf.data --sysroot trace/sysroot"
# shellcheck disable=SC2086
{
	cp trace/thread-1001.txt whole
	slice 777 4321
	run csdecode $recording --tid 1001 --from 777i --to 4321i
	listed

	run csdecode $recording
	addresses >whole
	run csdecode $recording --format=ranges --json
	sed -n 's/.*"ns":\([0-9]*\).*/\1/p' out | sort -n >stamps
	origin=$(head -n 1 stamps) end=$(tail -n 1 stamps)
	: >pieces
	for bounds in '--to 0.4ms' '--from 400us --to 900000ns' '--from 0.0009s'; do
		run csdecode $recording $bounds
		addresses >>pieces
	done
	same whole pieces

	# Timestamps come every 2000 cycles of 40 ns at the latest, after the code that they time.
	ran_before() {
		awk -v time=$((origin + $1)) '$5 < time { count++ } END { print count }' trace/order.txt
	}
	run csreport $recording --to 900us --json
	holds ".[0].instructions | . >= $(ran_before 810000) and . <= $(ran_before 990000)"
	run csreport $recording --last 300us
	mv out wanted
	run csreport $recording --from $((end - origin - 300000))ns
	same wanted out

	exits 1 csdecode $recording --from 1s
	has err 'the whole lasts [0-9.]+ms'

	# The end, and a late time, are reached without decoding what comes before.
	for count in 1 777 20000; do
		tail -n $count whole >wanted
		run csdecode $recording --last $count
		listed
	done
	for bounds in '--last 777' "--from $((end - origin - 100000))ns"; do
		run csdecode $recording $bounds --format=summary --json
		holds '.[0].bytes | .unread > .decoded and .total == (del(.total) | add)'
	done

	for report in 'csreport --sort=cpu,thread,symbol' 'csreport --pid 1000' 'csdecode --format=summary' \
		csdecode 'csreport --call-graph'; do
		run $report $recording -j 1
		mv out wanted
		for threads in 0 2 7; do
			run $report $recording -j $threads
			same wanted out
		done
	done
}

# Health is that of the part.
"$TRACESIM" -o lossy --overflow=30000 "$fixtures/sort/sort"
loss=$(awk '$2 == "overflow" { print $1; exit }' lossy/events-10.txt)
run csreport lossy --strict --to "${loss}i"
lacks err 'lost'
run csreport lossy --strict --from $((loss + 1))i --to $((loss + 100))i
exits 3 csreport lossy --strict --from $((loss - 100))i --to $((loss + 100))i
has out 'INCOMPLETE; gaps:.* 1 lost'
has err 'warning: 1 gap where trace was lost'

# Instructions are never passed off as time.
exits 1 csdecode "$fixtures/sort" --from 1ms
has err 'has no timestamps.*12000i'
exits 1 csreport "$fixtures/threads" --last 1us
has err 'give --clock-hz'
run csreport "$fixtures/threads" --last 1us --clock-hz 1000000000
exits 1 csdecode "$fixtures/sort" --from 102906i
has err 'the whole has 102906 instructions'
for wrong in '--from 5' '--to 1.5i' '--to 0i' '--last 0' '--from 5i --to 5i' '--from 1i --last 1i' \
	'--last 1i --to 1ms' '-j many' '-j 100000'; do
	# shellcheck disable=SC2086
	exits 2 csdecode "$fixtures/sort" $wrong
done

if [ -c /dev/full ]; then
	exits 1 csdecode "$fixtures/sort" -o /dev/full
	has err '^csdecode: /dev/full: cannot write: No space'
fi

for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30; do
	cat "$fixtures/sort/trace.bin"
done >long.bin

# Long enough for threads to decode ahead, and from a pipe.
for report in 'csdecode --format=ranges --json' 'csreport --format=callgrind'; do
	for threads in 1 4; do
		run sh -c "cat long.bin | $report - --elf '$fixtures/sort/sort' -j $threads | cksum"
		mv out "sum-$threads"
	done
	lacks sum-1 ' 0$'
	same sum-1 sum-4
done

# Only the start of this names its thread, so a thread that begins later must not be believed.
"$TRACESIM" -o named --context-ids "$fixtures/sort/sort"
cat named/trace.bin long.bin >named.bin
run csreport named.bin --elf "$fixtures/sort/sort" --core cortex-a53 --reg TRCCONFIGR=0x41 \
	--sort=thread --json -j 3 --engine=opencsd
holds '.[0].functions | map([.tid, .self]) == [[1000, 31 * 102906]]'
run csreport named.bin --elf "$fixtures/sort/sort" --core cortex-a53 --reg TRCCONFIGR=0x41 \
	--sort=thread --json --last 1000
holds '.[0].functions | map([.tid, .self]) == [[1000, 1000]]'

# Progress is for terminals, and leaves the line empty.
long="long.bin --elf '$fixtures/sort/sort' --core cortex-a53"
run sh -c "csreport $long"
lacks err 'decoding:'
if script -qec true /dev/null </dev/null >/dev/null 2>&1; then
	on_terminal() {
		run env TERM=xterm script -qec "$1" /dev/null </dev/null
		tr '\r' '\n' <out >screen
	}
	on_terminal "csreport $long -o report -j 1"
	has screen '^decoding: [1-9][0-9]% of 0\.[0-9] MB'
	has screen '^ +$'
	on_terminal "csreport $long -o report -q"
	lacks screen 'decoding:'
	on_terminal "csdecode $long --format=ranges | wc -l"
	lacks screen 'decoding:'
fi
