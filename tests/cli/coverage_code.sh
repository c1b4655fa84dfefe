#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Instructions and branches: what ran against QEMU, and what is code against objdump.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

# Leaves "ADDRESS COUNT TAKEN NOT-TAKEN TEXT" in the file code.
list_code() {
	run cscov "$@" --format=annotate --json
	jq -r '([(.instructions | .total, .covered),
		(.branches | .total - .cases, .covered - .cases_covered)] | join(" ")),
		(.files[] | (.by_line[], .by_function[]) | .code[]? |
		"\(.address[2:]) \(.count) \(.taken // "-") \(.not_taken // "-") \(.text)")' out >listed
	sed 1d listed | sort >code
	equal 'the totals' "$(head -n 1 listed)" \
		"$(awk '{ ran += $2 > 0 } $3 != "-" { ways += 2; went += ($3 > 0) + ($4 > 0) }
			END { print NR, ran, ways + 0, went + 0 }' code)"
}

# check_counts ADDRESSES: those that ran, in order.
check_counts() {
	sort "$1" | uniq -c | awk '{ print $2, $1 }' >expected
	awk '$2 { print $1, $2 }' code >actual
	same expected actual
}

# A branch was not taken when the instruction after it in the binary ran next.
check_outcomes() {
	awk '{ print length($1), $1, $2, $3 }' code | sort -k1,1n -k2,2 |
		awk 'NR == FNR { after[last] = $2; last = $2; if ($4 != "-") branch[$2]; next }
		previous in branch { ran[previous]++; passed[previous] += $1 == after[previous] }
		{ previous = $1 }
		END { for (at in ran) print at, ran[at] - passed[at], passed[at] }' - "$1" |
		sort >expected
	awk '$2 && $3 != "-" { print $1, $3, $4 }' code >actual
	same expected actual
}

# check_listing TOOLS FILE: all but NOPs, which may be padding; and which are conditional branches.
check_listing() {
	"$1-objdump" -d --no-show-raw-insn "$2" | awk -F '\t' '
		BEGIN { condition = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)(\\.[nw])?$" }
		/^ +[0-9a-f]+:/ && $2 !~ /^(\.|nop|udf)/ && $0 !~ /(movs|andeq)\t(r0, )+r0$/ {
			gsub(/[ :]/, "", $1)
			print $1, ($2 ~ "^(b\\.?|bl|bx|blx)" condition || $2 ~ /^[ct]bn?z$/ ||
				($2 ~ "^(pop|ldmia|ldr|add|mov)" condition && $3 ~ /^pc,|pc}/))
		}' | sort >expected
	awk '$5 !~ /^(nop|udf)/ { print $1, ($3 != "-") }' code >actual
	same expected actual
}

# check TOOLS COMPILER...
check() {
	tools=$1
	shift
	"$@" -O2 -g "$top_srcdir/tests/programs/calculator.c" -o program
	rm -rf trace
	"$TRACESIM" --perf=per-thread --sysroot="/usr/$tools" --slice=300 -o trace \
		./program 'x=3+4*5' 'sqrt(x*x)-1/0' 'bits prime 90' '(2'
	list_code trace/perf.data --sysroot trace/sysroot
	# The program is linked at 0x400000, and its libraries lie far above.
	grep -E '^4[0-9a-f]{5}$' trace/thread-1000.txt >truth
	check_counts truth
	check_outcomes truth
	check_listing "$tools" program
}

fixed='-no-pie -Wl,-Ttext-segment=0x400000'
# shellcheck disable=SC2086
{
	check $a64 $a64-gcc $fixed
	check $a32 $a32-gcc -marm $fixed
	check $a32 clang --target=$a32 -mthumb $fixed
	check $a32 $a32-gcc -mthumb $fixed
}

# Stripped code has the same instructions that ran, and loses most of its data too.
with_symbols=$(jq .instructions.total out)
$a32-strip trace/sysroot/usr/bin/program
list_code trace/perf.data --sysroot trace/sysroot
check_counts truth
has err 'warning: no mapping symbols .* estimates'
holds ".[0] | .scope.rule == \"main-program\" and .scope.objects[0].estimated and
	(.instructions.total / $with_symbols | . > 0.95 and . < 1.1)"

