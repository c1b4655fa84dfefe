# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2034
# For the checks that tests/virtual-board/run runs. Each boots a board of its own.
. "${top_srcdir:?run this through tests/virtual-board/run}/tests/cli/helpers.sh"

machine=${machine:?} files=${files:?}
version=${machine%-*}
host=$work/host
qemu=
# "run" redirects standard error.
exec 3>&2
# Keeps out the user's build ID cache and perf configuration.
export HOME="$work"

stop_board() {
	[ -z "$qemu" ] || kill "$qemu" 2>/dev/null || :
	[ -z "$qemu" ] || wait "$qemu" || :
	qemu=
}

trap 'code=$?; stop_board; (exit $code) && finish || finish' EXIT

# answer FIFO: the next line from it. QEMU alone writes there, so its end is the end of the test.
answer() {
	read -r reply <&"$1" || {
		fail "the board has stopped: $(cat "$host/qemu.txt"; tail -n 150 "$host/console.txt")" 2>&3
		exit 1
	}
}

# boot_with QEMU-ARGUMENT...
boot_with() {
	stop_board
	rm -rf "$host"
	mkdir "$host"
	mkfifo "$host/commands.in" "$host/commands.out" "$host/truth.in" "$host/truth.out"
	timeout 900 "$top_srcdir/tests/virtual-board/boot" "$top_builddir" "$files" "$machine" "$host" \
		"$@" >"$host/qemu.txt" 2>&1 8>"$host/commands.out" 9>"$host/truth.out" &
	qemu=$!
	exec 8<"$host/commands.out" 9<"$host/truth.out" 6<>"$host/commands.in" 7<>"$host/truth.in"
	answer 8
}

# boot: the CPUs take turns, and an instruction takes a nanosecond however busy
# the host is. Before QEMU 8, a CPU that never sleeps keeps those after it from their turns.
boot() {
	boot_with -icount shift=0
}

# boot_parallel: each CPU is a thread of the host's, and time is the host's.
#
# If one CPU patches an instruction that another is running, QEMU may keep running the old one. Linux
# patches its scheduler when the first perf event opens, and a second after the last has closed, and
# it crashes or hangs if one of those patches is lost. So one event stays open until the end.
boot_parallel() {
	boot_with -accel tcg,thread=multi
	run board 'taskset -c 0 perf stat -e dummy sleep 1d >/dev/null 2>&1 &
		until ls -l /proc/$!/fd | grep -q perf_event; do kill -0 $! || exit; sleep 1; done'
}

# board SHELL-COMMAND: runs it there as root, in /tmp. Use it after "run" or "exits".
board() {
	printf '%s\n' "$*" | tr '\n' ' ' >&6
	echo >&6
	answer 8
	cat "$host/board.out"
	cat "$host/board.err" >&2
	return "$reply"
}

# take PATTERN: moves those files from the board's /tmp to here.
take() {
	run board "tar -cf /taken.tar $1 && mv /taken.tar /host && rm -r $1"
	# shellcheck disable=SC2086
	rm -rf $1
	tar -xmf "$host/taken.tar"
}

# truth keep|forget: see model/truth.h for the files that this leaves in $host.
truth() {
	echo "$1" >&7
	answer 9
}

# capture SHELL-COMMAND [OUTPUT]: runs a recorder on the board and takes its output, by default
# perf.data. "said" gets its messages, and the truth is that of this command.
capture() {
	truth forget
	run board "$1"
	cp err said
	truth keep
	take "${2-perf.data*}"
	last="$1, which said '$(cat said)'"
}

# use_cpus LIST: for all that runs on the board from now on.
use_cpus() {
	run board "taskset -p -c $1 1"
}

# apart COMMAND...: repeats a recording of tasks' own trace until no two CPUs met at the sink in it.
# What happens when they do is for shared_sink.sh.
apart() {
	for _ in $(seq 10); do
		"$@"
		csdecode --format=packets perf.data 2>&1 >/dev/null | grep -q 'met at a shared sink' ||
			return 0
	done
}

# record CSRECORD-ARGUMENT...
record() {
	capture "csrecord $*"
}

# The truth on standard input as lines of "TID ADDRESS".
each_instruction() {
	awk '{ for (i = 0; i < $4; i++) printf "%s %s%03x\n", $1, $2, $3 + 4 * i }'
}

# decoding TOOL ARGUMENT...: with the board's code. Only a --bundle has the vDSO.
decoding() {
	recording=$last
	run "$@" --sysroot "$files/root" --symdir "$files/programs"
	last="$recording; $*"
}

# decode INPUT [OPTION]...: into "decoded" as lines of "TID ADDRESS", and csreport's JSON by thread
# into "report".
decode() {
	decoding csdecode --json "$@"
	awk '/^."type":"insn"/ {
		at = index($0, "\"0x")
		tid = match($0, /"tid":[0-9]+/) ? substr($0, RSTART + 6, RLENGTH - 6) : "none"
		address = substr($0, at + 3, 17)
		print tid, substr(address, 1, index(address, "\"") - 1)
	}' out >decoded
	decoding csreport --json --sort thread "$@"
	cp out report
}

# The IDs of the threads in "decoded", as a pattern for lines that begin with one.
decoded_threads() {
	echo "^($(cut -d ' ' -f 1 decoded | sort -u | paste -s -d '|')) "
}

# counts_are EXPECTED-FILE: lines of "TID ADDRESS", in any order. csdecode must have each of them as
# often, and csreport the same number for each thread.
counts_are() {
	sort "$1" >expected.sorted
	sort decoded >decoded.sorted
	same expected.sorted decoded.sorted
	cut -d ' ' -f 1 "$1" | tally >expected.threads
	jq -r '.functions[] | "\(.self) \(.tid)"' report | sort -k1,1nr -k2 >reported.threads
	same expected.threads reported.threads
}

is_complete() {
	[ "$(jq .health.complete report)" = true ] ||
		fail "the report is incomplete: $(jq -c .health report)"
}

# is_incomplete PATTERN: of the warning.
is_incomplete() {
	equal completeness false "$(jq .health.complete report)"
	has err "$1"
}

# is_what_ran THREADS: the decode is complete, and has all that so many threads ran in user space.
is_what_ran() {
	equal threads "$1" "$(jq '.functions | length' report)"
	grep -E "$(decoded_threads)" "$host/ran.txt" | each_instruction >ran
	counts_are ran
	is_complete
}

# The decode has all that the trace units traced.
is_what_was_traced() {
	each_instruction <"$host/traced.txt" >traced
	counts_are traced
}

# The same for the threads that it has.
is_what_its_threads_traced() {
	grep -E "$(decoded_threads)" "$host/traced.txt" | each_instruction >traced
	counts_are traced
}

# is_one_end head|tail: each thread in the decode is that end of what it traced, in order.
is_one_end() {
	sort -s -k 1,1 decoded >by-thread
	cut -d ' ' -f 1 by-thread | uniq -c | while read -r count tid; do
		grep "^$tid " "$host/traced.txt" | sort -s -n -k 6,6 | each_instruction | "$1" -n "$count"
	done >end
	same end by-thread
}

# perf_agrees INPUT: the host's perf finds the instructions in "decoded".
perf_agrees() {
	recording=$last
	run perf script -i "$1" --symfs "$files/root" --itrace=i1i -F tid,ip
	last="$recording; $last"
	awk '{ print $1, $2 }' out | sort >from-perf
	sort decoded >decoded.sorted
	same decoded.sorted from-perf
}

instructions() {
	jq .instructions report
}

# figure TEXT: for run to show.
figure() {
	echo "figure: $machine, $*"
}
