#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Annotated listings have objdump's instructions and QEMU's counts.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/machine_code.sh
. "$top_srcdir/tests/cli/machine_code.sh"

own='"main", "pick", "weigh", "count_bits"'

# rows JQ-CONDITION JQ-TEXT: of the listings in out, after the address.
rows() {
	jq -r ".functions[].listing[] | select($1) | \"\\(.address[2:]) \\($2)\"" out | sort
}

# Keeps the lines whose address is in a listed function.
in_listing() {
	jq -r '.functions[].listing | "\(.[0].address) \(.[-1].address) \(.[-1].size)"' out >bounds
	awk "$awk_hex"'
	FILENAME == "bounds" { start[++n] = hex($1); end[n] = hex($2) + $3; next }
	{ at = hex($1); for (i = 1; i <= n; i++) if (at >= start[i] && at < end[i]) print }' bounds - | sort
}

agrees_with_qemu() {
	holds '.[0].functions | all(.self == ([.listing[].count] | add))'
	in_listing <counted >expected
	rows '.count > 0' .count >listed
	same expected listed
	# B.cond, CBZ and the like, and whatever writes the PC under a condition.
	awk 'FILENAME == "code" {
		if ($5 ~ /^[ct]bn?z$/ || (($5 ~ /^b(\.|x|l)?..(\.[nw])?$/ || $0 ~ / pc,|pc}/) &&
		    $5 ~ /(eq|ne|c[sc]|mi|pl|v[sc]|hi|ls|ge|lt|gt|le)(\.[nw])?$/))
			conditional[$1]
		next
	}
	FILENAME == "taken" { taken[$1]++; next }
	$1 in conditional { print $1, taken[$1] + 0, $2 - taken[$1] }' code taken expected >outcomes
	rows '.count > 0 and .taken != null' '"\(.taken) \(.not_taken)"' >listed
	same outcomes listed
}

# check NAME TOOLS GCC-OPTION...
check() {
	name=$1 tools=$2
	shift 2
	echo "$name"
	build "$tools" choices "$name" -g "$@"
	"$TRACESIM" --sysroot="/usr/$tools" --slice=211 -o "$name.trace" "./$name"
	disassemble "$tools" "$name"
	tally <"$name.trace/truth-10.txt" | awk '{ print $2, $1 }' >counted
	true_branches "$name.trace/truth-10.txt" "$name.trace/events-10.txt" >taken

	run csreport "$name.trace" --elf "$name" --format=annotate --json
	holds ".[0].functions | length == 10 and ([$own] - map(.name) == [])"
	agrees_with_qemu
	awk '$3 == "insn" { print $1, "insn" }' code | in_listing >instructions
	rows '.type == "insn"' .type >listed
	same instructions listed
	holds '[.[0].functions[].listing[]] | all(.type != "unknown") and any(.count == 0)'
	[ "$tools" = "$a64" ] ||
		holds '.[0].functions[] | select(.name == "weigh") | .listing | any(.type == "data")'
	jq -r '.functions[] | select(.name == "weigh") | .listing[] | select(.text | endswith("<abort@plt>"))
	       | .address' out >call_of_abort
	jq -r '.functions[].listing[] | select(.line and .type == "insn") | .address' out |
		"$tools-addr2line" -e "$name" | sed 's/ (discriminator.*//' >expected
	jq -r '.functions[].listing[] | select(.line) | "\(.file):\(.line)"' out >listed
	same expected listed

	# Stripped, it may leave bytes undecided, but not take data for code or the reverse.
	"$tools-strip" "$name" -o stripped
	run csreport "$name.trace" --elf stripped --format=annotate --json
	agrees_with_qemu
	awk '{ print $1, $3 }' code | sort >kinds
	rows '.type == "insn"' .type | comm -23 - kinds >wrong
	rows '.type == "data"' '"insn"' | comm -12 - kinds >>wrong
	lacks wrong .
	holds "[.[0].functions[].listing[]] | any(.address == \"$(cat call_of_abort)\" and .count == 0)"
	[ "$tools" = "$a64" ] || holds '[.[0].functions[].listing[]] | any(.type == "data")'
}

check a32 "$a32" -marm
check t32 "$a32" -mthumb
check a64 "$a64"

