#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The bare trace of each snapshot, with only its code, decodes as it does with its registers.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
need_captures

# Copies the memory dumps of the snapshot in $folder, and prints the options that place them.
code_options() {
	cat "$folder"/*.ini | tr -d '\r' | awk -F ' *= *' '
	function flush() { if (dump) print file, address, offset, size; offset = size = 0 }
	/^\[/ { flush(); dump = /^\[dump/ }
	$1 == "file" { file = $2 }
	$1 == "address" { address = $2 }
	$1 == "offset" { offset = $2 }
	$1 == "length" { size = $2 }
	END { flush() }' | awk '!seen[$0]++' | grep -n '' | tr : ' ' |
		while read -r number file address offset size; do
			[ -s "$folder/$file" ] || continue
			[ $((size)) -gt 0 ] || size=$(wc -c <"$folder/$file")
			tail -c +$((offset + 1)) "$folder/$file" | head -c $((size)) >"code-$number"
			echo "--raw-image code-$number@$address"
		done
}

# bare SNAPSHOT BUFFER FILE [INFERRED]
# shellcheck disable=SC2086
bare() {
	folder=$snapshots/$1
	code=$(code_options)
	run csdecode --format=ranges --buffer "$2" "$folder"
	has out '^0x'
	expected=$(events)
	run csdecode --format=ranges "$folder/$3" $code
	equal "$1" "$expected" "$(events)"
	has err "inferred: [^;]*(; [^;]* fill [^;]*)?${4:+; $4}\$"
	lacks err 'does not tell.*--reg'
	run csdecode --format=summary --json "$folder/$3" $code
	options=$(jq -r '.options[]' out)
	run csdecode --format=ranges "$folder/$3" $code $options
	equal "$1 with $options" "$expected" "$(events)"
	lacks err 'inferred|does not tell'
}

waits='atoms for WFI and WFE'
bare 001-ack_test ETB_1 session1.bin "ETE; $waits"
bare a57_single_step CSTMC_TRACE_FIFO CSTMC_TRACE_FIFO.bin '32-bit VMIDs'
bare armv8_1m_branches etr_0 trace.bin 'a Cortex-M'
bare bugfix-exact-match etr_0 cstrace.bin
bare ete_ip ETB_1 session1.bin "ETE; $waits"
bare ete_spec_1 ETB_1 session1.bin speculation
bare feat_cmpbr ETB_1 session1.bin
bare juno_r1_1 ETB_0 cstrace.bin
bare maxspec78_commopt0 ETB_1 session1.bin \
	"ETE; cycle counts; commits in cycle counts; speculation; $waits"
bare pauth_lr ETB_1 session1.bin
bare q_elem ETB_2 session2.bin 'Q elements'
bare src_addr ETB_1 session1.bin "ETE; cycle counts; $waits"
bare tme_simple ETB_1 session1.bin "ETE; $waits"
bare trace_file_cid_vmid ETB_1 session1.bin "ETE; 32-bit VMIDs; $waits"
bare ts_marker ETB_1 session1.bin "ETE; $waits"

# Without code, the packets alone tell how to list them.
for capture in a55-test-tpiu/DSTREAM_0.bin init-short-addr/tracebuffer.bin \
	juno-ret-stck/cstrace.bin maxspec78_commopt0/session1.bin \
	trace_file_cid_vmid/session1.bin; do
	run csdecode --format=packets "$snapshots/${capture%/*}"
	grep -Eo 'I_[A-Z0-9_]+' out | tally >expected
	run csdecode --format=packets "$snapshots/$capture"
	grep -Eo 'I_[A-Z0-9_]+' out | tally >actual
	same expected actual
done

for capture in TC2/cstrace.bin tc2-ptm-rstk-t32/PTM_0_2.bin; do
	exits 1 csdecode "$snapshots/$capture"
	has err 'inferred: .*PTM'
	head -c 27000 "$snapshots/$capture" >older.bin
	for width in 2 4 8; do
		$a64-objcopy -I binary --reverse-bytes=$width older.bin swapped.bin
		for core in '' --core=cortex-a15; do
			exits 1 csdecode swapped.bin $core
			has err "each $((8 * width))-bit word are swapped"
		done
	done
done
