#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# An earlier recording is deleted only for a newer one with trace, and other files never.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# shellcheck source=tests/cli/record_helpers.sh
. "$top_srcdir/tests/cli/record_helpers.sh"

board hikey620
run csrecord-fake true
cp perf.data first
run csrecord-fake sh -c :
cp perf.data second

unchanged() {
	same second perf.data
	same first perf.data.old
	equal files 'perf.data perf.data.old' "$(echo perf.data*)"
	FAKE_FAULT=
}

exits 1 csrecord-fake -- ./typo
unchanged
for mode in '' --flight-recorder; do
	FAKE_FAULT=silent
	exits 1 csrecord-fake $mode true
	unchanged
done
exits 1 csrecord-fake --max-size 100 true
unchanged

run csrecord-fake true
same second perf.data.old
equal files 'perf.data perf.data.old' "$(echo perf.data*)"

# The name of a program, given to -o by mistake, and again.
for _ in 1 2 3 4; do
	run csrecord-fake -o sort true
	cat err >>said
done
same "$fixtures/sort/sort" sort.old.1
equal files 'sort sort.old sort.old.1' "$(echo sort*)"
has said 'sort.old held something that csrecord did not write, so it is kept as sort.old.1$'
