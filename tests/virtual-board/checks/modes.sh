# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2016
# Each way of recording gives the counts of what QEMU ran, with our tools and with perf.
# Machines: 6.1-hikey620 6.12-hikey960
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

# has_register NAME HEX, in the metadata as perf reads it.
has_register() {
	run perf report -D -i perf.data
	has out "^[[:space:]]*$1[[:space:]]+(0x)?$2\$"
}

boot

record -- words
equal messages 1 "$(lines said)"
has said '^csrecord: wrote [0-9]+ KiB of trace to perf.data$'
decode perf.data
is_what_ran 1
perf_agrees perf.data
figure "a command: $(instructions) instructions"
equal mode 600 "$(stat -c %a perf.data)"
has_register TRCCONFIGR 840
run perf evlist -v
has out 'exclude_guest: 1'
run perf buildid-list
has out "^$(build_id "$files/programs/words") /bin/words\$"

# Each feature of the trace unit, with the trace of whole CPUs and with each task's own.
for way in '' --per-task; do
	apart record $way --return-stack --cycle-counts -- handover 20 100
	decode perf.data
	is_what_ran 2
	has_register TRCCONFIGR 1850
	decoding csdecode --json --format=ranges
	has out '"type":"cycles"'
	apart record $way --branch-broadcast --no-timestamps -- handover 20 100
	decode perf.data
	is_what_ran 2
	decoding csdecode --json --format=ranges
	lacks out '"type":"timestamp"'
done

# A process that is already there.
attach() {
	run board 'rm -f go; mkfifo go; handover 20 100 wait <>go & sleep 0.1; echo $!'
	capture "csrecord $1 -p $(cat out) & sleep 0.3; echo >go; wait \$!"
}

for way in '' --per-task; do
	apart attach "$way"
	decode perf.data
	is_what_ran 2
	perf_agrees perf.data
done

# Some CPUs. perf finds a buffer by its index, which must be the CPU's number.
record -C 4-7 -- handover 20 100
decode perf.data
is_what_its_threads_traced
is_complete
perf_agrees perf.data
run perf report -D -i perf.data
has out 'PERF_RECORD_AUXTRACE .* idx: [4-7] '
sed -n 's/.*PERF_RECORD_AUXTRACE .* idx: \([0-9]*\) .* cpu: \([0-9]*\)$/\1 \2/p' out >indexes
equal 'indexes that are not their CPU' 0 "$(awk '$1 != $2' indexes | wc -l)"

# A sink of a few KiB, which on the HiKey 960 only one cluster reaches. If no task leaves its CPU for
# a millisecond, csrecord must stop to empty such a sink, and marks a gap. That is rare here.
for _ in 1 2 3; do
	apart record --sink tmc_etf0 -C 0-3 --filter work@/bin/handover -- taskset -c 0-3 handover 20 100
	grep -q 'stopped to empty the sink' said || break
done
decode perf.data
is_what_was_traced
is_complete

# The pipe form. The command's output must stay out of it.
capture 'csrecord -o - -- words >perf.data'
decode perf.data
is_what_ran 1
has said '^[^c]'
mkfifo pipe
cat perf.data >pipe &
perf_agrees - <pipe

# As a stream, in small pieces: two threads whose CPUs share a sink, over many rounds.
capture 'csrecord -o - --drain-every 50us -- handover 40 300 >perf.data'
decode perf.data
is_what_ran 2
decoding csdecode --json --format=calls perf.data
mv out as-file
run "$top_builddir/tests/trickle" 2 calls perf.data "$files/root" "$files/programs"
same as-file out

# The end of a run.
apart record --flight-recorder=32K -- words
decode perf.data
is_one_end tail
between 'instructions in 32 KiB' 100000 400000 "$(instructions)"
lacks err warning
