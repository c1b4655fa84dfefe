#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# ETMv3 and PTM in dumps that are written by hand. older_hardware.sh has real ones.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# dump HEX...: an A-sync and these bytes, in trace.bin.
dump() {
	echo 00 00 00 00 00 80 "$@" | unhex >trace.bin
}

# ran WHAT ADDRESSES [OPTION]...
ran() {
	what=$1 expected=$2
	shift 2
	run csdecode - --raw-image nops.bin@0x1000 --framing=none "$@" <trace.bin
	equal "$what" "$expected" "$(addresses | xargs)"
}

for _ in $(seq 64); do echo 00 bf; done | unhex >nops.bin
at_1000='08 21 01 10 00 00'
# A branch to 0x1040 with an IRQ, and the same with the bit that cancels.
irq='c1 a0 80 80 50 1c' cancelling_irq='c1 a0 80 80 50 3c'

dump "$at_1000" 8c
for core in cortex-m3 cortex-m4 cortex-r5 cortex-a7; do
	ran "$core" '1000 1002 1004' --core $core --reg ETMCR=0
done
ran "no core" '1000 1002 1004'
has err 'inferred: .*ETMv3'
echo 00 00 00 00 21 08 80 00 00 00 10 01 | unhex >swapped.bin
exits 1 csdecode swapped.bin --raw-image nops.bin@0x1000 --core cortex-m3
has err 'each 32-bit word are swapped'

# The last instruction before an exception stands or falls by that bit, however it was packed.
r5='--core=cortex-r5 --reg=ETMCR=0'
# shellcheck disable=SC2086
for atoms in 8c '88 84' '84 84 84' '8c 0c' '8c 00 00 00 00 00 80'; do
	dump "$at_1000" "$atoms" "$irq" 84
	ran "$atoms and an IRQ" '1000 1002 1004 1040' $r5
	has out 'exception: IRQ .* return to 0x1006'
	dump "$at_1000" "$atoms" "$cancelling_irq" 84
	ran "$atoms and an IRQ that cancels" '1000 1002 1040' $r5
	has out 'exception: IRQ .* return to 0x1004'
	run csreport trace.bin --raw-image nops.bin@0x1000 --json $r5
	holds '.[0].instructions == 3'
	ran "the same as a stream" '1000 1002 1040' --follow $r5
done
dump "$at_1000" 88 "$cancelling_irq" 84 "$cancelling_irq" 84
# shellcheck disable=SC2086
ran "two in a row" '1000 1040' $r5

# On a Cortex-M, the exception 24 + 20 of ETMv3 is IRQ 28, in the listing as in a stack.
dump "$at_1000" 84 c1 60 98 02 84
ran "an IRQ of a Cortex-M" '1000 1040' --core cortex-m3
has out 'exception: IRQ 28 '
run csreport trace.bin --raw-image nops.bin@0x1000 --core cortex-m3 --format=folded
has out '\[IRQ 28\]'

# Context IDs move the address within an I-sync.
dump 08 78 56 34 00 21 01 10 00 00 8c 6e 79 56 34 00 84
ran "context IDs" '1000 1002 1004 1006'
has err 'inferred: .*32-bit context IDs'
has out 'context ID 3430009'

# The messages name these protocols' registers.
dump "$at_1000" 8c 02 8c
exits 3 csdecode trace.bin --raw-image nops.bin@0x1000 --core cortex-r5 --strict
has err 'make no sense.*ETMCR'
lacks err TRC
echo 8c 8c 8c 8c 8c 8c 8c 8c | unhex >trace.bin
exits 1 csdecode trace.bin --raw-image nops.bin@0x1000 --core cortex-r5 --framing=none
has err 'no ETMv3 synchronisation.*ETMSYNCFR'

# PTM: BX LR takes an atom only with the return stack. Without it, the atoms after it lead nowhere.
echo 00 f0 02 f8 fc e7 00 bf 70 47 | unhex >calls.bin
dump 08 01 10 00 00 21 c0 c0 c0
run csdecode trace.bin --raw-image calls.bin@0x1000 --core cortex-a15
equal "calls" '1000 1008 1004 1000 1008' "$(addresses | head -n 5 | xargs)"
has err 'inferred: .*the return stack'
# So few bytes would fit with a context ID too.
has err 'does not tell .* how that was set up'
exits 3 csdecode trace.bin --raw-image calls.bin@0x1000 --core cortex-a9 --reg ETMCR=0 --strict
has out 'gap: corrupt'

# A function without a size goes on past the label of its loop, and a snapshot may name an ELF file.
$a32-gcc -nostdlib -static -Wl,-Ttext=0x1000,--build-id=none -e fill -x assembler -o fill.elf - <<'END'
	.syntax unified
	.thumb
	.globl	fill
	.type	fill, %function
fill:	nop
loop:	nop
	nop
END
mkdir snapshot
dump "$at_1000" 8c
mv trace.bin fill.elf snapshot
printf '%s\n' '[snapshot]' version=1.0 '[device_list]' a=cpu.ini b=etm.ini '[trace]' \
	metadata=trace.ini >snapshot/snapshot.ini
printf '%s\n' '[device]' name=cpu class=core type=Cortex-R5 '[dump1]' file=fill.elf address=0 \
	>snapshot/cpu.ini
printf '%s\n' '[device]' name=etm class=trace_source type=ETM3.3 '[regs]' ETMCR=0 ETMTRACEIDR=1 \
	ETMIDR=0x4104f230 ETMCCER=0x9ba >snapshot/etm.ini
printf '%s\n' '[trace_buffers]' buffers=b '[b]' name=ETB file=trace.bin format=source_data \
	'[source_buffers]' etm=ETB '[core_trace_sources]' cpu=etm >snapshot/trace.ini
run csreport snapshot --json
holds '.[0].functions | map([.name, .self]) == [["fill", 3]]'

# ETMv3 tells whether a conditional instruction passed, so coverage has no condition hidden.
cat >select.s <<'END'
	.syntax unified
	.thumb
	.globl _start
	.type _start, %function
_start:	cmp r0, #1
	it eq
	moveq r1, #1
	cmp r0, #2
	it eq
	moveq r1, #2
	b _start
	cmp r0, #3
	it eq
	moveq r1, #3
	.size _start, . - _start
END
run "$a32-gcc" -nostdlib -static -Wl,-Ttext=0x1000 -o select select.s
# Two rounds. 84 is an instruction that passed, and c0 one that failed.
dump "$at_1000" 84 84 84 84 84 c0 84 84 84 c0 84 84 c0 84
run cscov trace.bin --elf select --core cortex-m3 --framing=none --json --save select.counts
holds '.[0].branches | [.total, .covered, .both, .not_taken_only, .neither, .hidden] ==
	[6, 3, 1, 1, 1, 0]'
jq -c .branches out >traced
equal "the version" 2 "$(od -A n -j 8 -N 1 -t u1 select.counts | xargs)"
run cscov select.counts --elf select --json
jq -c .branches out >saved
same traced saved
