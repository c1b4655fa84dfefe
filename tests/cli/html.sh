#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The data in the HTML report, against QEMU's addresses and the other reports.
# shellcheck source=tests/cli/html_helpers.sh
. "${top_srcdir:?}/tests/cli/html_helpers.sh"

# part NAME: leaves that part of the page's data in out.
part() {
	sed -n "/^<script type=\"application\/json\" id=\"$1-data\">\$/,/^<\/script>\$/p" page |
		sed '1d; $d' >out
}

# The timeline, with a name for each label.
named_timeline() {
	part graph
	mv out graph
	part timeline
	jq --slurpfile graph graph '.labels |= map(.name // $graph[0].frames[.frame - 1].name)' out >named
	mv named out
}

trace_hostile_program
report --format=html -o page
lacks page '<img|<b id|(src|href)="[^#]|url\(|@import|https?:'
equal "scripts that end" 4 "$(grep -c '</script>' page)"

report --call-graph --json
jq -c '.functions[] | [.name, .self, .total, .calls]' out | sort >expected
part graph
jq -c '.frames[] | [.name, .self, .total, .calls]' out | sort >found
same expected found
equal "the hostile name" "$hostile" "$(jq -r '.frames[].name | select(test("img"))' out)"
equal "the flame graph's width" "$(cat trace/thread-*.txt | wc -l)" "$(jq '[.costs[][2]] | add' out)"
for tid in 1000 1001 1002; do
	equal "thread $tid" "$(wc -l <trace/thread-$tid.txt)" "$(jq "[(.threads[] |
		select(.tid == $tid).number) as \$n | .costs[] | select(.[1] == \$n)[2]] | add" out)"
done

# shellcheck disable=SC2016
jq -r '. as $graph | def path: $graph.nodes[. - 1] |
	(if .[0] > 0 then .[0] | path else "calls" end) + ";" + $graph.frames[.[1] - 1].name;
	.costs | group_by(.[0])[] | [(.[0][0] | path), (map(.[2]) | add)] |
	select(.[1] > 0 and (.[0] | test("img") | not)) | "\(.[0]) \(.[1])"' out | sort >found
jq -r '.listings[].rows[] | select(.count > 0) | "\(.count) \(.address[2:])"' out |
	sort -k1,1nr -k2 >listed
# shellcheck disable=SC2016
holds '.[0] | .frames as $frames |
	any(.listings[]; $frames[.frame - 1].name == "fibonacci" and any(.source[]; .[2] | test("planted")))'
report --format=folded
grep -v img out | sort >expected
same expected found
cat trace/thread-*.txt | tally | awk 'NR == FNR { listed[$2]; next } $2 in listed' listed - >ran
same ran listed

named_timeline
holds '.[0] | .timed and ([.tracks[] | select(.is_cpu).cpu] | sort) == [0, 1] and
	([.tracks[].tid // empty] | sort) == [1000, 1000, 1001, 1002] and
	[.tracks[].task // empty] == ["main", "coroutine"]'
# shellcheck disable=SC2016
equal "slices of fibonacci" \
	"$(awk '$2 == "fibonacci" { n += $3 } END { print n }' trace/output.txt)" \
	"$(jq '(.labels | index("fibonacci")) as $n |
		[.tracks[] | select(.tid).slices[] | select(.[3] == $n)] | length' out)"

report --format=html --function part_inlining --no-inline --min-duration 100i -o page
part graph
holds '.[0] | [.frames[].name] == ["part_inlining", "leaf"] and
	([.listings[].rows[].count] | add) == .instructions'
named_timeline
holds '.[0] | .labels - ["leaf"] == ["part_inlining"] and .left_out > 0'

exits 1 csreport trace/perf.data --sysroot trace/sysroot --format=html --function absent
[ ! -s out ] || fail "half a page was written"

# More stacks than a page holds, in a trace that has no times and ends in code that was not given.
cat >deep.s <<'END'
	.global _start
_start:	ldr x1, =101000
	.type descend, %function
descend: subs x1, x1, 1
	b.eq 1f
	bl descend
1:	bl leave
	.size descend, . - descend
	.section .far, "ax"
leave:	mov x0, 0
	mov x8, 93
	svc 0
END
"$a64-gcc" -nostdlib -static deep.s -o deep
run "$TRACESIM" --slice=0 -o snapshot ./deep
"$a64-objcopy" -R .far deep
run csreport snapshot/trace.bin --elf deep --format=html --min-duration 300000i -o page
part summary
holds '.[0].health | .complete == false and .gaps["missing-code"] > 0'
part timeline
holds '.[0] | .timed == false and .left_out > 0'
part graph
equal "the pruned flame graph" "$(($(cat snapshot/truth-*.txt | wc -l) - 3)) true 1" \
	"$(jq -r '"\([.costs[][2]] | add) \(.smallest > 1 and (.nodes | length) <= 100001) \(
		[.nodes[] | select(.[1] == 0)] | length)"' out)"
