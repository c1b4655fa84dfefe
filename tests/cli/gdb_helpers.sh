# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# For tests that run gdb on a trace, and on the live program. Source it after helpers.sh.

command -v gdb-multiarch >/dev/null || skip "install gdb-multiarch"
export HOME="${work:?}"
unset DEBUGINFOD_URLS

# run_gdb ARGUMENT...: with the commands on standard input, each of which is echoed after "> ". It
# goes on after one fails. The file out gets what they print.
run_gdb() {
	while IFS= read -r line; do
		set -- "$@" -ex "echo > $line\\n" -ex "$line"
	done
	exits 0 timeout 600 gdb-multiarch -nx -q -batch -iex 'set print frame-arguments none' \
		-iex 'set print entry-values no' -iex 'set logging redirect on' \
		-iex 'set logging overwrite on' -iex 'set logging enabled on' "$@" -ex 'echo \n' </dev/null
	mv gdb.txt out
	lacks out 'internal-error|Ignoring packet|Remote connection closed|warning: while parsing'
}

# on_trace PROGRAM CSDECODE-ARGUMENTS: without a PROGRAM, gdb is left to find it.
on_trace() {
	run_gdb ${1:+"$1"} -ex "target remote | csdecode -q --gdb $2"
}

# on_qemu aarch64|arm SYSROOT PROGRAM [ARGUMENT]...: run just as tracesim runs it.
on_qemu() {
	qemu=$(command -v "qemu-$1") cpu=cortex-a53 sysroot=$2
	[ "$1" = aarch64 ] || cpu=cortex-a15
	shift 2
	rm -f socket
	env -i "$qemu" -seed 1 -cpu $cpu -L "$sysroot" -0 "${1##*/}" -g socket "$@" \
		</dev/null >qemu.out 2>&1 &
	while [ ! -S socket ] && kill -0 $!; do sleep 0.02; done
	run_gdb "$1" -iex "set sysroot $sysroot" \
		-iex "set debug-file-directory $sysroot/usr/lib/debug" -ex 'target remote socket'
	kill -9 $! 2>/dev/null || :
	wait $! || :
}

# From the command "echo" in out on: where gdb was after each, without what only one side can say.
transcript() {
	sed -En '/^> echo$/,$ {
		s/ from [^ ]*\/([^/]*)$/ from \1/
		/^(Value returned|Program stopped|Reading |warning: File|$)/d
		p
	}' out
}

# The frames that each "bt" in out printed, as one line.
backtraces() {
	transcript | awk '/^#0/ && seen++ { print "" } /^#/ { printf "%s ", $0 } END { print "" }'
}

# after COMMAND: what the last such command printed in out.
after() {
	awk -v command="> $1" '/^> / { on = $0 == command; if (on) text = ""; next }
		on { text = text $0 "\n" } END { printf "%s", text }' out >said
}

# random_places FOLDER COUNT: commands that go to so many of the instructions that tracesim listed
# there, in turn, and print the backtrace. None is just after an exclusive load: a stop there makes
# the live program's store fail, so that it goes round once more than the traced one.
random_places() {
	csdecode -q "$1/perf.data" --sysroot "$1/sysroot" |
		grep -E -A 7 ' (lda?x[rp]|ldrex|ldaex)[bhd]? ' | cut -d ' ' -f 1 | sort -u >exclusive
	[ -s exclusive ] || fail "the C library's locks have no exclusive loads"
	set -- "$1/thread-1000.txt" "$2"
	awk -v count="$2" -v total="$(lines "$1")" 'BEGIN {
			while ((getline address <"exclusive") > 0) exclusive[address]
			srand(1)
			print "echo"
		}
		NR > 1 { hits[$1]++ }
		NR > 1 && !(("0x" $1) in exclusive) && rand() * (total - NR + 1) < count {
			printf "tbreak *0x%s\nignore $bpnum %d\ncontinue\nbt\n", $1, hits[$1] - 1
			count--
			split("", hits)
		}' "$1"
}
