#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# --format=packets names the same packets as OpenCSD's own lister.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
need_captures

# How bytes before a sync are divided into "packets" depends on how they were fed in.
by_source() {
	grep -Ev 'NOT_?SYNC' | sort -s -k1,1
}

# compare SNAPSHOT BUFFER [LISTER-OPTION]
compare() {
	# Older listers do not know this core, and it makes no difference to the packets.
	rm -rf copy
	cp -R "$snapshots/$1" copy
	chmod -R u+w copy
	sed -i 's/^type=Cortex-M55/type=Cortex-M33/' copy/*.ini
	run trc_pkt_lister -ss_dir copy -src_name "$2" -logstdout ${3:+"$3"}
	# A bad packet's line starts with an error message.
	awk 'match($0, /Idx:[0-9]+; ID:/) {
		$0 = substr($0, RSTART)
		id = substr($2, 4, length($2) - 4)
		print (length(id) < 2 ? "0" id : id), $3
	}' out | by_source >expected
	run csdecode --format=packets --buffer "$2" "$snapshots/$1"
	awk "$awk_source_id"' /^==/ { id = source_id(); next } { print id, $2 }' out |
		by_source >actual
	# The lister calls an unformatted source 0, whatever its registers say.
	if ! grep -qv '^00 ' expected; then
		sed 's/^../00/' actual >renamed
		mv renamed actual
	fi
	same expected actual
}

compare juno-ret-stck ETB_0
compare init-short-addr CSTMC_TRACE_FIFO
compare a55-test-tpiu DSTREAM_0 -dstream_format

# cc1 is left out for its size.
jq -r 'del(.["bugfix-exact-match"]) | to_entries[] | "\(.key) \(.value.buffer)"' \
	"$snapshots/expected.json" >entries
has entries '^juno_r1_1 '
while read -r name buffer; do
	compare "$name" "$buffer"
done <entries
