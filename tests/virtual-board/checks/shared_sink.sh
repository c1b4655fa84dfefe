# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# Two threads that hand work to each other, on CPUs that really run at once. The model counts each
# byte that the sink took or lost. $RUNS and $PERF_RUNS set how many runs there are.
# Machines: 6.1-hikey620 6.12-hikey960
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

# More CPUs than the host has would take turns.
BOARD_BOOT_OPTIONS=maxcpus=2
export BOARD_BOOT_OPTIONS
boot_parallel

# instructions_in FILE: how many the threads of the report in out have in that list of the truth.
instructions_in() {
	grep -E "^($(jq '.functions[].tid' out | paste -s -d '|')) " "$host/$1" |
		awk '{ sum += $4 } END { print sum }'
}

# each_run RUNS WHAT RECORDER CHECK: CHECK has csreport's JSON in out, and its messages in err.
each_run() {
	lossy=0 complete=0
	for _ in $(seq "$1"); do
		capture "$3 handover 30 50'"
		decoding csreport --json --sort thread
		lost=$(jq '.dropped + .abandoned + .overwritten' "$host/bytes.json")
		lossy=$((lossy + (lost > 0)))
		to_report=$lost
		if [ "$(jq .health.complete out)" = true ]; then
			complete=$((complete + 1))
			# A unit that traced no instruction has sent 15 bytes: A-Sync and Trace Info.
			to_report=$((lost % 15))
			equal "bytes lost from a complete run, besides syncs" 0 "$to_report"
			[ "$lost" = 0 ] || holds ".[0].instructions == $(instructions_in traced.txt)"
		fi
		$4
	done
	figure "$2: $lossy of $1 runs lost bytes, $complete were complete"
}

loses_nothing() {
	equal "bytes lost" 0 "$lost"
	holds '.[0].functions | length == 2'
	lacks said warning
	holds "(.[0].instructions - $(instructions_in ran.txt)) as \$extra |
		\$extra == 0 or (\$extra < 0 and (.[0].health.complete | not))"
}

has_each_byte_once() {
	holds "(.[0].health.complete | not) or .[0].instructions == $(instructions_in traced.txt)"
	[ "$to_report" = 0 ] || has err 'met at a shared sink|reported lost trace'
	decoding csdecode --format=summary --json
	delivered=$(jq '.captured - .abandoned - .overwritten' "$host/bytes.json")
	# Runs that hold only a sync are all alike, so one may be taken for a repeat of another.
	between "bytes read" $((delivered - $(jq .sync_only "$host/bytes.json"))) "$delivered" \
		"$(jq .bytes.total out)"
}

says_what_it_lost() {
	[ "$to_report" = 0 ] || has said 'warning: trace (may be missing|was lost)'
	has_each_byte_once
}

each_run "${RUNS:-50}" "as root" "sh -c 'csrecord" loses_nothing

run board 'echo 2 >/proc/sys/kernel/perf_event_paranoid'
each_run "${RUNS:-50}" "as a user" "su user -c 'csrecord" says_what_it_lost
[ "$lossy" -gt 0 ] || fail "no run met the race, so nothing is proved"

each_run 10 "into an ETF" "sh -c 'csrecord --sink etf --drain-every 60" says_what_it_lost
each_run "${PERF_RUNS:-3}" "by perf" "sh -c 'perf record -N -e cs_etm//u" has_each_byte_once
