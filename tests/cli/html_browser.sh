#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Makes HTML reports and what they must agree with, for html_checks.js to try in Chromium.
# shellcheck source=tests/cli/html_helpers.sh
. "${top_srcdir:?}/tests/cli/html_helpers.sh"

command -v chromium >/dev/null || skip "chromium is not installed"
command -v node >/dev/null || skip "nodejs is not installed"

# page NAME ARGUMENT...: NAME.html, and the call graph of the same input as NAME.json.
page() {
	name=$1
	shift
	run csreport "$@" --format=html -o "$name.html"
	run csreport "$@" --call-graph --json -o "$name.json"
}

trace_hostile_program
page calls trace/perf.data --sysroot trace/sysroot
page part trace/perf.data --sysroot trace/sysroot --from 20000i --to 30000i --tid 1000
printf %s "$hostile" >hostile

$a64-g++ -O2 -g -static "$top_srcdir/tests/programs/templates.cc" -o templates
run "$TRACESIM" --perf=per-cpu --cpus=2 --virtual-time --slice=3000 -o cxx ./templates
page templates cxx/perf.data --sysroot cxx/sysroot
cat cxx/thread-*.txt | sort -u | sed 's/^/0x/' |
	llvm-symbolizer --output-style=GNU -a -e templates >templates.lines
page full cxx/perf.data --sysroot cxx/sysroot --full-names
$a64-nm -S -C templates >templates.symbols

# The code is misplaced, so that the trace contradicts it.
set -- "$fixtures/sort/trace.bin" --core cortex-a53
page suspect "$@" --elf "$fixtures/sort/sort@+0x40" --no-inline
run csreport "$@" --elf "$fixtures/sort/sort@+0x40" --json -o suspect-flat.json

$a64-objcopy --strip-all -R .eh_frame -R .eh_frame_hdr "$fixtures/sort/sort" bare
page bare "$@" --elf bare
run csreport "$@" --elf bare
cat out err >bare.txt

$a32-gcc -O2 -g -mcpu=cortex-m7 -mthumb -mfloat-abi=soft -ffreestanding -nostdlib -static -no-pie -fno-pic \
	-T "$fixtures/firmware/firmware.ld" -Wl,-z,max-page-size=256,--no-warn-rwx-segments \
	-fno-optimize-sibling-calls "$top_srcdir/tests/programs/scheduler.c" -o firmware
run "$TRACESIM" -o rtos --bare-metal --cycle-counts=16 ./firmware
page tasks rtos --elf firmware

HOME=$work timeout 600 node "$top_srcdir/tests/cli/html_checks.js" || fail "the checks in Chromium"
