#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Of ELF files with different code at one address, the trace chooses one, or its ranges are marked.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

slot=0x40100000
bare='-O1 -fno-inline -ffreestanding -fno-stack-protector -fno-pie -no-pie -nostdlib -static
	-fno-asynchronous-unwind-tables -Wl,--build-id=none,-z,max-page-size=256'

# piece FILE ENTRY [FLAG]...
piece() {
	file=$1 entry=$2
	shift 2
	# shellcheck disable=SC2086
	$a64-gcc $bare -ffunction-sections -Wl,--gc-sections,-Ttext=$slot -e "$entry" "$@" \
		"$top_srcdir/tests/programs/overlay_pieces.c" -o "$file"
	$a64-objcopy -O binary -j .text "$file" "$file.bin"
}

# host FILE [FLAG]...
host() {
	file=$1
	shift
	# shellcheck disable=SC2086
	$a64-gcc $bare -Wl,-Ttext=0x40080000,--defsym=slot=$slot,--defsym=slot_entry=$slot \
		"$top_srcdir/tests/programs/overlay_host.c" stored.s "$@" -o "$file"
}

# trace SCHEDULE [TRACESIM-OPTION]...: only what the program has a segment for is traced.
trace() {
	host live -DSCHEDULE="\"$1\"" slot.s -Wl,--section-start=.slot=$slot
	shift
	rm -rf trace
	"$TRACESIM" --bare-metal --self-modifying --sync-period=256 -o trace "$@" live
}

# decodes_to_truth [OPTION]...
decodes_to_truth() {
	run csdecode trace/trace.bin --strict --engine=verify "$@"
	addresses >decoded
	same trace/truth-10.txt decoded
	lacks err warning
}

# The instructions that ran in the slot.
in_slot() {
	grep -c '^4010' trace/truth-10.txt
}

piece sum sum
piece search search
piece other-sum sum -DFIRST_SUM=2
cat >stored.s <<END
	.section .rodata
	.global overlay_0, overlay_0_end, overlay_1, overlay_1_end
	.balign 4
overlay_0: .incbin "sum.bin"
overlay_0_end:
overlay_1: .incbin "search.bin"
overlay_1_end:
END
echo '.section .slot, "ax"; .fill 256, 4, 0xd503201f' >slot.s
host host

