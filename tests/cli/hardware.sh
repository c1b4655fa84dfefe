#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What the tools say of hardware captures, and one of them as a bare dump.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/cc1_image.sh
. "$top_srcdir/tests/cli/cc1_image.sh"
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

link_cc1 "$cc1" cc1
equal "memory dumps" 5 "$(grep -c incbin cc1.s)"
run csreport --strict --json "$cc1/cstrace.bin" --elf cc1
holds '.[0] | .instructions == 7581461 and all(.functions[]; .object == "cc1")'

run csdecode --format=summary --json "$snapshots/a57_single_step"
holds '.[0].instructions == 1'
exits 1 csdecode "$snapshots/juno-ret-stck"
has err 'no code'
