#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Crashes, against the source's own marks and gdb's backtraces on QEMU's stub.
# shellcheck disable=SC2016,SC2086 # jq has variables of its own, and options are kept in plain words.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

export HOME="$work"
programs=$top_srcdir/tests/programs
input='trace/perf.data --sysroot trace/sysroot'
# shellcheck disable=SC3045 # Every shell that we know has it.
ulimit -c 0

# line_of MARK: the line of $source that ends in that comment.
line_of() {
	grep -n "$1 \*/\$" "$source" | cut -d : -f 1
}

# crash HOW [OPTION]...: leaves the report on ./program in out.
crash() {
	how=$1
	shift
	rm -rf trace
	"$TRACESIM" -o trace --perf=per-cpu --cpus=2 "$@" ./program "$how" >/dev/null 2>&1 || :
	run csreport $input --crash --json
}

# as_gdb [GDB-OPTION]...: our frames in the source are those of gdb, which stops at the crash.
as_gdb() {
	jq -r --arg file "${source##*/}" '.threads[0].frames[] | select(.file // "" | endswith($file)) |
		"\(.name) \(.line)"' out >got
	while [ ! -S socket ]; do sleep 0.02; done
	timeout 60 gdb-multiarch -nx -batch program -ex 'target remote socket' "$@" -ex continue -ex bt \
		-ex kill >gdb.out 2>&1 || :
	wait $! || :
	rm -f socket
	sed -En "s/^#[0-9]+ +(0x[0-9a-f]+ in )?([a-z_]+) \(.* at .*${source##*/}:([0-9]+)\$/\2 \3/p" gdb.out |
		sed /^hard_fault_handler/d >expected
	same expected got
}

says_so() {
	for report in --format=flat -g --latency '-j 1 --engine=opencsd' '--last 300i'; do
		run csreport $input $report
		has out '^# .*; it ends in a crash$'
		has err 'the trace ends in a crash.*csreport --crash'
	done
	run csreport $input --format=html
	has out 'the trace ends in a crash'
}

