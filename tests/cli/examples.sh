#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The programs in examples/, against what QEMU ran.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/record_helpers.sh
. "$top_srcdir/tests/cli/record_helpers.sh"

PATH=$top_builddir/examples:$PATH

# ran PROGRAM TRUTH: "ADDRESS MNEMONIC FUNCTION NEXT-ADDRESS NEXT-FUNCTION" for each instruction.
ran() {
	$a64-objdump -d --no-show-raw-insn "$1" | awk '
		NR == FNR && /^[0-9a-f]+ </ { name = substr($2, 2, length($2) - 3) }
		NR == FNR { sub(":", "", $1); text[$1] = $2; owner[$1] = name; next }
		FNR > 1 { print last, text[last], owner[last], $1, owner[$1] }
		{ last = $1 }' - "$2"
}

run "$TRACESIM" -o sorted ./sort
ran sort sorted/truth-10.txt | awk '
	$2 == "bl" || $2 == "blr" { printf "0 %*s%s\n", 2 * depth++, "", $5 }
	$2 == "ret" { depth-- }' >expected
echo "# $(lines sorted/truth-10.txt) instructions" >>expected
run trace_calls sorted/trace.bin sort
same expected out

awk '{ print $1 == "#" ? $0 : $2 }' expected >entered
follow_stream sort <sorted/trace.bin >out || fail "follow_stream failed"
same entered out

# The first program of the manual.
# shellcheck disable=SC2016
sed -n '/^```c$/,/^```$/{/^```/!p;}' "$top_srcdir/docs/library.md" >first.c
# shellcheck disable=SC2086
run $CC -std=c99 -Wall -Wextra -Werror -fsyntax-only -I"$top_srcdir/include" first.c

run trace_calls "$fixtures/threads/trace.bin" threads
equal "sources" '# 0 1' "$(cut -d ' ' -f 1 out | sort -u | xargs)"

# Each run goes further than the one before, but for the last.
: >expected
: >known
set --
for length in 3000 30000 90000 10000; do
	run "$TRACESIM" --max-instructions=$length -o $length ./sort
	set -- "$@" $length/trace.bin
	before=$(lines known)
	ran sort $length/truth-10.txt | awk '$2 ~ /^(b\.|[ct]bn?z)/ { print $1, $4 }' |
		sort -u -o known - known
	echo "$length/trace.bin: $(lines $length/truth-10.txt) instructions," \
		"$(($(lines known) - before)) new branch outcomes" >>expected
done
run fuzz_coverage sort "$@"
same expected out

board server
workload --slice=0 sort
run env FAKE_HEAD_START=20 profile-self-fake
has err '^wrote .* of trace to self.data'
lacks err warning
awk '{ print $1, $2 }' out | sort -k1,1nr -k2 >profile
awk '{ print $3 } END { print 0 }' "$FAKE_ROOT/truth/delivered.txt" >delivered
between "instructions" 100000 102906 "$(lines delivered)"
ran sort delivered | cut -d ' ' -f 3 | tally >expected
same expected profile
