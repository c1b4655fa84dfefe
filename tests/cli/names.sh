#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Names as people read and type them.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

export HOME="$work"
input='trace/perf.data --sysroot trace/sysroot'

# simulate TOOLS: traces ./program.
simulate() {
	rm -rf trace
	run "$TRACESIM" -o trace --sysroot="/usr/$1" --perf=per-thread ./program
}

# The functions that csreport's arguments select.
# shellcheck disable=SC2086
roots() {
	run csreport $input --format=folded --no-inline "$@"
	cut -d ';' -f 2 out | sed 's/ [0-9]*$//' | sort -u
}

$a64-g++ -O1 -g "$top_srcdir/tests/programs/containers.cc" -o program
simulate $a64
# shellcheck disable=SC2086
{
	run csdecode $input --format=calls --function Box::get --json
	deep=$(jq -s 'map(select(.name // "" | test("string"))) | last.to - 1' out)
	for command in csreport 'csreport -g' 'csreport --latency' 'csreport --format=annotate --top 40' \
		'csreport --baseline-to 900000i' 'csdecode --last 40000i' 'csdecode --format=calls --last 40000i' \
		"csdecode --backtrace --at ${deep}i" 'cscov --object program'; do
		run $command $input
		between "the widest line of $command" 40 320 "$(wc -L <out)"
		folded=$(wc -c <out)
		run $command $input --full-names
		[ "$(wc -c <out)" -gt "$folded" ] || fail "no name is longer in full"
	done
	run csreport $input --sort symbol --object program --json
	jq -r '.functions[] | select(.origin == "symbol").name' out >full
	between 'the longest name' 600 9000 "$(wc -L <full)"
	run csreport $input --sort symbol --object program
	grep -v '^#\|program+0x' out | cut -c 27- >shown
	equal 'different names' "$(sort -u full | wc -l)" "$(sort -u shown | wc -l)"
	# A name that is copied from a report selects its function.
	paste shown full | grep -F ... | grep -v @plt | awk 'NR % 25 == 1 || / #/ && ++digests < 3' >pairs
	while IFS='	' read -r short long; do
		roots --function "$short" >got
		grep -qxF "$long" got || fail "$short selects $(cat got)"
	done <pairs
	between 'names tried' 4 20 "$(lines pairs)"

	equal 'both instances' 2 "$(roots --function Box::get | wc -l)"
	equal 'one instance' 'Box<int>::get() const' "$(roots --function 'Box<int>::get')"
	equal 'a glob' 2 "$(roots --function 'B?x::g*' | wc -l)"
	exits 1 csreport $input --function get
	has err 'did you mean .*Box::get'
	exits 1 csreport $input --function mian_
	has err 'lists those that did'

	# Code without a name says where it is.
	for command in 'csreport --sort symbol' 'csreport -g' 'csreport --format=folded' \
		'csreport --format=callgrind' 'csreport --format=timeline' 'csdecode --format=calls --to 9000i' \
		'csdecode --format=ranges --to 9000i' 'csdecode --to 9000i'; do
		run $command $input
		has out 'ld-linux-aarch64\.so\.1\+0x'
	done
	run csreport $input --format=pprof -o profile.gz
	gzip -dc profile.gz | strings >out
	has out 'ld-linux-aarch64\.so\.1\+0x'
	run csreport $input --sort symbol --object ld-linux-aarch64.so.1
	nameless=$(grep -om 1 'ld-linux.*+0x.*' out)
	equal 'its name selects it' "$nameless" "$(roots --function "$nameless")"
}

# Several functions, and the version of an indirect function that its stub leads to.
# shellcheck disable=SC2086
for build in "$a64-gcc" "$a64-gcc -static" "$a32-gcc" "$a32-gcc -static"; do
	$build -O2 -fno-builtin -DREQUESTS=16 "$top_srcdir/tests/programs/daemon.c" -o program
	simulate "${build%-gcc*}"
	run csdecode $input --format=calls --function log_line --max-depth 2 --json
	version=$(jq -rs 'map(select(.type == "call")) | last.name' out)
	run csreport $input -g --function memcpy --json
	holds ".[0].functions | any(.name == \"$version\" and (.callers | any(.name == \"log_line\" and .calls == 16)))"
	has err 'memcpy has versions'
done
equal 'two functions' 'log_line parse' "$(roots --function parse --function log_line | xargs)"
# shellcheck disable=SC2086
for command in 'csreport -g' 'csreport --latency' 'csreport --format=annotate' 'csdecode --format=ranges'; do
	run $command $input --function log_line --function rotate_log --function prase
	has err "warning: no function named 'prase'.*did you mean parse\?"
	lacks err "'(log_line|rotate_log)'"
