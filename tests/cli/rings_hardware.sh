#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The end of a real ETR's trace, laid out as a circular buffer holds it, ends where it really did.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
need_captures

capture=$snapshots/bugfix-exact-match
# shellcheck disable=SC2046 # The capture's paths have no spaces.
set -- $(tr -d '\r' <"$capture/cpu_0.ini" | awk -F = -v folder="$capture" '
	$1 == "file" { file = $2 } $1 == "address" { print "--raw-image=" folder "/" file "@" $2 }')
tail -c 65536 "$capture/cstrace.bin" >newest
run csdecode newest "$@" --last 300 --format=ranges
lacks err 'circular'
grep '^0x' out >end
for pointer in $(seq 1024 4112 65000); do
	{ tail -c "$pointer" newest && head -c $((65536 - pointer)) newest; } >ring
	run csdecode ring "$@" --last 300 --format=ranges
	has err "a circular buffer whose oldest byte is $pointer"
	grep '^0x' out >decoded
	same end decoded
done
