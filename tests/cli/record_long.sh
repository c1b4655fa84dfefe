#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Long and troubled recordings: what is kept decodes exactly, and what is lost is said.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/record_helpers.sh
. "$top_srcdir/tests/cli/record_helpers.sh"

# When the delivered instructions ran, in microseconds from the workload's start.
delivery_times() {
	read -r _ _ _ _ start _ <order
	awk -v start="$start" '{ time = int(($4 - start) / 1000) } NR == 1 || time != last {
		print last = time }' "$FAKE_ROOT/truth/delivered.txt"
}

is_incomplete() {
	exits 3 csreport --strict --sysroot "$FAKE_ROOT"
	has err "$1"
}

# One thread that never leaves its CPU, for 7 ms. Its trace is more than a ring of 8 KiB holds.
board hikey620
workload --slice=0 --sync-period=256 sort

record_part --buffer-size 8K --drain-every 1s true
all=$(lines ran)
both_decode delivered
is_part_of ran tail
between "instructions without draining" 10000 $((all - 10000)) "$(lines decoded)"
has said 'warning: trace was lost in 1 of 1 runs \(100%\), because 8 KiB .* --buffer-size'
is_incomplete 'reported lost trace 1 time'

record --buffer-size 8K true
both_decode ran
lacks said warning
has said 'has [0-9]+ gaps where .* empty the sink'
is_incomplete 'the trace was off'

# Truncation turns the event off, and the recorder must turn it on again.
record_part --sink etf --drain-every 3ms true
decode
same delivered decoded
has said 'trace was lost in [12] of 3 runs .* 4 KiB .* an ETR as --sink'
between "last time" 6000 8000 "$(delivery_times | tail -n 1)"

# An ETR that is smaller than was asked for shows only by the size of what it delivers.
echo 0x1000 >"$FAKE_ROOT/sys/bus/coresight/devices/tmc_etr0/buffer_size"
FAKE_FAULT=cma
record --buffer-size 256K true
has said 'warning: tmc_etr0 got only 4 KiB, not 256 KiB.*cma='
lacks said 'larger --buffer-size,'
echo 0x100000 >"$FAKE_ROOT/sys/bus/coresight/devices/tmc_etr0/buffer_size"

record --duration 500us sleep 100
decode --strict
is_part_of ran head
between "duration" 490 510 "$(delivery_times | tail -n 1)"

record_part --window 200us --every 2ms true
both_decode delivered
equal "windows" '0 1 2 3' "$(delivery_times | awk '
	{ print ($1 % 2000 < 210 || $1 % 2000 > 1990 ? int(($1 + 10) / 2000) : "outside") }' | uniq | xargs)"
between "a tenth or so" $((all / 12)) $((all / 7)) "$(lines decoded)"
is_incomplete 'the trace was off 3 times'

record --max-size 6K true
decode
is_part_of ran head
between "size" 3000 6144 "$(wc -c <perf.data)"
has said 'stopped at --max-size'

# Each request is given twice.
FAKE_AT='200 printf "pause\nresume\nresume\n" >fifo
400 printf "pause\npause\nstopwatch\n" >fifo
800 printf resume >fifo
1000 echo stop >fifo'
record_part --start-paused --control fifo sleep 100
both_decode delivered
equal "fifths of a millisecond traced" '1 4' "$(delivery_times | awk '
	$1 % 200 > 10 && $1 % 200 < 190 { print int($1 / 200) }' | uniq | xargs)"
has said "'stopwatch' is no request"
is_incomplete 'the trace was off 1 time'
[ ! -e fifo ] || fail "the FIFO was left"

# shellcheck disable=SC2016
{
	for signal in INT TERM HUP; do
		FAKE_AT="200 kill -$signal \$PPID"
		record sleep 100
		decode --strict
		is_part_of ran head
		between "until SIG$signal" 190 210 "$(delivery_times | tail -n 1)"
	done

	FAKE_AT='875 kill -KILL $PPID'
	exits 137 csrecord-fake --drain-every 250us true
	FAKE_AT=
	decode
	has err 'did not finish'
	is_part_of ran head
	between "instructions before SIGKILL" $((all / 12)) $((all / 8)) "$(lines decoded)"
	perf_decodes decoded

	# The limit on a file's size stands for a full disk. The fake's own files must be beyond it.
	rm -rf perf.data*
	FAKE_AT='0 prlimit --pid $PPID --fsize=8000:
6900 prlimit --pid $PPID --fsize=unlimited:'
	ln -sf /dev/null "$FAKE_ROOT/truth/delivered.txt"
	exits 1 csrecord-fake --drain-every 1ms true
	has err 'perf.data: cannot write: File too large'
	gaps=$(sed -n 's/.*the trace has \([0-9]*\) gap.*/\1/p' err)
	rm "$FAKE_ROOT/truth/delivered.txt"
	FAKE_AT=
	decode
	lacks err 'did not finish|cut short'
	has err "the trace was off $gaps time"
	is_part_of ran head
	between "instructions before the disk filled" $((all / 5)) $((all - 1)) "$(lines decoded)"
	perf_decodes decoded

	# A flight recorder saves the last bytes: on request, and when the command crashes.
	FAKE_AT='4000 kill -USR2 $PPID; echo save >fifo'
	record --flight-recorder=8K --control fifo sh -c 'kill -SEGV $$'
	has said 'no new trace to save'
	has said 'sh was ended by signal 11'
	equal "saves" 'perf.data perf.data.0001' "$(echo perf.data*)"
	decode perf.data
	is_part_of ran tail
	between "instructions in 8 KiB" 30000 $((all - 10000)) "$(lines decoded)"
	perf_decodes decoded
	decode perf.data.0001
	between "instructions in the first save" 30000 $((all - 10000)) "$(lines decoded)"
}

# A TRBE that runs out of room is turned on again.
board server
FAKE_TRACE="--slice=0 sort"
FAKE_FAULT=late
record_part --buffer-size 8K --drain-every 6500us true
has said 'trace was lost'
decode
same delivered decoded
between "last time" 6000 8000 "$(delivery_times | tail -n 1)"
record --flight-recorder=8K true
decode
is_part_of ran tail
between "instructions in 8 KiB" 10000 $((all - 10000)) "$(lines decoded)"

# Threads that switch often, in two processes, one after the other.
board hikey620
workload --cpus=2 --slice=1500 --sync-period=256 threads --exec sort

record --flight-recorder=10K true
decode
is_part_of ran tail
between "instructions in 10 KiB" 30000 100000 "$(lines decoded)"
lacks err warning
perf_decodes decoded

# Each numbered file stands alone.
workload --cpus=2 --slice=1500 threads --and threads
FAKE_FAULT=ids
record --rotate 500us true
set -- perf.data.*
between "files" 4 20 $#
: >joined
for file; do
	decode --strict "$file"
	cat decoded >>joined
done
perf_decodes decoded "$file"
by_thread <joined >decoded
same ran decoded
# Numbers go on, and only this run's files are removed.
run csrecord-fake --rotate 2K --drain-every 250us --keep 2 -a true
equal "files after another run" $(($# + 2)) "$(find . -name 'perf.data.*' | wc -l)"
for file in perf.data.*; do :; done
decode "$file"
is_part_of ran tail

# A reader that is too slow loses records and trace.
workload --cpus=1 --slice=30 threads
FAKE_FAULT=late
record_part --buffer-size 64K --drain-every 1s true
has said 'dropped [1-9][0-9]* records|gap'
decode
same delivered decoded
