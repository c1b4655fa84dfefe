# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# Each way of recording gives the counts of what QEMU ran.
# Machines: 6.1-hikey620 6.12-hikey960
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

boot

# A command, with each feature of the trace unit.
for options in '' '--return-stack --cycle-counts' '--branch-broadcast --no-timestamps'; do
	record "$options -- handover 20 100"
	decode perf.data
	is_what_ran 2
done
record -- words
decode perf.data
is_what_ran 1
figure "a command: $(jq .instructions report) instructions"

# A process that is already there.
run board 'mkfifo go; handover 20 100 wait <>go & sleep 0.1; echo $!'
capture "csrecord -p $(cat out) & sleep 0.3; echo >go; wait \$!"
decode perf.data
is_what_ran 2

# Everything.
record -a -u -k --kcore --bundle code --drain-every 10 -- handover 5 100
take code
decode perf.data --symdir code
is_what_was_traced
figure "-a -u -k: $(jq .instructions report) instructions"

# One function, without the next one's first instructions.
record --filter work -- handover 20 100
decode perf.data
decoding csreport --json perf.data
holds '.[0] | .health.complete and [.functions[].name] == ["work"]'
is_what_was_traced

# The end of a run.
record --flight-recorder=32K -- words
decode perf.data
grep -E "$(decoded_threads)" "$host/traced.txt" | sort -s -n -k 6,6 | each_instruction |
	tail -n "$(jq .instructions report)" >end
same end decoded
holds '.[0].instructions > 100000 and .[0].instructions < 400000'

# Through sysfs, which records no mappings.
capture 'csrecord --sysfs -k --kcore -C 2 -- taskset -c 2 handover 5 100' trace.snapshot
decode trace.snapshot
is_what_was_traced
