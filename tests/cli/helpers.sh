# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2034
# A test runs in a temporary folder. It goes on after a failed check, and fails at its end.
set -eu
export LC_ALL=C

top_srcdir=${top_srcdir:?run this through make check}
top_builddir=${top_builddir:?run this through make check}
PATH=$top_builddir:$PATH
fixtures=$top_srcdir/fixtures
snapshots=${TRACECS_CAPTURES-}/snapshots
a64=aarch64-linux-gnu
a32=arm-linux-gnueabihf
last=

finish() {
	code=$?
	[ ! -e "$work/.failed" ] || code=1
	cd /
	chmod -R u+w "$work"
	rm -rf "$work"
	exit "$code"
}

work=$(mktemp -d)
trap finish EXIT
trap 'exit 1' HUP INT TERM
cd "$work"
# perf reads its standard input if that is a pipe.
exec </dev/null

# The mark is a file so that it outlives a subshell.
fail() {
	printf 'FAILED: %s\n  after: %s\n' "$*" "$last" >&2
	: >"$work/.failed"
}

skip() {
	echo "skipped: $*"
	exit 77
}

need_captures() {
	[ -f "$snapshots/expected.json" ] ||
		skip "the hardware captures are not in ${TRACECS_CAPTURES-} (set TRACECS_CAPTURES)"
}

# exits CODE COMMAND...: leaves the command's output in the files out and err.
exits() {
	wanted=$1
	shift
	last=$*
	got=0
	"$@" >out 2>err || got=$?
	[ "$got" = "$wanted" ] || fail "exit code $got, not $wanted: $(head -n 40 err)"
}

run() {
	exits 0 "$@"
}

# equal WHAT EXPECTED ACTUAL
equal() {
	if [ -z "$2" ] || [ "$2" != "$3" ]; then
		fail "$1: expected '$2', got '$3'"
	fi
}

# same EXPECTED-FILE ACTUAL-FILE: an empty expectation would prove nothing.
same() {
	[ -s "$1" ] || fail "$1 is empty"
	cmp -s "$1" "$2" || fail "$1 (<) and $2 (>) differ: $(diff "$1" "$2" 2>&1 | head -n 12)"
}

# has FILE EXTENDED-REGEX: an empty pattern would prove nothing.
has() {
	[ -n "$2" ] || fail "the pattern for $1 is empty"
	grep -Eq -- "$2" "$1" || fail "no '$2' in $1: $(head -n 5 "$1")"
}

# lacks FILE EXTENDED-REGEX: grep gives 1 for no match, and 2 if it could not search.
lacks() {
	grep_status=0
	grep -Eq -- "$2" "$1" || grep_status=$?
	case $grep_status in
	0) fail "'$2' in $1: $(grep -E -- "$2" "$1" | head -n 5)" ;;
	1) ;;
	*) fail "cannot search $1 for '$2'" ;;
	esac
}

# holds JQ-CONDITION: of the array of all the JSON values in out. jq -e alone would judge only the
# last of several results.
holds() {
	jq -es "length > 0 and ([$1] | length > 0 and all)" out >/dev/null ||
		fail "not true: $1: $(head -c 400 out)"
}

lines() {
	grep -c '' "$1" || [ -f "$1" ] || fail "there is no file $1"
}

# between WHAT LEAST MOST NUMBER
between() {
	# A comparison with what is no number is false, whichever way it is asked.
	if ! { [ "$4" -ge "$2" ] && [ "$4" -le "$3" ]; }; then
		fail "$1: $4 is not from $2 to $3"
	fi
}

digest() {
	sha256sum | cut -d ' ' -f 1
}

build_id() {
	readelf -n "$1" | sed -n 's/.*Build ID: //p' | grep . || fail "$1 has no build ID"
}

# The digest of the listing in out, without the names of its sources.
events() {
	grep -qv '^==' out || fail "there are no events in out"
	grep -v '^==' out | digest
}

# Between bytes and their hex digits, which are in pairs with any space between them.
tohex() {
	od -An -v -tx1 -w1 | tr -d ' '
}

unhex() {
	tr -d ' \n' | tr a-f A-F | basenc --base16 -d
}

# The addresses in the listing in out, as the simulator writes them.
addresses() {
	awk '/^0x/ { print substr($1, 3) }' out
}

# The JSON report in out as lines of "COUNT KEY", hottest first. KEY is a jq expression.
counts_by() {
	jq -r ".functions[] | \"\\(.self) \\($1)\"" out | sort -k1,1nr -k2
}

# Lines on standard input, counted in the same form.
tally() {
	sort | uniq -c | sed 's/^ *//' | sort -k1,1nr -k2
}

# For awk programs: source_id() is the trace ID in a "==" heading, as two hex digits.
# shellcheck disable=SC2016
awk_source_id='
function source_id(    digits) {
	digits = match($0, /trace ID 0x[0-9a-f]+/) ? substr($0, RSTART + 11, RLENGTH - 11) : "0"
	return length(digits) < 2 ? "0" digits : digits
}'

# The same for hex(), the value of such digits.
awk_hex='
function hex(text,    i, value) {
	sub(/^0x/, "", text)
	for (i = 1; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}'

# For jq programs: a function's name as it is written where no object stands beside it.
jq_shown='def shown: if .name | startswith("0x") then "\(.object)+\(.name)" else .name end;'
