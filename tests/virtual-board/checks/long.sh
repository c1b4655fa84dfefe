# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2016
# Long and troubled recordings: what is kept decodes exactly, and what is lost is said.
# Machines: 6.12-hikey960
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

# Each of its threads keeps its CPU for a long time. The other program's switch often, without end.
busy='handover 1 20000'
endless='handover 1000000 100'

# The milliseconds from the exec to the last run of trace.
milliseconds_traced() {
	perf report -D 2>/dev/null | awk '/PERF_RECORD_COMM exec/ { first = $2 }
		/PERF_RECORD_AUX / { last = $2 } END { print int((last - first) / 1e6) }'
}

boot

# The sink of whole CPUs is emptied while no task can run, so nothing is missed.
record --drain-every 50us -- "$busy"
equal messages 1 "$(lines said)"
decode perf.data
is_what_ran 2
perf_agrees perf.data
all=$(instructions)
run perf report -D
between runs 4 1000 "$(grep -c 'PERF_RECORD_AUX ' out)"

# A task's own trace is off for a moment. Only until taskset has moved it can it be on two CPUs.
apart record --per-task --drain-every 50us -- taskset -c 7 handover 1 200000
lacks said warning
has said 'has [0-9]+ gaps? where .* empty the sink'
decoding csreport --json
holds '.[0].health.complete | not'
has err 'the trace was off'
equal instructions "$(awk '{ sum += $4 } END { print sum }' "$host/traced.txt")" "$(jq .instructions out)"

# A sink that is not emptied in time keeps the end.
use_cpus 1
record --buffer-size 8K --drain-every 10 -- "$busy"
has said 'warning: trace was lost in [0-9]+ of [0-9]+ runs .*, because 8 KiB .* --buffer-size'
decode perf.data
is_incomplete 'reported lost trace'
between instructions 10000 $((all - 10000)) "$(instructions)"
record --sink etf --drain-every 10 -- handover 1 150000
has said 'warning: trace was lost .* an ETR as --sink'

# An ETR that is smaller than was asked for shows only by the size of what it delivers.
size=/sys/bus/coresight/devices/tmc_etr0/buffer_size
run board "echo 0x1000 >$size"
record --per-task --buffer-size 64M -C 0-1 --drain-every 10 -- "$busy"
has said 'warning: tmc_etr0 got only 4 KiB, not 64 MiB.*cma='
lacks said 'larger --buffer-size,'
run board "echo 0x100000 >$size"

# On a busy CPU, the recorder may wait for two ticks of 4 ms before it can end a window.
for way in --per-task ''; do
	[ -n "$way" ] || use_cpus 0-7
	record $way --duration 10ms -- "$endless"
	decode perf.data
	is_what_its_threads_traced
	between milliseconds 8 19 "$(milliseconds_traced)"

	record $way --window 3ms --every 20ms --duration 70ms -- "$endless"
	decode perf.data
	is_what_its_threads_traced
	is_incomplete 'the trace was off [3-7] times'
	between 'milliseconds from the first window to the last' 60 72 "$(milliseconds_traced)"
	ran=$(grep -E "$(decoded_threads)" "$host/ran.txt" | awk '{ sum += $4 } END { print sum }')
	between 'instructions in the windows' $((ran / 20)) $((ran / 2)) "$(instructions)"

	# Each numbered file stands alone.
	record $way --rotate 3ms -- handover 700 100
	set -- perf.data.*
	# How many depends on when the recorder gets a CPU.
	between files 2 40 $#
	: >joined
	for file; do
		decode "$file"
		[ -n "$way" ] || is_complete
		cat decoded >>joined
	done
	decode "$@"
	same joined decoded
	if [ -n "$way" ]; then is_what_was_traced; else is_what_ran 2; fi
done

# Numbers go on, and only this run's files are removed.
run board ': >part.0007; csrecord -o part --rotate 2K --drain-every 1ms --keep 2 -- handover 300 100 &&
	echo part.* && rm part.*'
has out '^part.0007 part.00(09|[1-9].) part.00[1-9].$'

record --max-size 16K --drain-every 1ms -- "$endless"
has said 'stopped at --max-size'
between size 8000 16384 "$(wc -c <perf.data)"
decode perf.data
# The limit mostly cuts a drain of several CPUs, but may fall between two drains.
if [ "$(jq .health.complete report)" = true ]; then
	is_one_end head
else
	is_incomplete 'the trace was off'
fi
use_cpus 1
record --per-task --max-size 16K -- "$endless"
between size 8000 16384 "$(wc -c <perf.data)"
decode perf.data
is_one_end head
use_cpus 0-7

# Each request is given twice.
capture "(until [ -p fifo ]; do usleep 1000; done; usleep 100000
	; printf 'pause\\nresume\\nresume\\n' >fifo; usleep 5000; printf 'pause\\npause\\nstopwatch\\n' >fifo
	; usleep 20000; printf resume >fifo; usleep 5000; echo stop >fifo) &
	csrecord --start-paused --control fifo -- $endless && [ ! -e fifo ]"
has said "'stopwatch' is no request"
decode perf.data
is_what_its_threads_traced
is_incomplete 'the trace was off 1 time'

# once_tracing SHELL-COMMAND: runs it in the background, some time after the workload has begun.
once_tracing() {
	echo "(until pidof handover >/dev/null; do usleep 2000; done; usleep 10000; $1) &"
}

for signal in INT TERM HUP; do
	capture "$(once_tracing "killall -$signal csrecord") csrecord -- $endless"
	decode perf.data
	is_what_its_threads_traced
	is_complete
done

capture "$(once_tracing 'killall -KILL csrecord handover') csrecord --drain-every 2ms -- $endless;
	[ \$? = 137 ]"
decode perf.data
is_incomplete 'did not finish'
is_one_end head
perf_agrees perf.data

capture "mkdir small && mount -t tmpfs -o size=48k small small;
	csrecord -o small/perf.data --drain-every 1ms -- $endless; [ \$? = 1 ] && mv small/perf.data ."
has said 'perf.data: cannot write: No space left'
decode perf.data
lacks err 'did not finish|cut short'
is_one_end head
perf_agrees perf.data

# A flight recorder saves the last bytes: on request, and when the command crashes.
use_cpus 1
capture "$(once_tracing 'killall -STOP handover; usleep 5000; killall -USR2 csrecord; usleep 50000;
	echo save >fifo; usleep 50000; killall -CONT handover; usleep 5000; killall -SEGV handover')
	csrecord --flight-recorder=8K --control fifo -- $endless"
has said 'no new trace to save'
has said 'handover was ended by signal 11.*run csreport --crash perf.data$'
equal saves 'perf.data perf.data.0001' "$(echo perf.data*)"
decode perf.data
is_one_end tail
between 'instructions in 8 KiB' 10000 100000 "$(instructions)"
decode perf.data.0001
between 'instructions in the first save' 10000 100000 "$(instructions)"