source=$programs/crashes.c
for target in "$a64 aarch64" "$a32 arm"; do
	set -- $target
	"$1-gcc" -O2 -g -static -fno-optimize-sibling-calls -fasynchronous-unwind-tables "$source" -o program
	qemu=qemu-$2
	for how in load trap null thread free; do
		crash $how
		holds '.[0] | .bad_returns == [] and .health.crashed and .fault.tid == .threads[0].tid'
		case $how in
		load | thread)
			holds ".[0].fault | .kind == \"data-fault\" and .line == $(line_of 'bad load') and (.text | test(\"^ldr\"))" ;;
		trap) holds ".[0].fault.line == $(line_of trap)" ;;
		null) holds ".[0].fault | .address == \"0x0\" and .from.line == $(line_of 'bad call')" ;;
		free) holds ".[0] | .fault.kind == \"abort\" and any(.threads[0].frames[]; .line == $(line_of 'double free'))" ;;
		esac
		[ $how != thread ] || holds '.[0].threads | map(.tid) == [1001, 1000] and any(.[1].frames[]; .name == "serve")'
		says_so
		# gdb cannot unwind this abort(), which has no tables.
		[ "$how $qemu" != 'free qemu-arm' ] || continue
		run csreport $input --crash --json
		$qemu -g socket ./program $how 2>/dev/null &
		as_gdb
	done

	crash smash
	holds ".[0] | (.fault.address | test(\"^0x(41)+40\$\")) and .fault.from.branch == \"return\" and
		(.threads[0].frames[:3] | map(.name)) == [\"parse_packet\", \"serve\", \"main\"] and
		(.bad_returns | length == 1 and (.[0] | .function == \"parse_packet\" and
		 (.expected_symbol | test(\"^serve\"))) ) and .bad_returns[0].target == .fault.address"
	run csreport $input --crash
	has out '^  parse_packet returned to 0x(41)+40; expected serve\+0x'
	crash redirect
	holds ".[0] | .fault.line == $(line_of 'after the return') and
		(.bad_returns | map([.function, .target_symbol])) == [[\"parse_packet\", \"elsewhere\"]]"
	run csreport $input --crash
	has out '^#1 .* in serve at'
	crash handler
	holds ".[0].fault | .handler_ran and .line == $(line_of 'bad load')"
	# A signal that is sent while it is blocked ends the program only later.
	crash reraise
	holds ".[0] | .fault.kind == \"signal\" and .fault.handler_ran and any(.threads[0].frames[]; .line == $(line_of raised))"
	crash blocked
	holds ".[0] | .fault.kind == \"signal\" and any(.threads[0].frames[]; .line == $(line_of unblocked))"
	# In AArch32, only the stack tells which system call glibc makes.
	[ "$qemu" = qemu-arm ] || says_so
	crash joined
	holds '.[0].threads | map(.tid) == [1000]'
	crash again
	holds ".[0] | .fault.line == $(line_of 'bad load') and .threads[0].frames[-1].name == \"_start\""
	mv trace first
	crash free
	run csreport first/perf.data $input --crash --json
	holds '.[0] | [.fault.kind, .other_faults[].kind] == ["data-fault", "abort"]'
	crash ok-resume
	run csreport first/perf.data $input --crash --json
	holds '.[0] | .fault.kind == "data-fault" and .other_faults == []'
	rm -r first
	for how in ok-abort ok-resume ok-jump ok-jump-null; do
		crash $how
		holds '.[0] | .fault == null and .doubt == null and .bad_returns == [] and .health.crashed == null'
		run csreport $input
		lacks out 'ends in a crash'
	done

	crash load --return-stack
	at=$(jq .fault.instruction out)
	run csdecode $input --last 3i
	has out '^-- faulted: 0x[0-9a-f]+ <read_field\+0x[0-9a-f]+>  ldr'
	# A part that ends at a fault cannot tell whether it was handled.
	run csreport $input --crash --to "${at}i"
	has out 'selection leaves out'
	crash overflow
	holds '.[0].threads[0].frames | length > 1000 and .[0].name == "descend" and any(.name == "main")'
	run csreport $input --crash
	between 'lines about a stack overflow' 50 80 "$(lines out)"
done

# Without the C library, an abort shows in the call of it, and what cannot be seen is said.
printf '#include <assert.h>\nint main(int argc, char **argv) { assert(argc > 2); return !argv; }\n' >assert.c
$a64-gcc -O1 -g assert.c -o program
crash failing --sysroot=/usr/$a64
run csreport trace/perf.data --elf program --crash --json
holds '.[0].fault | .kind == "abort" and .line == 2'
$a64-gcc -O1 -g -DNDEBUG assert.c -o program
crash passing --sysroot=/usr/$a64
run csreport trace/perf.data --elf program --crash
has out '^No crash was found, but some code is missing'

# Nor does a crash show in code that an address filter leaves out.
printf '#include <string.h>\nchar *volatile text;\nint main(void) { return (int)strlen(text); }\n' >length.c
$a64-gcc -O1 -g length.c -o program
rm -rf trace
"$TRACESIM" -o trace --sysroot=/usr/$a64 ./program >/dev/null 2>&1 || :
run csreport trace --elf program@0x5500000000 --crash
has out '^No crash was found, but some of the code was not traced'

# This makes GCC call through a stub that lies within the caller.
$a64-gcc -O2 -static -mharden-sls=all -x c - -o program <<'END'
static volatile int count;
static void leaf(void) { count++; }
void (*volatile pointer)(void) = leaf;
int main(void) { pointer(); return !count; }
END
crash hardened
holds '.[0] | .fault == null and .bad_returns == []'
run csreport $input --format=folded
has out ';main;leaf '

source=$programs/faulty_firmware.c
input='trace --elf program'
for fault in 0 1 2 3 4 5; do
	$a32-gcc -O2 -g -mcpu=cortex-m7 -mthumb -mfloat-abi=soft -ffreestanding -nostdlib -static -no-pie -fno-pic \
		-T "$fixtures/firmware/firmware.ld" -Wl,-z,max-page-size=256,--no-warn-rwx-segments \
		-DFAULT=$fault "$source" -o program
	rm -rf trace
	run "$TRACESIM" -o trace --bare-metal ./program
	run csreport $input --crash --json
	if [ $fault = 0 ]; then
		holds ".[0].fault | .kind == \"HardFault\" and .line == $(line_of 'bad load')"
		qemu-system-arm -M mps2-an500 -display none -serial none -monitor none -nic none -kernel program \
			-S -gdb unix:socket,server=on,wait=off 2>/dev/null &
		as_gdb -ex 'break hard_fault_handler'
	elif [ $fault = 5 ]; then
		holds ".[0] | .fault.kind == \"HardFault\" and (.fault.text | startswith(\"svc\")) and
			[.fault.line, .threads[0].frames[0].line] - [$(line_of 'bad service call')] == []"
	elif [ $fault = 4 ]; then
		holds ".[0].fault | .kind == \"abort\" and .line == $(line_of 'bad assertion')"
	else
		holds ".[0] | .fault.kind == \"HardFault\" and .fault.from.line == $(line_of 'bad call') and
			(.threads[0].frames | map(.name)) == [\"notify\", \"control_loop\", \"reset_handler\"]"
	fi
	says_so
done
