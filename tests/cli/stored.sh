#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# What each release of csrecord wrote still decodes whole. saved.sh does the same for counts.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

export HOME="$work"
saved=$fixtures/saved

for recording in version-1.data version-1-snapshot; do
	run csreport "$saved/$recording" --elf "$fixtures/threads/threads" --json --strict
	counts_by .name >counts
	same "$fixtures/threads/functions.txt" counts
done

run csreport "$saved/version-1.data" --symdir "$fixtures" --json --sort=command,thread
counts_by '"\(.command) \(.tid)"' >counts
awk '$1 < 2000 { print $2, "threads", $1 }' "$fixtures/perf/truth.txt" | sort -k1,1nr >expected
same expected counts

# perf 6.1 finds as many instructions.
exits 3 csreport "$saved/version-1-killed.data" --symdir "$fixtures" --json --strict
holds '.[0].instructions == 9132'
has err 'did not finish'
