# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# Before Linux 6.3, a reset through sysfs changes a unit's trace ID, and no record says so.
# Machines: 6.1-hikey620
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

# Each CPU has its own instructions.
has_right_cpus() {
	for cpu in 0 7; do
		decode perf.data --cpu $cpu
		grep -E "$(decoded_threads)" "$host/traced.txt" | awk -v cpu=$cpu '$5 == cpu' |
			each_instruction >traced
		counts_are traced
		is_complete
	done
}

boot
run board 'echo 1 >/sys/bus/coresight/devices/etm7/reset'

# The register has the new ID only once the unit has been enabled, too late for a pipe's header.
capture 'csrecord -o - -- handover 5 100 >perf.data'
has_right_cpus
has err 'trace IDs are taken to be CPU \+ 1'

run board 'echo 1 >/sys/bus/coresight/devices/etm0/reset'
record -- handover 5 100
has_right_cpus
lacks err 'trace ID'

apart capture 'perf record -N -e cs_etm//u -- handover 5 100'
has_right_cpus
has err 'trace IDs are taken to be CPU \+ 1'

capture 'perf record -N -e cs_etm//u --per-thread -- words'
decode perf.data
is_what_was_traced