done

# GCC gives no linkage name to what other units cannot see. Each function has its own count of NOPs.
cat >local.cc <<'END'
#define NOPS(count) __asm__ volatile(".rept " #count "; nop; .endr")
#define APART __attribute__((noipa))
namespace { struct A { void run() { NOPS(3); } }; struct B { void run() { NOPS(5); } }; }
namespace p { static inline void go() { NOPS(7); } }
static inline void same(int) { NOPS(11); }
static inline void same(long) { NOPS(13); }
static inline __attribute__((always_inline)) void both(int) { NOPS(17); }
void (*volatile pointer)(int) = both;
APART void overloaded(int) { NOPS(1); }
APART void overloaded(double) { NOPS(1); }
extern "C" void _start()
{
	A().run(), B().run(), p::go(), same(1), same(1L), both(1), overloaded(1), overloaded(1.0);
	__asm__ volatile("mov x0, #0; mov x8, #93; svc #0");
}
END
$a64-g++ -O2 -g -nostdlib -static local.cc -o program
simulate $a64
# shellcheck disable=SC2086
{
	run csreport $input -g --json
	holds '[.[0].functions[] | select(.kind == "inlined") | "\(.name) \(.self)"] | sort ==
		["(anonymous namespace)::A::run 3", "(anonymous namespace)::B::run 5", "both(int) 17",
		 "p::go 7", "same 11", "same 13"]'
	run csreport $input --function B::run --json
	holds '.[0].instructions == 5'
	run csreport $input
	has out ' overloaded\(double\)$'
}

# Functions of one name. Each has its own count of NOPs, and two of their files have one name too.
mkdir disk net
for unit in uart:10 spi:20 disk/core:30 net/core:40; do
	echo "static __attribute__((noipa)) void init(void) { __asm__(\".rept ${unit#*:} - 1; nop; .endr\"); }
		void unit${unit#*:}(void) { init(); }" >"${unit%:*}.c"
done
cat >start.c <<'END'
void unit10(void), unit20(void), unit30(void), unit40(void);
__attribute__((noipa)) void init(void) { __asm__(".rept 49; nop; .endr"); }
void _start(void)
{
	unit10(), unit20(), unit30(), unit40(), init();
	__asm__ volatile("mov x0, #0; mov x8, #93; svc #0");
}
END
$a64-gcc -O2 -nostdlib -static start.c uart.c spi.c disk/core.c net/core.c -o program
simulate $a64
disk=$($a64-nm -nS program | awk '$4 == "init" && $2 ~ /078$/ { sub(/^0*/, "0x", $1); print $1 }')
# shellcheck disable=SC2086
for report in --format=flat --full-names -g --latency; do
	run csreport $input $report
	has out ' 10 .* init \(uart\.c\)'
	has out ' 20 .* init \(spi\.c\)'
	has out " 30 .* init \($disk\)"
	has out ' 50 .* init( \[program\]|  \(program\))?$'
	lacks out 'unit10 \(uart'
done

# Start-up code as vendors write it, with a default handler that has no type.
cat >start.S <<'END'
	.syntax unified
	.thumb
	.section .vectors, "a"
	.word stack_top, reset_handler
	.text
	.global reset_handler
	.thumb_func
reset_handler:
	b Default_Handler
Default_Handler:
	b Default_Handler
	.size Default_Handler, . - Default_Handler
	.irp name, NMI_Handler, UsageFault_Handler
	.weak \name
	.thumb_set \name, Default_Handler
	.endr
END
$a32-gcc -mcpu=cortex-m7 -mthumb -mfloat-abi=soft -nostdlib -static -no-pie -T "$fixtures/firmware/firmware.ld" \
	-Wl,-z,max-page-size=256,--no-warn-rwx-segments,-z,noexecstack start.S -o program
run "$TRACESIM" -o spins --bare-metal --max-instructions=100 ./program
run csreport spins --elf program --json
holds '.[0].functions[0].name == "Default_Handler"'

# In a copy of flash, the first function begins after the vector table.
firmware=$fixtures/firmware
starts='[.[0].functions[] | [.address, .self]] | sort'
$a32-objcopy -O binary "$firmware/firmware.elf" flash.bin
run csreport "$firmware/trace.bin" --elf "$firmware/firmware.elf" --json
expected=$(jq -cs "$starts" out)
run csreport "$firmware/trace.bin" --raw-image flash.bin@0x0 --json
holds "($starts) == $expected"
