# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2034,SC2154
# For tests that record on the fake kernel. docs/testing.md lists its variables.

command -v perf >/dev/null || fail "perf is missing: install the package linux-perf"
PATH=$top_builddir/tests:$PATH
# Keeps out the user's build ID cache and perf configuration.
export HOME="$work"
export FAKE_CACHE="$work/cache"
export FAKE_ROOT FAKE_TRACE='' FAKE_FAULT='' FAKE_HEAD_START=''
cp "$fixtures/threads/threads" "$fixtures/sort/sort" .

# board NAME [BOARD FAULT...]
board() {
	FAKE_ROOT=$work/$1
	tree=$1
	[ $# = 1 ] || shift
	from=$1
	shift
	[ -d "$FAKE_ROOT" ] || "$top_srcdir/tests/boards/make-tree" "$from" "$work/$tree" "$@"
}

# by_thread [SORT-KEY]: a workload without --cpus has one thread, whose lines are in order.
by_thread() {
	case $FAKE_TRACE in
	*--cpus*) sort -s -t ' ' -k2,2 "$@" ;;
	*) cat ;;
	esac
}

# workload TRACESIM-ARGUMENT...: with the next recording, "ran" gets all that QEMU runs, as
# "PID TID ADDRESS". The lines of "order" go on with "CPU NANOSECONDS".
workload() {
	FAKE_TRACE=$*
	rm -f ran "$FAKE_CACHE"
}

first_three() {
	awk '{ print $1 " " $2 " " $3 }' "$@"
}

# record ARGUMENT...: "said" gets the messages.
record() {
	rm -rf perf.data*
	run csrecord-fake "$@"
	recording="FAKE_TRACE='$FAKE_TRACE' FAKE_FAULT=$FAKE_FAULT csrecord $*"
	cp err said
	FAKE_FAULT='' FAKE_HEAD_START=''
	[ ! -e ran ] || return 0
	by_thread -k5,5 <"$FAKE_ROOT/truth/ran.txt" >order
	first_three order >ran
}

# The same, and "delivered" gets what the hardware handed over, in the form of "ran".
record_part() {
	record "$@"
	by_thread -k4,4 <"$FAKE_ROOT/truth/delivered.txt" | first_three >delivered
}

# decode ARGUMENT...: into "decoded".
decode() {
	run csdecode --json --sysroot "$FAKE_ROOT" "$@"
	last="$recording; $last"
	# To split every line takes several times as long as the decode.
	awk '/^."type":"insn"/ {
		at = index($0, "\"0x")
		if (substr($0, 1, at) != head) {
			split(head = substr($0, 1, at), field, /[:,]/)
			who = field[10] " " field[12] " "
		}
		address = substr($0, at + 3, 17)
		print who substr(address, 1, index(address, "\"") - 1)
	}' out | by_thread >decoded
}

# perf_decodes EXPECTED-FILE
perf_decodes() {
	run perf script --symfs "$FAKE_ROOT" --itrace=i1i -F pid,tid,ip
	last="$recording; $last"
	tr / ' ' <out | first_three | by_thread >from-perf
	same "$1" from-perf
}

# both_decode EXPECTED-FILE [CSDECODE-OPTION]...
both_decode() {
	expected=$1
	shift
	perf_decodes "$expected"
	decode perf.data "$@"
	same "$expected" decoded
}

# is_part_of WHOLE-FILE head|tail: each thread in "decoded" is that end of its whole.
is_part_of() {
	cut -d ' ' -f 2 decoded | uniq -c | while read -r count tid; do
		grep " $tid " "$1" | "$2" -n "$count"
	done >part
	same part decoded
}
