#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# --follow, and streams in random pieces, give what the same bytes give as a file.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

export HOME="$work"
cp "$fixtures/sort/sort" "$fixtures/threads/threads" .

# eventually COMMAND...: waits for it, and fails the test after 30 seconds.
eventually() {
	for _ in $(seq 600); do
		"$@" && return
		sleep 0.05
	done
	fail "still not true: $*"
}

# A file's runs that lie in several AUXTRACE records are copied, and then have other offsets.
without_offsets() {
	sed 's/,"offset":[0-9]*//' out
}

# trickles FILE CODE-OPTION CODE
trickles() {
	for format in ranges calls flat; do
		if [ $format = flat ]; then
			run csreport --json "$@"
		else
			run csdecode --json --format=$format "$@"
		fi
		without_offsets >expected
		sed -n 's/^[a-z]*: warning/warning/p' err >expected-warnings
		seed=$((seed + 1))
		run "$top_builddir/tests/trickle" $seed $format "$1" "$3"
		without_offsets >got
		same expected got
		sed -n '/^warning/p' err | cmp -s - expected-warnings || fail "other warnings: $(cat err)"
	done
}

seed=0
for options in '--perf=per-thread' '--perf=per-cpu --context-ids --timestamps --virtual-time' \
	'--perf=per-cpu --hardware-ids --context-ids --timestamps' \
	'--perf=per-cpu --ete --unformatted --context-ids --timestamps --virtual-time' \
	'--perf=per-cpu --context-ids'; do
	rm -rf trace
	# shellcheck disable=SC2086
	case $options in
	*per-thread*) run "$TRACESIM" -o trace --pipe --slice=700 $options ./sort ;;
	*) run "$TRACESIM" -o trace --pipe --cpus=2 --slice=700 $options ./threads --and ./sort ;;
	esac
	trickles trace/perf.data --sysroot trace/sysroot
done
# Records are multiples of 8 bytes long, so an odd length ends inside one.
head -c $(($(wc -c <trace/perf.data) * 3 / 4 | 1)) trace/perf.data >cut.data
trickles cut.data --sysroot trace/sysroot
has err 'cut short'
run "$TRACESIM" -o plain --unformatted --return-stack ./sort
trickles plain/*.bin --elf sort

# A job opens its output in its own time, so `out` is emptied before each one that is waited for.
has_printed() {
	awk 'END { exit NR < 20000 }' out
}

# What has come is printed while the pipe is still open.
run csdecode "$fixtures/sort/trace.bin" --elf sort
addresses >whole
mkfifo pipe
: >out
csdecode --follow - --elf sort <pipe >out 2>err &
exec 3>pipe
head -c 6000 "$fixtures/sort/trace.bin" >&3
eventually has_printed
tail -c +6001 "$fixtures/sort/trace.bin" >&3
exec 3>&-
wait $! || fail "csdecode --follow failed: $(cat err)"
addresses >got
same whole got

# A growing file is followed until a signal.
head -c 6000 "$fixtures/sort/trace.bin" >growing
: >out
csdecode --follow growing --elf sort --strict >out 2>err &
eventually has_printed
tail -c +6001 "$fixtures/sort/trace.bin" >>growing
kill -s TERM $!
wait $! || fail "csdecode --follow failed: $(cat err)"
addresses >got
same whole got

# The signal ends the input, and not the tool, so its files are written.
has_read_all() {
	grep -qs "^pos:[[:space:]]*$(wc -c <growing)\$" /proc/"$1"/fdinfo/*
}
env --default-signal=INT csreport --follow growing --elf sort -o report --save grown.counts 2>err &
eventually has_read_all $!
kill -s INT $!
wait $! || fail "csreport --follow failed: $(cat err)"
has report "^# $(lines whole) instructions; complete"
run csreport grown.counts --elf sort
has out "^# $(lines whole) instructions"

# in_two_parts COMMAND...: gives it the recording on a pipe, with a pause in the middle.
in_two_parts() {
	{
		head -c 20000 trace/perf.data
		sleep 0.6
		tail -c +20001 trace/perf.data
	} | "$@" --follow - --sysroot trace/sysroot >out 2>err || fail "$*: $(cat err)"
}

for command in csreport 'csreport --format=annotate' 'cscov --format=lcov'; do
	# shellcheck disable=SC2086
	run $command trace/perf.data --sysroot trace/sysroot
	mv out expected
	# shellcheck disable=SC2086
	in_two_parts $command
	same expected out
done
in_two_parts csreport -g --save counts
run cscov --format=lcov counts --sysroot trace/sysroot
same expected out

# On a terminal the top of the report shows meanwhile, and gives way to the whole.
for tool in csreport cscov; do
	TERM=xterm script -qefc "$tool --follow pipe --elf sort" screen >/dev/null &
	exec 3>pipe
	head -c 6000 "$fixtures/sort/trace.bin" >&3
	eventually grep -q 'sort' screen
	eventually grep -q '%' screen
	tail -c +6001 "$fixtures/sort/trace.bin" >&3
	exec 3>&-
	wait $! || fail "$tool --follow failed: $(cat screen)"
	run $tool "$fixtures/sort/trace.bin" --elf sort
	tr -d '\r' <screen | sed -z 's/.*\x1b\[J//' | grep -v "^$tool: \|^Script done" | grep . >got
	grep . out >expected
	same expected got
done

# refuses MESSAGE FILE OPTION...: with the pipe still open.
refuses() {
	message=$1
	csdecode --follow pipe --elf sort "$3" >out 2>err &
	exec 3>pipe
	cat "$2" >&3 || :
	! wait $! || fail "$2 $3 was not refused"
	exec 3>&-
	has err "$message"
}

gzip <"$fixtures/sort/trace.bin" >packed
refuses 'compressed; unpack it' packed -q
refuses 'write to a pipe, with -o -' "$fixtures/perf/perf.data" -q
refuses 'finding the last part needs all' /dev/null --last=10i
refuses 'packets are listed' /dev/null --format=packets
refuses 'seeking needs all' /dev/null --backtrace
exits 2 csdecode --follow growing growing
has err 'takes one input'
exits 2 csdecode --follow "$fixtures/sort"
has err 'this is a directory'
exits 1 csdecode --follow - --elf sort
has err 'empty'
