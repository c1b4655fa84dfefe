#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Android's own recordings. Their programs are not among the captures: to compare with
# simpleperf's results too, set TRACECS_SIMPLEPERF_PROGRAMS to a folder that holds them.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

need_captures
recordings=$TRACECS_CAPTURES/simpleperf

# lacks_file RECORDING PATH BUILD-ID
lacks_file() {
	exits 1 csdecode "$recordings/$1" --format=summary --json
	holds ".[0].missing | any(.path == \"$2\" and (.build_id | startswith(\"$3\")) and .entered > 0)"
	has err 'no code to decode with'
}

lacks_file perf_etm.data /data/local/tmp/etm_test_loop 0c9a20bf9c009d0e4e8bbf9fad0300ae
lacks_file perf_with_unformatted_trace.data /data/local/tmp/etm_test_loop 0c9a20bf9c009d0e4e8bbf9fad0300ae
lacks_file perf_for_small_binary.data /data/local/tmp/etm/etm_test_loop_small b9988f5e72de4b2580f98bef0ae8e4a0
lacks_file perf_kernel.data /vendor/lib/modules/rq_stats.ko a535d7222f9f01d1
exits 1 csreport "$recordings/perf_with_missing_aux_data.data"
has err 'did not save all the trace'
has err 'holds no trace'

programs=${TRACECS_SIMPLEPERF_PROGRAMS-}
if [ -z "$programs" ]; then
	echo "TRACECS_SIMPLEPERF_PROGRAMS is not set, so ranges are not compared"
	exit 0
fi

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