echo "text"
run csreport a64.trace --elf a64 --format=annotate --function weigh
has out '^# [0-9]+ instructions; complete'
has out '^== weigh in a64: [0-9]+ instructions, [0-9.]+%$'
has out '^# choices.c:19  if \(value == never \+ 12345\)$'
has out '^ +([0-9]+)  0x[0-9a-f]+  b.eq 0x[0-9a-f]+ <weigh\+0x[0-9a-f]+> +taken 0, not taken \1$'
has out '^ +\.  0x[0-9a-f]+  bl 0x[0-9a-f]+ <abort@plt>$'
equal functions 1 "$(grep -c '^==' out)"
run csreport a64.trace --elf a64 --format=annotate --function scramble
has err 'scramble did not run as a function of its own'
has out '^== main in a64'
has out '^# choices.c:13 \[scramble\]  return'
exits 1 csreport a64.trace --elf a64 --format=annotate --function abort
has err "no function named 'abort' ran"

echo "objects"
# Two programs at the same addresses, each with a function called start.
set -- "$fixtures/perf/perf.data" --symdir "$fixtures" --format=annotate --json
run csreport "$@" --function start
holds '.[0].functions | map(.object) | sort == ["sort", "threads"]'
for object in sort /usr/bin/sort "$fixtures/perf/../sort/sort"; do
	run csreport "$@" --object "$object"
	counts_by .name >listed
	head -n 10 "$fixtures/sort/functions.txt" >expected
	same expected listed
done
exits 2 csreport "$@" --object sor
has err 'sor: nothing ran in a binary of this name; give --object one of: (sort, threads|threads, sort)$'

echo "source maps"
mkdir -p here/src
cp "$top_srcdir/tests/programs/choices.c" here/src
(mkdir here/out && cd here/out &&
	"$a64-gcc" -O2 -g -fno-pie -no-pie -fdebug-prefix-map="$(pwd -P)"=/build/app/out ../src/choices.c -o ../../moved)
rmdir here/out
# shows PATH OPTION...
shows() {
	path=$1
	shift
	run csreport a64.trace --elf moved --format=annotate --function weigh --json "$@"
	holds "[.[0].functions[0].listing[].file] | unique == [\"$path\"]"
}
shows here/src/choices.c --source-map /build/app=here
holds '.[0].functions[0].listing | any(.source == "abort();")'
lacks err 'cannot read|newer'
touch -d '1 hour ago' moved
for format in annotate html; do
	run csreport a64.trace --elf moved --format=$format --source-map /build/app=here
	has err 'here/src/choices.c is newer than the binary'
done
exits 2 csreport a64.trace --elf moved --format=annotate --source-map /build/app=here \
	-o here/src/choices.c
same "$top_srcdir/tests/programs/choices.c" here/src/choices.c
shows here/src/choices.c --source-map /build/app/src//=here/src/ --source-map /build=elsewhere
shows here/src/choices.c --source-map /build/app=elsewhere --source-map /build/./app=here
shows src/choices.c --source-map /build/app=
shows root/build/app/src/choices.c --source-map /=root
has err 'cannot read 1 source file, root/build/app/src/choices.c; .* --source-map'
run csreport a64.trace --elf moved --format=annotate --source-map /build/ap=here --source-map .=here
has err 'cannot read 1 source file, /build/app/'
run csdecode a64.trace --elf moved --source --source-map /build/app=here
has out '^# here/src/choices.c:19  if \(value == never'
run csreport "$fixtures/sort" --elf "$fixtures/sort/sort" --sort line --json --source-map .=/top
holds '.[0].functions | all(.file == "/top/fixtures/sort/sort.c")'
exits 2 csreport a64.trace --source-map /build/app
has err 'takes two folders'
exits 2 csreport a64.trace --source-map =here
has err 'needs the folder that it replaces'

echo "wrong code"
run csreport a64.trace/trace.bin --core cortex-a53 --elf a64@+0x40 --format=annotate --json
holds '.[0].health.suspect > 0 and (.[0].functions | any(.suspect > 0))'
holds '.[0].functions | all(.self == ([.listing[].count] | add) and .suspect == ([.listing[].suspect] | add))'
