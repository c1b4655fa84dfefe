#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# A pprof profile, read by a decoder of its own, has the costs of the call graph.
# shellcheck source=tests/cli/pprof_helpers.sh
. "$(dirname "$0")/pprof_helpers.sh"

# same_costs CSREPORT-ARGUMENT...: frames of one name are one function to pprof, and are left out.
same_costs() {
	run csreport "$@" --call-graph --json
	jq -r '.functions | group_by(.name)[] | select(length == 1)[]
	       | "\(.name | gsub(" "; "_")) \(.self) \(.total)"' out | sort >expected
	instructions=$(jq .instructions out)
	run csreport "$@" --format=pprof
	samples
	equal "the sum" "$instructions" "$(awk '{ sum += $1 } END { print sum }' samples)"
	awk 'FILENAME == "expected" { wanted[$1]; next }
	{
		for (i = 3; i <= NF; i++) {
			sub(/:[0-9]+\*?$/, "", $i)
			self[$i] += i == 3 ? $1 : 0
			total[$i] += seen[$i] == FNR ? 0 : $1
			seen[$i] = FNR
		}
	}
	END { for (name in wanted) print name, self[name] + 0, total[name] + 0 }' expected samples |
		sort >listed
	same expected listed
}

"$a64-gcc" -O2 -g -static "$top_srcdir/tests/programs/choices.c" -o choices
"$TRACESIM" -o trace ./choices
same_costs trace --elf choices
has samples '^[0-9]+ trace_id=16, scramble:13\* main:68 '
has samples '^[0-9]+ trace_id=16, scramble:13\* main:72 '
has samples '^[0-9]+ trace_id=16, count_bits:56 main:69 '
awk '$3 ~ /^count_bits:/ { sum[substr($3, 12)] += $1 } END { for (line in sum) print sum[line], line }' \
	samples | sort -k1,1nr -k2 >listed
"$a64-addr2line" -f -e choices <trace/truth-10.txt | paste - - |
	sed -n 's/^count_bits.*:\([0-9]*\).*/\1/p' | tally >expected
same expected listed
same_costs trace --elf choices --no-inline
lacks samples scramble
same_costs trace --elf choices --function pick
lacks samples main

echo "interrupts"
same_costs "$fixtures/firmware" --elf "$fixtures/firmware/firmware.elf"
echo "threads"
same_costs "$fixtures/perf/perf.data" --symdir "$fixtures"
awk '{ sum[$2] += $1 } END { for (labels in sum) print labels, sum[labels] }' samples | sort >listed
awk '{ pid = $1 - $1 % 1000; printf "command=%s,pid=%d,tid=%d, %d\n", pid == 1000 ? "threads" : "sort", pid, $1, $2 }' \
	"$fixtures/perf/truth.txt" | sort >expected
same expected listed

echo "deep recursion"
cat >deep.c <<'EOF'
volatile int sink;
void leaf(void) { sink++; }
void down(int depth);
void rare(int depth) { down(depth); }
void down(int depth) { if (depth == 30) rare(29); else if (depth) down(depth - 1); else leaf(); }
int main(void) { down(330); return 0; }
EOF
"$a64-gcc" -static deep.c -o deep
"$TRACESIM" -o deep.trace ./deep
same_costs deep.trace --elf deep
has samples ' leaf:0 \[deeper_recursion\]:0 rare:0 \[deeper_recursion\]:0 down:0 '
equal "the longest stack is cut" yes "$(awk 'NF > 270 { long = 1 } END { print long ? "no" : "yes" }' samples)"

exits 2 csreport trace --elf choices --format=pprof --json
