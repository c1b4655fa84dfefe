#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What the tools say of hardware captures, and one of them as a bare dump.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
need_captures

cc1=$snapshots/bugfix-exact-match
juno=$snapshots/juno_r1_1

run csreport --json "$juno"
has err 'warning: .*code is missing'
has err 'warning: .*kernel_dump.bin: [0-9]+ ranges are suspect'
has err 'note: .*STM'
holds '.[0].health | .complete == false and .suspect >= 1301 and .gaps["missing-code"] > 0'
run csreport -q "$juno"
has err 'warning: '
lacks err 'note: '
exits 3 csreport --strict "$juno"
has out '^# [0-9]+ instructions'
exits 3 csdecode --strict --format=summary "$juno"

run csdecode --format=summary "$snapshots/TC2"
has err 'note: .*ITM'

run csreport --strict --json "$cc1"
lacks err 'warning: '
holds '.[0] | .instructions == 7581461 and .health.complete and .health.suspect == 0'

# An ELF file with a section for each of the snapshot's memory dumps.
tr -d '\r' <"$cc1/cpu_0.ini" | awk -F = -v folder="$cc1" '
	$1 == "file" { file = $2 }
	$1 == "address" {
		printf ".section .dump%d, \"ax\"\n.incbin \"%s/%s\"\n", ++n, folder, file >"cc1.s"
		printf "SECTIONS { .dump%d %s : { *(.dump%d) } }\n", n, $2, n >"cc1.ld"
	}'
equal "memory dumps" 5 "$(grep -c incbin cc1.s)"
$a64-as cc1.s -o cc1.o
$a64-ld -T cc1.ld -e 0x400200 cc1.o -o cc1
run csreport --strict --json "$cc1/cstrace.bin" --elf cc1
holds '.[0] | .instructions == 7581461 and all(.functions[]; .object == "cc1")'

run csdecode --format=summary --json "$snapshots/a57_single_step"
holds '.[0].instructions == 1'
exits 1 csdecode "$snapshots/juno-ret-stck"
has err 'no code'
