#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# ITM and DWT, alone and beside instruction trace, in packets that are written by hand.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

sync='00 00 00 00 00 80'
unhex >itm.bin <<END
$sync
01 48  01 69  17 04 10 00 00  01 0a
0b 41 42 43 44  0a 00 80  18 09 07  08
0e 0f 10  0e 0f 20  0e 00 30  0e 2c 10
15 00  05 21
57 08 10 00 00  4e 10 20  86 34 12  9f 78 56 34 12
30  c0 81 01  94 81 80 80 00  b4 81 80 80 00  94 02  70
01 1b  01 0a  01 c3  01 a9
END
cat >expected <<'END'
-- itm PC: 0x1004
-- itm port 0: "Hi"
-- itm port 1: "ABCD"
-- itm port 1: 0x8000
-- itm port 33: 0x07
-- itm enter: SysTick
-- itm exit: SysTick
-- itm resume: thread mode
-- itm enter: IRQ 28
-- itm asleep
-- itm counters wrapped: CPI cycles
-- itm comparator 1 PC: 0x1008
-- itm comparator 0 address: 0x2010
-- itm comparator 0 read: 0x1234
-- itm comparator 1 write: 0x12345678
-- itm ticks passed: 3
-- itm ticks passed: 129
-- itm global time: 1
-- itm global time: 67108865
-- itm global time: 67108866
-- itm overflow
-- itm port 0: 0x1b
-- itm port 0: ""
-- itm port 0: "é"
END
for way in '' --follow; do
	run csdecode - $way <itm.bin
	grep -v '^==' out >actual
	same expected actual
	has err 'only ITM and DWT packets'
done
run csdecode itm.bin --json
holds '.[0] | .type == "itm" and .kind == "stimulus" and .port == 0 and .value == 72 and .size == 1'
holds 'any(.kind == "exception-entry" and .number == 44 and .irq == 28)'
for tool in csreport cscov; do
	exits 1 $tool itm.bin
	has err 'only ITM and DWT packets, and no instruction trace; list'
done

# A capture may begin within a packet, and damage costs only the packets near it.
samples() {
	for _ in $(seq "$1"); do echo 17 04 10 00 08; done
}
{ echo 10 00 08 && samples 200 && echo f4 && samples 200; } | unhex >damaged.bin
run csdecode damaged.bin --json
holds '(map(select(.address == "0x8001004")) | length) == 400 and (map(select(.kind == "lost")) | length) == 1'

# H is also the header that changes the page of ports, and the dots are no fill.
{
	for _ in $(seq 20); do echo 01 48 01 69 01 0a; done
	for _ in $(seq 40); do echo 01 2e; done
} | unhex | tail -c +2 >printed.bin
run csdecode printed.bin
equal "greetings" 19 "$(grep -c 'port 0: "Hi"' out)"
has out 'port 0: "\.{40}"'
for damage in '00 17' '17 04 10' f4; do
	{ samples 200 && echo "$damage"; } | unhex >damaged.bin
	run csdecode damaged.bin
	has out 'itm lost'
done
exits 1 csdecode --backtrace printed.bin
has err 'only ITM and DWT'

# Frames as a Cortex-M3 sends them: ITM has the ID 1 and the ETM 2.
for _ in $(seq 64); do echo 00 bf; done | unhex >nops.bin
{
	for _ in $(seq 40); do echo 03 17 04 10 00 00 01 00 00 00 00 00 00 00 00 00; done
	echo 05 00 00 00 00 00 80 08 20 01 10 00 00 8c 01 10
	echo 03 01 48 01 68 70 01 00 00 00 00 00 00 00 00 04
	echo 05 88 01 00 00 00 00 00 00 00 00 00 00 00 00 00
} | unhex >both.bin
both='both.bin --raw-image nops.bin@0x1000 --core cortex-m3 --strict'
# shellcheck disable=SC2086
{
	run csdecode $both
	equal "the order" '0x1000 0x1002 0x1004 "Hi" overflow 0x1006 0x1008' \
		"$(awk '/^0x/ { print $1 } /^-- itm (port|overflow)/ { print $NF }' out | xargs -d '\n')"
	has out 'itm PC: 0x1004 <'
	run csreport $both --json
	holds '.[0] | .instructions == 5 and .health.complete and .health.gaps == {}'
	lacks err 'synchronisation|buffer order'
	run csdecode $both --format=summary --json
	holds '.[0] | (.sources | map(.protocol)) == ["ITM", "ETMv3"] and (.bytes | .total == (del(.total) | add))'
	run csreport $both --format=timeline
	holds '.[0].traceEvents | map(select(.cat == "itm" and .ts == 3).name) == ["port 0: \"Hi\"", "overflow"]'
}
