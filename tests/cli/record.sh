#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What the virtual board cannot have: a TRBE, other kernels and injected faults. What csrecord writes
# decodes to what QEMU ran, with our tools and with perf.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/record_helpers.sh
. "$top_srcdir/tests/cli/record_helpers.sh"

# The microseconds from the workload's start to the last instruction that was delivered.
last_delivery() {
	read -r _ _ _ _ start <order
	tail -n 1 "$FAKE_ROOT/truth/delivered.txt" | awk -v start="$start" '{ print int(($4 - start) / 1000) }'
}

board server
workload --cpus=2 --slice=1500 threads

record true
both_decode ran --strict
has out '"type":"timestamp".*"ns":'
equal "messages" 1 "$(lines said)"
run perf report -D -i perf.data
has out '^[[:space:]]*TRCCONFIGR[[:space:]]+8880$'
run perf buildid-list
has out "^$(build_id threads) /usr/bin/threads\$"
mv out build-ids

# Before Linux 5.12, the recorder reads the build IDs itself.
FAKE_FAULT=old
record true
run perf buildid-list
same build-ids out

# Each TRBE has the same trace ID.
FAKE_FAULT=ids
record -a true
both_decode ran --strict

# Threads that start while the events are being opened inherit only some of them.
FAKE_HEAD_START=20 FAKE_FAULT=spawn
record -p 1000
decode --strict
is_part_of ran tail
between "instructions" 15000 29037 "$(lines decoded)"
rm -r "$FAKE_ROOT/proc/1000"

# A TRBE interrupts at each quarter of its ring.
workload --cpus=2 --slice=10000 threads
record --buffer-size 8K true
both_decode ran
has said 'has [0-9]+ gaps'
lacks said warning

# One that runs out of room is turned on again. This thread never leaves its CPU, for 7 ms.
workload --slice=0 --sync-period=256 sort
FAKE_FAULT=late
record_part --buffer-size 8K --drain-every 6500us true
has said 'trace was lost'
decode
same delivered decoded
between "last time" 6000 8000 "$(last_delivery)"

record --flight-recorder=8K true
decode
is_part_of ran tail
between "instructions in 8 KiB" 10000 $(($(lines ran) - 10000)) "$(lines decoded)"

# A reader that is too slow loses records and trace.
workload --cpus=1 --slice=30 threads
FAKE_FAULT=late
record_part --buffer-size 64K --drain-every 1s true
has said 'dropped [1-9][0-9]* records'
decode
has err 'dropped [1-9][0-9]* record'
same delivered decoded
