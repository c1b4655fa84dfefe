#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Each output format, against binutils and the listing that fixtures.sh proves.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

sort="$fixtures/sort"
cp "$sort/sort" "$sort/trace.bin" .
read -r _ count hash <"$sort/truth.txt"

run csdecode trace.bin --elf sort
addresses >executed
equal "the listing" "$hash" "$(digest <executed)"
has out '^0x[0-9a-f]+ +start\+0x[0-9a-f]+ +bl 0x[0-9a-f]+ <main>$'

# Source lines.
$a64-addr2line -s -e sort <executed | cut -d ' ' -f 1 >lines
tally <lines >expected
run csreport --json --sort=line trace.bin --elf sort
counts_by '(.file | split("/") | last) + ":" + (.line | tostring)' >actual
same expected actual

# The fixture names its source relative to the top of the tree.
ln -s "$fixtures" fixtures
run csdecode --source trace.bin --elf sort
awk '/^# / { line = $2; sub(/.*\//, "", line) } /^0x/ { print line }' out >actual
same lines actual
sed -n 's/^# [^ ]*sort\.c:\([0-9]*\) */\1 /p' out | sort -u >actual
awk 'NR == FNR { shown[$1]; next } FNR in shown { sub(/^[ \t]+/, ""); print FNR, $0 }' \
	actual "$sort/sort.c" | sort >expected
same expected actual

# Columns.
run csreport trace.bin --elf sort
has out '^# Overhead +Count +Command +Object +Symbol$'
awk -v all="$count" '{ printf "%.2f%% %d - sort %s\n", 100 * $1 / all, $1, $2 }' \
	"$sort/functions.txt" | sort >expected
awk '!/^#/ { $1 = $1; print }' out | sort >actual
same expected actual
run csreport --sort=command trace.bin --elf sort
has out "^ +100.00% +$count +-\$"
run csreport --sort=symbol,object trace.bin --elf sort
has out '^# Overhead +Count +Symbol +Object$'

# Each branch leads to the next executed address, and each jump in the listing is a branch.
for name in sort kernel firmware; do
	run csdecode "$fixtures/$name"
	awk '/^0x/ { if (from) print from, $1; from = $1 }
	     /^-- exception:/ && from && /return to/ {
		sub(/.*return to /, ""); print from, $1; from = ""
	     }
	     /^-- (gap|exception:)/ { from = "" }' out >steps
	run csdecode --format=branches --json "$fixtures/$name"
	jq -r 'select(.type == "branch" and .to) | "\(.from) \(.to)"' out >branches
	has branches .
	awk 'NR == FNR { wanted[++n] = $0; next } $0 == wanted[found + 1] { found++ }
	     END { if (found < n) print wanted[found + 1] }' branches steps >strays
	lacks strays .
	[ $name = sort ] || continue
	while read -r from to; do
		[ $((to - from)) = 4 ] || echo "$from $to"
	done <steps >expected
	while read -r from to; do
		[ $((to - from)) = 4 ] || echo "$from $to"
	done <branches >actual
	same expected actual
	run csdecode --format=branches "$fixtures/$name"
	sed -n 's/^[a-z-]* *\(0x[0-9a-f]*\) .* -> \(0x[0-9a-f]*\).*/\1 \2/p' out >actual
	same branches actual
done

# JSON.
hex='test("^0x(0|[1-9a-f][0-9a-f]*)$")'
health='(.health | .complete == true and .gaps.filtered > 0 and .suspect == 0)'
threads=$fixtures/threads
total=$(awk '{ n += $2 } END { print n }' "$threads/truth.txt")
sourced='all(.[]; (.id == 16 and .cpu == 0 or .id == 18 and .cpu == 1) and .buffer == "sink_0")'

run csdecode --json "$threads"
holds "$sourced"
holds '["context", "exception", "gap", "insn", "timestamp"] - map(.type) == []'
holds "map(select(.type == \"insn\")) | length == $total and
	all(.[]; (.address | $hex) and (.text | length > 0) and .tid >= 1000)"
equal "lines, one for each value" "$(jq -s length out)" "$(grep -c '' out)"
equal "addresses in JSON" "$(awk '$1 == "0x10" { print $3 }' "$threads/truth.txt")" \
	"$(jq -r 'select(.type == "insn" and .id == 16) | .address[2:]' out | digest)"

run csdecode --json --format=ranges "$threads"
holds "$sourced"
holds "map(select(.type == \"range\")) | (map(.count) | add) == $total and
	all(.[]; (.start | $hex) and (.end | $hex))"
jq -r 'select(.type == "range") | "\(.start) \(.end) \(.count)"' out >expected
run csdecode --format=ranges "$threads"
awk '/^0x/ { print $1, $2, $3 }' out >actual
same expected actual

run csdecode --json --format=summary "$threads"
holds "length == 1 and (.[0] | .instructions == $total and .ranges == $(grep -c '' actual) and
	$health and (.sources | $sourced and (map(.instructions) | add) == $total) and
	(.images | length == 1) and (.images[0] | (.path | endswith(\"/threads\")) and
	.load_address == \"0x400000\" and .instructions == $total))"

run csdecode --json --format=branches "$threads"
holds "$sourced"
run csdecode --json --format=packets "$threads"
holds "$sourced and any(.[]; .name == \"I_ASYNC\" and .bytes == \"000000000000000000000080\")"

run csreport --json trace.bin --elf sort
holds "length == 1 and (.[0] | .instructions == $count and $health and
	all(.functions[]; .object == \"sort\" and (.address | $hex)))"
jq -r '.functions[] | "\(.address) \(.name)"' out | sort >actual
$a64-nm sort | awk 'NR == FNR { ran[$2]; next } $3 in ran { sub(/^0*/, "0x", $1); print $1, $3 }' \
	"$sort/functions.txt" - | sort >expected
same expected actual

cp sort 'q"uo\te'
run csreport --json trace.bin --elf 'q"uo\te'
holds '.[0].functions[0].object == "q\"uo\\te"'
