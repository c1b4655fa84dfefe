#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Hardware captures decode to what OpenCSD 1.8.0 gives, whichever version is installed.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
need_captures

# "ID RANGES INSTRUCTIONS SHA-256" for each trace ID in the ranges in out. OpenCSD leaves out the
# last ones if they were not committed.
describe_ranges() {
	rm -f ranges-*
	awk "$awk_source_id"'
	/^==/ { file = "ranges-" source_id() }
	/^0x/ && !(uncommitted && /suspect/) { print substr($1, 3), substr($2, 3), $3 >file }' \
		uncommitted="$(grep -c 'before the core commits them' err)" out
	for file in ranges-*; do
		[ -f "$file" ] || continue
		echo "$((0x${file#*-})) $(awk '{ n += $3 } END { print NR, n }' "$file")" \
			"$(digest <"$file")"
	done
}

jq -r 'to_entries[] | "\(.key) \(.value.buffer)"' "$snapshots/expected.json" >entries
has entries '^bugfix-exact-match '
while read -r name buffer; do
	jq -r --arg name "$name" '.[$name].sources | sort_by(.id)[] |
		"\(.id) \(.ranges) \(.instructions) \(.sha256)"' "$snapshots/expected.json" >expected
	for engine in auto opencsd verify; do
		run csdecode --format=ranges --engine=$engine --buffer "$buffer" "$snapshots/$name"
		describe_ranges >actual
		same expected actual
	done
	run csreport --json --buffer "$buffer" "$snapshots/$name"
	total=$(awk '{ n += $3 } END { print n }' expected)
	[ "$name" != ete_spec_1 ] || total=$((total + 7))
	holds ".[0] | .instructions == $total and ([.functions[].self] | add) == $total"
done <entries
