#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Android's own recordings, without their programs: each names what it lacks.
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
