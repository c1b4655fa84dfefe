#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Programs linked with glibc decode to what QEMU ran, and to the events that were encoded.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# Writes the listing in out as the simulator's files, in decoded/.
split_listing() {
	rm -rf decoded
	mkdir decoded
	awk "$awk_source_id"'
	function event(text) { print count[id] + 0, text >("decoded/events-" id ".txt") }
	function after(words, pattern) {
		if (!match($0, words pattern))
			return 0
		return substr($0, RSTART + length(words), RLENGTH - length(words))
	}
	/^0x/ { print substr($1, 3) >truth; count[id]++; next }
	/^==/ { id = source_id(); truth = "decoded/truth-" id ".txt" }
	/^-- context:/ { event("context " after(" EL", "[0-3]") " " after("context ID ", "[0-9]+")) }
	/^-- exception:/ {
		match($0, /\([0-9]+\)/)
		number = substr($0, RSTART + 1, RLENGTH - 2)
		event("exception " number " " after("return to 0x", "[0-9a-f]+"))
	}
	/^-- timestamp:/ { event("timestamp " after("timestamp: ", "[0-9]+")) }
	/^-- cycles:/ { event("cycles " $3) }
	/^-- gap: lost/ { event("overflow") }' out
}

# comparable EVENTS TRUTH: a context counts if it is a change and some code runs after it.
comparable() {
	awk -v end="$(grep -c '' "$2")" '
	$2 == "trace-on" || $2 == "exception-return" { next }
	$2 == "context" { if ($1 == end || $3 " " $4 == context) next; context = $3 " " $4 }
	$3 == "unknown" { $3 = 0 }
	$2 == "exception" && $4 == "fffffffe" { $4 = 0 } # a tail chain has no return address
	{ print }' "$1"
}

# simulate PROGRAM [TRACESIM-OPTION]...
simulate() {
	program=$1
	shift
	echo "$program $*"
	rm -rf trace
	"$TRACESIM" -o trace "$@" "./$program"
	for engine in auto opencsd; do
		run csdecode --engine=$engine trace
		last="tracesim $* $program; $last"
		lacks out 'suspect|^-- gap: (missing-code|corrupt|no-path)'
		split_listing
		for truth in trace/truth-*.txt; do
			same "$truth" "decoded/${truth#*/}"
			comparable "trace/events-${truth#*-}" "$truth" >expected-events
			comparable "decoded/events-${truth#*-}" "$truth" >actual-events
			same expected-events actual-events
		done
		run csreport --json --engine=$engine trace --elf "$program"
		total=$(cat trace/truth-*.txt | wc -l)
		holds ".[0] | .instructions == $total and ([.functions[].self] | add) == $total"
	done
}

for name in words interpreter jumps workers; do
	for level in O0 O2; do
		$a64-gcc -static -pthread -$level "$top_srcdir/tests/programs/$name.c" -o $name-$level
	done
done
$a32-gcc -static -O2 -mthumb "$top_srcdir/tests/programs/words.c" -o words-thumb
$a32-gcc -static -O0 -mthumb "$top_srcdir/tests/programs/jumps.c" -o jumps-thumb
$a32-gcc -static -O2 -marm "$top_srcdir/tests/programs/interpreter.c" -o interpreter-a32

simulate words-O0
simulate words-O2 --return-stack --timestamps --cycle-counts --context-ids --sync-period=256
simulate words-O2 --wrap=8192 --sync-period=512 --seed=2
simulate interpreter-O0 --return-stack --sync-after-return --sync-period=128 --slice=500
simulate interpreter-O2 --branch-broadcast --unformatted --sync-period=0
simulate interpreter-O2 --overflow=3000 --return-stack --timestamps --sync-period=512
simulate jumps-O0 --ete --return-stack --cycle-counts=16 --timestamps
simulate jumps-O2 --return-stack --context-ids --slice=300 --seed=3
simulate workers-O0 --cpus=3 --context-ids --timestamps --slice=1000
simulate workers-O2 --cpus=2 --ete --unformatted --context-ids --cycle-counts --slice=1000
simulate words-thumb --return-stack --sync-after-return --timestamps --sync-period=64
simulate jumps-thumb --context-ids --cycle-counts --overflow=5000
simulate interpreter-a32 --return-stack --sync-period=256

cp "$fixtures/firmware/firmware.elf" .
simulate firmware.elf --bare-metal --speculation --sync-period=256
simulate firmware.elf --bare-metal --speculation --return-stack

# The benchmark's long traces are made by blocks, and must be what single steps give.
"$TRACESIM" -o stepped --slice=0 "$fixtures/sort/sort"
"$TRACESIM" -o fast --slice=0 --fast "$fixtures/sort/sort"
same stepped/trace.bin fast/trace.bin
for mode in '' --fast; do
	"$TRACESIM" -o "thumb$mode" --slice=0 $mode ./words-thumb
done
same thumb/trace.bin thumb--fast/trace.bin
"$TRACESIM" -o copies --perf=per-cpu --fast --copies=3 "$fixtures/sort/sort"
run csreport --json copies/perf.data --sysroot copies/sysroot
holds ".[0].instructions == 3 * $(wc -l <stepped/truth-10.txt)"
