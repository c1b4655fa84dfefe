#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The AutoFDO and BOLT profiles hold the ranges and branches that QEMU ran, and no others.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/machine_code.sh
. "$top_srcdir/tests/cli/machine_code.sh"

# From the BOLT profile in out, as tally prints them. The truth cannot show a branch to the next.
listed_branches() {
	awk 'FILENAME == "code" { following[$1] = $2; next }
	     $1 == "B" && $3 "" != following[$2] "" { print $4, $2, $3 }' code out | sort -k1,1nr -k2
}

# ranges_are TRUTH...
ranges_are() {
	cat "$@" | tally >expected
	awk 'FILENAME == "code" { following[$1] = $2; next }
	     $1 == "F" {
		for (at = $2; at in following; at = following[at]) {
			count[at] += $4
			if (at "" == $3 "")
				break
		}
	     }
	     END { for (at in count) print count[at], at }' code out | sort -k1,1nr -k2 >listed
	same expected listed
}

# check TOOLS ELF TRACESIM-OPTION...
check() {
	elf=$2
	echo "$*"
	disassemble "$1" "$elf"
	shift 2
	rm -rf trace
	"$TRACESIM" -o trace "$@" "$elf"
	run csreport trace --elf "$elf" --format=bolt --strict
	ranges_are trace/truth-*.txt
	for truth in trace/truth-*.txt; do
		true_branches "$truth" "trace/events-${truth#*-}"
	done | tally >branches
	listed_branches >listed
	same branches listed
}

# same_for_autofdo SHIFT: what the BOLT profile in out has, at addresses that are SHIFT lower.
same_for_autofdo() {
	awk -v shift="$1" "$awk_hex"'
	function offset(address) { return sprintf("%x", address "" == "0" ? 0 : hex(address) - hex(shift)) }
	$1 == "F" { ranges = ranges offset($2) "-" offset($3) ":" $4 "\n"; f++ }
	$1 == "B" && $2 != "0" { branches = branches offset($2) "->" offset($3) ":" $4 "\n"; b++ }
	END { printf "%d\n%s0\n%d\n%s", f, ranges, b, branches }' out | sort >expected
	shift
	run csreport "$@" --format=autofdo
	grep '^[0-9a-f]' out | sort >listed
	same expected listed
}

build "$a64" choices choices -gdwarf-4 -Wl,-q
check "$a64" ./choices --sysroot="/usr/$a64" --slice=53 --return-stack --timestamps
lacks err 'relocations|warning'
has err 'infer-fall-throughs'
same_for_autofdo 400000 trace --elf choices
lacks err .
has out "^// build_id: 0x$(build_id choices)$"

echo "lost trace"
"$TRACESIM" -o lossy --sysroot="/usr/$a64" --overflow=300 --slice=0 ./choices
run csreport lossy --elf choices --format=bolt
has err 'lost'
ranges_are lossy/truth-10.txt
listed_branches | awk 'FILENAME == "branches" { times[$2, $3] = $1; next }
	$3 == "0" { cut++; next }
	$1 > times[$2, $3] { print "invented:", $0 }
	END { if (!cut) print "no loss came after an indirect branch" }' branches - >wrong
lacks wrong .
run csreport lossy --elf choices --format=autofdo
has out '^// INCOMPLETE; gaps: .* lost'

echo "wrong code"
run csreport trace/trace.bin --core cortex-a53 --elf choices@+0x40 --format=bolt
awk "$awk_hex"'$1 == "F" { sum += $4 * ((hex($3) - hex($2)) / 4 + 1) } END { print sum }' out >total
run csreport trace/trace.bin --core cortex-a53 --elf choices@+0x40 --json
holds ".[0].functions | map(select(.object == \"choices\")) | (map(.suspect) | add) as \$suspect
       | \$suspect > 0 and (map(.self) | add) - \$suspect == $(cat total)"

build "$a32" jumps jumps -g
check "$a32" ./jumps --sysroot="/usr/$a32" --slice=97
has err 'jumps is not an AArch64 program'
same_for_autofdo 10000 trace --elf jumps
has err 'jumps has DWARF 5 \(for .*jumps.c\)'

check "$a32" "$fixtures/firmware/firmware.elf" --bare-metal
run csreport trace --elf "$elf" --format=autofdo
has err 'not laid out in memory as it is in the file'

check "$a64" "$fixtures/threads/threads" --cpus=2 --slice=61 --context-ids
has err 'has no relocations'

echo "a recording with threads that migrate, and two programs at one address"
"$TRACESIM" -o both --perf=per-cpu --cpus=2 --slice=401 "$elf" --and "$fixtures/sort/sort"
set -- both/perf.data --sysroot both/sysroot
run csreport "$@" --format=bolt --object threads
ranges_are both/thread-1*.txt
for truth in both/thread-1*.txt; do
	true_branches "$truth"
done | tally >expected
listed_branches >listed
same expected listed
exits 2 csreport "$@" --format=bolt -o profile
has err 'several binaries ran, and this format holds one; give --object one of: (sort, threads|threads, sort)$'
[ ! -e profile ] || fail "a profile was left"
exits 2 csreport "$@" --format=autofdo --object libc.so.6
has err 'libc.so.6: nothing ran in a binary of this name'

echo "a position-independent program that its C library calls"
build "$a64" choices pie -pie -fpie
"$TRACESIM" -o dynamic --perf=per-thread --sysroot="/usr/$a64" ./pie
disassemble "$a64" pie
address_of() {
	awk -v name="$1" '$4 == name { print $1; exit }' code
}
set -- dynamic/perf.data --sysroot dynamic/sysroot --object pie
run csreport "$@" --format=bolt
has out "^B 0 $(address_of main) 1 0$"
has out "^B [0-9a-f]+ $(address_of halve) 100 0$"
has out "^B [0-9a-f]+ $(address_of count_bits) 200 0$"
has out "^B $(awk '$4 == "main" && $5 == "ret" { print $1 }' code) 0 1 0$"
same_for_autofdo 0 "$@"
has out '^// /usr/bin/pie$'
has err 'pie has no DWARF'

echo "several inputs are summed"
cp dynamic/perf.data second.data
run csreport dynamic/perf.data second.data --sysroot dynamic/sysroot --object pie --format=bolt
has out "^B 0 $(address_of main) 2 0$"

"$a64-objcopy" -O binary -j .text "$fixtures/sort/sort" sort.bin
text=$("$a64-objdump" -h "$fixtures/sort/sort" | awk '$2 == ".text" { print $4 }')
exits 1 csreport "$fixtures/sort/trace.bin" --raw-image "sort.bin@0x$text" --format=autofdo
has err 'is a copy of memory.*--elf'
