#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Android's own recordings decode to the ranges that simpleperf finds in them.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

need_captures
recordings=$TRACECS_CAPTURES/simpleperf
programs=${TRACECS_SIMPLEPERF_PROGRAMS:-$recordings/programs}
[ -d "$programs" ] || skip "simpleperf's traced programs are not in $programs (see docs/testing.md)"

# agrees RECORDING RESULT [SED-SCRIPT]: the script removes the indirect target that simpleperf lacks.
agrees() {
	run csreport "$recordings/$1" --symdir "$programs" --format=autofdo --engine=verify
	sed "${3-}" out >ours
	same "$recordings/$2.data" ours
	run csreport "$recordings/$1" --symdir "$programs" --format=bolt
	sed "${3-}" out >ours
	# perf2bolt refuses these comments.
	grep -v '^//' "$recordings/$2_bolt.data" >theirs
	same theirs ours
}

known_return='s/^1088->10a4:/1088->0:/; s/^B 1088 10a4 /B 1088 0 /'
agrees perf_etm.data perf_inject "$known_return"
agrees perf_with_unformatted_trace.data perf_inject "$known_return"
has out '^B 1088 10a4 1 0$'
agrees perf_for_small_binary.data perf_inject_small

# Its symbols are only in .gnu_debugdata.
run csreport "$recordings/perf_etm.data" --symdir "$programs" --json
holds '.[0].functions | any(.name == "main" and .command == "etm_test_loop")'

run csreport "$recordings/perf_kernel.data" --symdir "$programs" --json --engine=verify
holds '.[0].functions | all(.object == "rq_stats.ko") and any(.name == "wakeup_user")'
holds '.[0].health.suspect == 0'
