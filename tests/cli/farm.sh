#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The manual's commands for GNU parallel, here and over ssh, give QEMU's counts for all captures.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

parallel --version 2>/dev/null | grep -q GNU || skip "install parallel"
command -v rsync >/dev/null || skip "install rsync"
# shellcheck source=tests/cli/remote_board.sh
. "$top_srcdir/tests/cli/remote_board.sh"

# rsync needs a login that prints nothing.
sed -i /Welcome/d login
echo "PATH='$PATH'" >>board/profile
export PARALLEL_SSH="$CSRECORD_SSH"
mkdir builds
cp "$fixtures/perf/perf.data" .
cp "$fixtures/sort/sort" "$fixtures/threads/threads" builds
cut -d ' ' -f 1,3 "$fixtures/perf/counts.txt" | awk '{ print 3 * $1, $2 }' | sort -k1,1nr >wanted

# manual TEXT: runs the manual's command that has this, with this test's host and folder.
manual() {
	command=$(sed -n '/^## Many machines/,/^## B/s/^    //p' "$top_srcdir/docs/counts.md" |
		grep -F -- "$1" | sed "s|host1,host2|2/$board|; s|symdir build|symdir $work/builds|")
	[ -n "$command" ] || fail "docs/counts.md has no command with '$1'"
	run sh -c "$command"
}

for way in 'parallel --halt' 'parallel -S'; do
	rm -rf runs
	mkdir runs
	for name in a b 'c c'; do
		cp perf.data "runs/$name.data"
	done
	manual "$way"
	manual 'all.counts'
	run csreport all.counts --symdir builds --sort=object --json --strict
	counts_by .object >got
	same wanted got
done
has server.log 'auth succeeded'
equal "files left on the host" 0 "$(find board -name '*.data*' | wc -l)"
