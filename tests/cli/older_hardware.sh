#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Real ETMv3, PTM and ITM as bare dumps, and as probes save them.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
need_captures
swo=$TRACECS_CAPTURES/stm32f105/swo.bin
[ -f "$swo" ] || skip "$swo is not there"

# bare SNAPSHOT INFERRED CSDECODE-ARGUMENT...
bare() {
	snapshot=$1 inferred=$2
	shift 2
	run csdecode --format=ranges "$snapshots/$snapshot"
	awk '/^0x/ { print $1, $2, $3 }' out >expected
	run csdecode --format=ranges "$@"
	awk '/^0x/ { print $1, $2, $3 }' out >actual
	same expected actual
	has err "inferred: .*$inferred\$"
}

board=$snapshots/TC2
bare TC2 'ETMv3; cycle counts; PTM' "$board/cstrace.bin" --raw-image "$board/kernel_dump.bin@0xc0008000"
board=$snapshots/tc2-ptm-rstk-t32
bare tc2-ptm-rstk-t32 'PTM; the return stack' "$board/PTM_0_2.bin" \
	--raw-image "$board/mem_Cortex-A15_0_0_VECTORS.bin@0x80000000" \
	--raw-image "$board/mem_Cortex-A15_0_1_RO_CODE.bin@0x80000278"

# The program of the SWO capture is not among the captures, so its packets stand for the decode.
# packets FILE [OPTION]...: of the ETM, without their offsets, into the file packets.
packets() {
	run csdecode --format=packets --id 2 "$@"
	sed -n 's/^ *[0-9][0-9]*  //p' out >packets
}

packets "$swo" --core cortex-m3 --framing=frames --frame-offset=0
mv packets all
equal "runs of the handler" 8 "$(grep -c '^I_SYNC' all)"
for start in $(seq 16); do
	tail -c "+$start" "$swo" >cut.bin
	packets cut.bin
	same all packets
done
packets cut.bin --frame-offset=1
same all packets

tohex <"$swo" >bytes
tac bytes | unhex >backwards.bin
packets backwards.bin
same all packets
has err 'the newest byte first'
awk '{ print substr($0, 2) (NR > 1 ? high : 0); high = substr($0, 1, 1) } END { print 0 high }' bytes |
	unhex >late.bin
packets late.bin
same all packets
has err 'a start in the middle of a byte'

# Bytes that are dropped or added cost the burst that they are in, and no more.
awk 'NR == 1200 || (NR > 5000 && NR <= 5005) { next } NR == 3000 { print "ff\nff" } 1' bytes |
	unhex >slipped.bin
packets slipped.bin
same all packets
awk 'NR != 1700 && NR != 1701' bytes | unhex >slipped.bin
packets slipped.bin
equal "runs of the handler, less the one that slipped" 7 "$(grep -c '^I_SYNC' packets)"

# So does the first burst, which a wrapped buffer might lack without a fault.
head -c 2048 /dev/zero | tohex | sed 's/00/00 bf/' | unhex >nops.bin
awk 'NR != 799' bytes | unhex >slipped.bin
run csdecode slipped.bin --raw-image nops.bin@0x8000000 --id 2
equal "the first event" '-- gap: lost' "$(grep -m 1 '^--' out | cut -d , -f 1)"
has err 'bytes were dropped or added'

# The program prints these, samples the PC, and watches two addresses.
run csdecode "$swo" --id 1
has err 'only ITM and DWT'
equal "messages" '5 "Off" 5 "On" 8 "Sort"' "$(awk '$5 ~ /^"/ { print $5 }' out | sort | uniq -c | xargs -d '\n' | tr -s ' ' | cut -c 2-)"
run csdecode "$swo" --id 1 --json
holds 'map(select(.kind == "stimulus" and .size == 4).value) == ([range(8) | 2, 2, 11, 35, 235])'
holds 'map(select(.kind == "exception-entry").irq) == [range(8) | 28]'
holds 'map(select(.kind == "pc-sample").address) | length == 393 and all(test("^0x8000[0-3]..$"))'
holds 'all(.kind != "lost")'

exits 1 csdecode "$TRACECS_CAPTURES/stm32f105/trace_example.sr"
has err 'sigrok-cli -i FILE.sr -P uart'