for stack in '' --return-stack; do
	# One of them ran, and the order of the options does not matter.
	for ran in 0:sum:search 1:search:sum; do
		trace "${ran%%:*}" $stack
		other=${ran##*:} ran=${ran#*:} ran=${ran%:*}
		for files in "--elf $ran --elf $other" "--elf $other --elf $ran"; do
			# shellcheck disable=SC2086
			decodes_to_truth --elf host $files
			has err "agrees with $ran, so that is used where $other has other code"
			# shellcheck disable=SC2086
			run csreport trace/trace.bin --json --strict --elf host $files
			holds "any(.[0].functions[]; .name == \"$ran\" and .self == $(in_slot))"
		done
	done

	# They ran in turn. Nothing in the slot is trusted, and no more is trusted than ran.
	trace 0101 $stack
	set -- trace/trace.bin --elf host --elf sum --elf search
	exits 3 csdecode "$@" --strict --engine=verify --json --format=ranges
	has err 'suspect, because s[a-z]+ and s[a-z]+ have different code .* loaded in turn'
	lacks err 'agrees with'
	holds 'map(select(.object == "sum" or .object == "search")) | length > 160 and all(.suspect)'
	holds 'all(.reason != "missing-code")'
	jq -r 'select(.type == "range" and (.suspect | not)) | .start[2:]' out >trusted
	between "trusted ranges" 100 100000 "$(lines trusted)"
	equal "ranges that did not run" 0 "$(awk 'NR == FNR { ran[$1]++; next }
		--ran[$1] < 0 { extra++ } END { print extra + 0 }' trace/truth-10.txt trusted)"
	marked=$(grep -c '"suspect":true' out)
	run csreport "$@" --json
	holds ".[0].health.suspect == $marked"
done

# The remedy works. The last 1000 instructions are well within the second overlay's turn.
trace 01
run csdecode trace/trace.bin --strict --elf host --elf search --last 1000i
addresses >decoded
tail -n 1000 trace/truth-10.txt >ran
same ran decoded

# Two builds that branch alike cannot be told apart. Their equal code needs no mark.
trace 0
set -- trace/trace.bin --elf host --elf sum --elf other-sum
exits 3 csdecode "$@" --strict --engine=verify
addresses >decoded
same trace/truth-10.txt decoded
has err 'other-sum and sum have different code .* does not tell which ran; give only that one'
run csdecode "$@" --json --format=ranges
holds 'map(select(.start == "0x40100000")) | length == 40 and all(.suspect)'
holds 'map(select(.object == "other-sum" and .branch == "return")) | length == 40 and
	all(.suspect | not)'

# But a copy of the memory tells.
decodes_to_truth --elf host --elf sum --elf other-sum --raw-image sum.bin@$slot
has err 'agrees with sum, '

# Of three, two fit.
exits 3 csdecode "$@" --elf search --strict
addresses >decoded
same trace/truth-10.txt decoded
has err 'other-sum and sum have different code'

# The start of a stream says nothing of what is loaded later.
rm out
{
	cat trace/trace.bin
	for _ in $(seq 600); do [ -s out ] || sleep 0.1; done
} | exits 3 csdecode - --follow --strict --elf host --elf sum --elf search
addresses >decoded
same trace/truth-10.txt decoded
has err 'suspect, because sum and search .* stream'

# Each source has its own choice, as two cores have whose programs are linked at one address.
mv trace/trace.bin first.bin
in_first=$(in_slot)
trace 1
run csreport first.bin trace/trace.bin --json --strict --elf host --elf sum --elf search
holds ".[0].functions | map({ (.name): .self }) | add |
	.sum == $in_first and .search == $(in_slot)"

# Code that clashes but never ran is no cause for a word.
trace 0 --max-instructions=20
decodes_to_truth --elf host --elf sum --elf search
lacks err 'same addresses'

# Two builds of a Cortex-M's firmware.
for level in O1 Os; do
	$a32-gcc -$level -mcpu=cortex-m7 -mthumb -mfloat-abi=soft -ffreestanding -nostdlib -static \
		-fno-pie -no-pie -T "$fixtures/firmware/firmware.ld" \
		"$fixtures/firmware/firmware.c" -o firmware-$level
done
for stack in '' --return-stack; do
	for level in O1 Os; do
		rm -rf trace
		"$TRACESIM" --bare-metal --speculation --sync-period=256 $stack -o trace firmware-$level
		decodes_to_truth --elf firmware-O1 --elf firmware-Os
		has err "agrees with firmware-$level, "
	done
done

# ETMv3: two instructions at 0x1000, a branch to 0x1040, and one there.
thumb() {
	printf '.syntax unified; .thumb; %s; .org 0x40; nop; nop\n' "$2" | $a32-as -o thumb.o
	$a32-ld -N -Ttext=0x1000 -e 0x1000 thumb.o -o "$1" 2>/dev/null
}

thumb returns 'nop; bx lr'
thumb adds 'adds r0, 1; bx lr'
thumb goes-on 'nop; nop; nop'
echo 00 00 00 00 00 80 08 21 01 10 00 00 88 41 84 | unhex >etm3.bin
set -- etm3.bin --core cortex-m3 --framing=none --strict --json --format=ranges --elf returns
run csdecode "$@" --elf goes-on
has err 'agrees with returns, '
exits 3 csdecode "$@" --elf adds
holds 'map(select(.type == "range")) | first.suspect and last.start == "0x1040" and
	(last.suspect | not)'
