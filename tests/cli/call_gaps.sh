#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Call graphs of trace that is not whole, of bare-metal code, and of one function.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

edges() {
	jq -r '.functions[] | .name as $name | select(.kind == "function") | .callers[] |
		"\(.name) \($name)"' out | sort -u
}

"$a64-gcc" -O0 -static "$top_srcdir/tests/programs/calls.c" -o calls
run "$TRACESIM" --context-ids -o whole ./calls
run csreport whole/trace.bin --elf calls --call-graph --json
edges >all-edges
has all-edges '^main part_recursion$'
cp out fast
run csreport whole/trace.bin --elf calls --call-graph --json --engine=opencsd
same out fast

# C++ names: in a nameless namespace, with a parameter from one, with a tag, and of a lambda.
"$a64-objcopy" --redefine-sym leaf=_ZN2ns12_GLOBAL__N_14leafENS0_1TE \
	--redefine-sym is_odd=_Z6is_oddB5cxx11v --redefine-sym fibonacci=_ZZ6is_oddvENKUlvE_clEv \
	calls mangled
for name in ns::leaf 'ns::(anonymous namespace)::leaf' is_odd; do
	run csreport whole/trace.bin --elf mangled --call-graph --function "$name"
	has out "^ *100.00% .* [^ ]*( namespace\\)::)?${name##*:}[[(]"
	lacks out lambda
done

# Any symbol at a function's start names it.
"$a64-gcc" -O0 -static "$top_srcdir/tests/programs/calls.c" -Wl,--defsym,__other_name=main -o aliased
run csreport whole/trace.bin --elf calls --function main --json
cp out by-name
has by-name '"name":"main"'
run csreport whole/trace.bin --elf aliased --function __other_name --json
equal "instructions by an alias" "$(jq .instructions by-name)" "$(jq .instructions out)"
run csreport whole/trace.bin --elf mangled --function _Z6is_oddB5cxx11v --full-names
has out 'is_odd.abi:cxx11'

# A root's callee may have come to it by a tail call, or by way of a stub, before the trace began.
for damage in --overflow=1500 --wrap=16000; do
	rm -rf part
	run "$TRACESIM" --context-ids --sync-period=256 "$damage" -o part ./calls
	run csreport part/trace.bin --elf calls --call-graph --json
	equal "instructions with $damage" "$(wc -l <part/truth-10.txt)" "$(jq .instructions out)"
	edges | grep -E ' (part_[a-z_]*|fibonacci|is_even|is_odd|step|nest|leaf|compare|main)$' >some
	has some ' leaf$'
	comm -13 all-edges some >invented
	lacks invented .
done

