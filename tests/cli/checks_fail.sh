#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The checks of the other tests fail when they should, and when they cannot check at all.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# verdict CODE SCRIPT: runs it as a test of its own.
# shellcheck disable=SC2016
verdict() {
	exits "$1" sh -c '. "$top_srcdir/tests/cli/helpers.sh"
		. "$top_srcdir/tests/cli/record_helpers.sh"
		echo text >file
		echo 1 2 >out
		eval "$1"' sh "$2"
}

verdict 0 'has file ex; lacks file other; holds ".[] > 0"; between n 1 3 2; same file file'
verdict 77 'skip reason'
while read -r script; do
	verdict 1 "$script"
done <<'END'
lacks file ex
lacks absent ex
lacks . ex
lacks file '('
has file other
has file ''
has absent ex
holds '.[] == 2'
holds 'empty'
holds '('
: >out; holds true
: >empty; same empty empty
same file absent
equal nothing '' ''
between n 1 3 4
between n 1 3 ''
between n 1 3 many
: "$(lines absent)"
: "$(build_id file)"
: >out; equal listings "$(events)" "$(events)"
lacks file ex; skip reason
END