# Interrupts cut ranges short. The listings are QEMU's, as their digests show.
for elf in kernel/vmlinux firmware/firmware.elf; do
	capture=$fixtures/${elf%/*}
	run csdecode "$capture"
	addresses >truth
	has "$capture/truth.txt" "$(digest <truth)"
	list_code "$capture" --elf "$fixtures/$elf"
	check_counts truth
done
check_listing $a32 "$fixtures/$elf"

# Constants in .text are not code, though Clang does not mark them; unnamed code is.
clang --target=arm-none-eabi -mcpu=cortex-m7 -c -x assembler -o constants.o - <<'END'
	.section .vectors, "a"
	.word 0x20004000, reset
	.text
	.type reset, %function
reset:	b reset
	.size reset, 2
	.section .rodata
	.ascii "constant"
	.section .unnamed, "ax"
	bx lr
END
echo 'SECTIONS { .text 0 : { *(.vectors) *(.text) *(.rodata) } .unnamed : { *(.unnamed) } }' >script
ld.lld -T script -e 0 constants.o -o constants
list_code "$capture" --elf "$fixtures/$elf" --elf constants@0x100000 --object constants
equal 'firmware code' 'b bx' "$(cut -d ' ' -f 5 code | sort | xargs)"

# Every NOP here is padding but for the two in `padded`; the table and the pool are data.
$a64-gcc -g -nostdlib -static "$top_srcdir/tests/coverage/padding.S" -o padding
"$TRACESIM" -o padding.trace ./padding
list_code padding.trace --elf padding
# Capstone 4 says movz, and 5 mov.
equal 'the code' 'ldr bl mov mov svc nop cbnz b nop ret ret' "$(cut -d ' ' -f 5 code | sed s/movz/mov/ | xargs)"
holds '.[0] | .functions == {total: 3, covered: 2} and .units[0].optimised == false'

# The same as a kernel module, in two places.
printf '.section .modinfo\n.asciz "vermagic=6.0 SMP mod_unload aarch64"\n' |
	cat "$top_srcdir/tests/coverage/padding.S" - >module.S
$a64-gcc -g -c module.S -o module.ko
for address in 0x500000 0x7700000; do
	$a64-ld -Ttext=$address module.ko -o linked
	"$TRACESIM" -o at-$address linked
	run cscov at-$address/trace.bin --elf module.ko@$address --save $address.counts
done
run cscov 0x500000.counts at-0x7700000/trace.bin --elf module.ko@0x7700000 --json
holds '.[0] | .lines == {total: 11, covered: 9, unproven: 0} and
	(.files[0].by_function | map(.count)) == [2, 2, 0]'

# A suspect range is left out: this one runs off the end of the file.
printf '\0\0\0\0\0\0\0\0\0\0\0\200\001\0\004\202\0\010\0\0\061\367\367' >suspect.bin
echo 'b 1f; 1: mov x0, x1; mov x1, x2' | $a64-as -o short.o
$a64-ld -N -Ttext=0x1000 -e 0x1000 short.o -o short 2>/dev/null
run cscov suspect.bin --core cortex-a53 --framing=none --elf short --json
holds '.[0] | .health.suspect == 1 and .instructions == {total: 3, covered: 1}'

# Trace is switched on three times within each function. Only in the second can that be one call.
$a64-as -o inside.o <<'END'
	.type straight, %function; .type looping, %function
straight: mov x0, x1; mov x1, x2; ret
	.size straight, . - straight
looping: mov x0, x1; mov x1, x2; cbnz x1, looping; ret
	.size looping, . - looping
END
$a64-ld -N -Ttext=0x1000 -e 0x1000 inside.o -o inside 2>/dev/null
printf '\0\0\0\0\0\0\0\0\0\0\0\200\001\0' >inside.bin
for _ in 1 2 3; do
	printf '\004\202\001\010\0\0\061\367\004\202\004\010\0\0\061\367'
done >>inside.bin
run cscov inside.bin --core cortex-a53 --framing=none --elf inside --json
holds '[.[0].files[0].by_function[] | [.name, .count]] == [["straight", 3], ["looping", 1]]'
run csreport inside.bin --core cortex-a53 --framing=none --elf inside -g
has out ' 0  straight .inside.  .the trace starts in it 3 times.$'

need_captures

# In hardware trace with source addresses, a range passes branches that were not taken.
capture=$snapshots/src_addr
run csdecode "$capture"
addresses >truth
list_code "$capture"
check_counts truth
check_outcomes truth
