#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# csdecode --backtrace shows what gdb shows when QEMU stops there; parts keep those callers.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

command -v gdb-multiarch >/dev/null || skip "install gdb-multiarch"
export HOME="$work"
cat >log.c <<'END'
#include <stdlib.h>

static volatile int sink;

__attribute__((noinline)) void rotate_log(int depth)
{
	for (int i = 0; i < 40; i++)
		sink += i * depth;
}

static inline __attribute__((always_inline)) void flush(int depth)
{
	rotate_log(depth);
	sink++;
}

__attribute__((noinline)) void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	flush(depth);
}

static int compare(const void *a, const void *b)
{
	descend(*(const int *)a);
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	int numbers[] = { 3, 0, 2, 1 };

	qsort(numbers, 4, sizeof(*numbers), compare);
	return numbers[0];
}
END

# Only the program's own frames: gdb cannot see those that the C library left by tail calls.
own_frames() {
	jq -r '.threads[0].frames[] | select(.file // "" | endswith("log.c")) | "\(.name) \(.line)"' out
}

for target in "$a64 aarch64" "$a32 arm"; do
	# shellcheck disable=SC2086
	set -- $target
	"$1-gcc" -O2 -g -static -fno-optimize-sibling-calls log.c -o log
	rm -rf trace socket
	run "$TRACESIM" -o trace ./log
	entry=$("$1-nm" log | awk '$3 == "rotate_log" { sub(/^0*/, "", $1); print $1 }')
	entry=$(printf %x $((0x$entry & ~1)))
	for hit in 1 3 6; do
		at=$(awk -v entry="$entry" -v hit=$hit '$1 == entry && ++n == hit { print NR - 1 + 5 }' trace/truth-10.txt)
		"qemu-$2" -g socket ./log 2>qemu.err &
		while [ ! -S socket ]; do sleep 0.02; done
		gdb-multiarch -nx -batch log -ex 'target remote socket' -ex "break *0x$entry" -ex "ignore 1 $((hit - 1))" \
			-ex continue -ex 'stepi 5' -ex bt -ex kill >gdb.out 2>&1 || fail "gdb: $(cat gdb.out)"
		wait $! || :
		rm -f socket
		sed -En 's/^#[0-9]+ +(0x[0-9a-f]+ in )?([a-z_]+) \(.* at log\.c:([0-9]+)$/\2 \3/p' gdb.out >expected
		run csdecode --backtrace --at "${at}i" --json trace --elf log
		own_frames >got
		same expected got
		holds ".[0] | .instruction == $at and .threads[0].frames[0].address == \"0x$(sed -n "$((at + 1))p" trace/truth-10.txt)\""
	done
	holds '.[0].threads[0].frames[1] | .name == "flush" and .kind == "inlined" and .object == "log"'
	run csdecode --backtrace --at "${at}i" --no-inline trace --elf log
	has out '^#1 +0x[0-9a-f]+ in descend at .*log\.c:13 \[log\]$'

	# A part that lies inside one call.
	run csreport --format=folded --from "${at}i" --to "$((at + 20))i" trace --elf log
	has out ';main;.*;compare;(descend;)+flush[^;]*;rotate_log 20$'
	run csreport --function rotate_log --json --from "${at}i" --to "$((at + 20))i" trace --elf log
	holds '.[0].instructions == 20'
done

run csdecode --backtrace trace --elf log
has out "^# At instruction $(($(lines trace/truth-10.txt) - 1)) of $(lines trace/truth-10.txt)"
has out '^#1 .* in _[Ee]xit'
exits 1 csdecode --backtrace --at "$(lines trace/truth-10.txt)i" trace --elf log
has err 'no instruction lies at'
exits 2 csdecode --backtrace --from 5i trace --elf log
has err 'name it with --at'
exits 2 csdecode --at 5i trace --elf log
has err 'does not go with'

# The thread that ran there comes first, and the others are where they last were.
set -- "$fixtures/threads" --elf "$fixtures/threads/threads" --json
run csdecode "$@"
jq -r 'select(.type == "insn") | "\(.tid) \(.address)"' out >ran
for at in 9000 15000 21000; do
	head -n $((at + 1)) ran | tac | awk '!seen[$1]++' >latest
	run csdecode --backtrace --at ${at}i "$@"
	jq -r '.threads[] | "\(.tid) \(.frames[0].address)"' out >got
	equal "the first thread" "$(head -n 1 latest)" "$(head -n 1 got)"
	equal "the threads" "$(cut -d ' ' -f 1 latest | sort | xargs)" "$(cut -d ' ' -f 1 got | sort | xargs)"
done