# The libraries are left out, as by an address filter.
"$a64-gcc" -O0 -no-pie "$top_srcdir/tests/programs/calls.c" -o dynamic
run "$TRACESIM" --context-ids --sysroot="/usr/$a64" -o filtered ./dynamic
run csreport filtered/trace.bin --elf dynamic --call-graph --json
compares=$(awk '$2 == "compare" { print $3 }' filtered/output.txt)
holds ".[0].functions | INDEX(.name) | .compare.calls == $compares and
	[.compare.callers[].name] == [\"[untraced]\"] and .part_library.total > .compare.total and
	([.nest.callees[] | select(.name == \"leaf\").calls] == [3]) and
	[.part_threads.callers[].name] == [\"main\"]"

# What a thread ran before an exec belongs to the old command.
run "$TRACESIM" --perf=per-cpu --virtual-time -o exec "$fixtures/threads/threads" \
	--exec "$fixtures/sort/sort"
run csreport exec/perf.data --sysroot exec/sysroot --format=folded
awk '{ print $3, $1 }' exec/counts.txt | sort >expected
awk -F '[; ]' '{ sum[$1] += $NF } END { for (name in sum) print name, sum[name] }' out | sort >found
same expected found

# Calls are counted from how often a function's first instruction ran.
entries_agree() {
	tools=$1 folder=$fixtures/$2 image=$fixtures/$2/$3
	shift 3
	run csdecode "$folder" --elf "$image"
	addresses >ran
	equal "digest of the truth" "$(cut -d ' ' -f 3 "$folder/truth.txt")" "$(digest <ran)"
	run csreport "$folder" --elf "$image" --call-graph --json
	for name; do
		start=$("$tools-nm" "$image" | sed -n "s/^0*\([0-9a-f]*\) . $name\$/\1/p")
		equal "calls of $name" "$(grep -cx "$start" ran)" \
			"$(jq ".functions[] | select(.name == \"$name\").calls" out)"
	done
}

entries_agree $a32 firmware firmware.elf systick_handler pendsv_handler svc_handler clamp crc16
# shellcheck disable=SC2016
holds '.[0] | .instructions as $all | .functions | INDEX(.name) |
	.reset_handler.total + .["[SysTick]"].total + .["[PendSV]"].total == $all and
	.["[PendSV]"].calls * 2 == .["[SysTick]"].calls and .crc16.total == .crc16.self and
	[.["[SVCall]"].callers[].name] == ["run_command"]'
entries_agree $a64 kernel vmlinux handle_irq timer_tick alloc_page sys_account crc32
# shellcheck disable=SC2016
holds '.[0] | .instructions as $all | .functions | INDEX(.name) |
	.primary_switched.total + .user_task.total + .["[IRQ]"].total == $all and
	.crc32.total == .crc32.self and .["[IRQ]"].calls == .handle_irq.calls'
total=$(jq '.functions[] | select(.name == "alloc_page").total' out)

set -- "$fixtures/kernel" --elf "$fixtures/kernel/vmlinux" --function alloc_page
run csreport "$@" --call-graph --json
holds ".[0] | .instructions == $total and [.functions[].name] == [\"alloc_page\", \"clear_page\"]"
run csreport "$@" --json
holds ".[0] | .instructions == $total and (.functions | length) == 2"
run csdecode "$@"
equal "instructions listed" "$total" "$(addresses | wc -l)"
lacks out 'handle_irq|crc32'
run csreport "$@" --call-graph
has out "^ *100.00% +$total +[0-9.]+% +[0-9]+ +49  alloc_page \[vmlinux\]$"
has out '^ +[0-9]+ +48 +-> clear_page$'

for tool in csdecode csreport; do
	exits 1 $tool "$fixtures/kernel" --elf "$fixtures/kernel/vmlinux" --function absent
	has err "no function named 'absent' ran"
done

# An inlined function can be chosen too.
"$a64-gcc" -O2 -g -static "$top_srcdir/tests/programs/calls.c" -o inlined
run "$TRACESIM" --context-ids -o optimised ./inlined
set -- optimised/trace.bin --elf inlined --function outer
run csreport "$@" --call-graph --json
holds '.[0].functions | [.[].name] == ["outer", "inner", "leaf"] and .[2].calls == 6'
total=$(jq .instructions out)
run csdecode "$@"
equal "instructions listed" "$total" "$(addresses | wc -l)"
exits 1 csreport "$@" --call-graph --no-inline

# An interrupt may come just where one function runs on into the next.
cat >through.S <<'END'
	.globl _start
	.type _start, %function; .type first, %function; .type second, %function
_start:	mov x19, #200
1:	bl first
	subs x19, x19, #1
	b.ne 1b
	mov x8, #93
	mov x0, #0
	svc #0
	.size _start, . - _start
first:	add x1, x1, #1
	add x1, x1, #2
	.size first, . - first
second:	add x1, x1, #3
	ret
	.size second, . - second
END
$a64-gcc -nostdlib -static through.S -o through
run "$TRACESIM" -o through.trace --slice=5 ./through
run csreport through.trace --elf through --format=folded
equal 'the stacks of second' '_start;first;second 400' "$(grep second out)"
