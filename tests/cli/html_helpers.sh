# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2034
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

hostile='</script><!--<img src=x onerror="document.title=0">&amp;\"'

# Traces two threads and more, with markup as a function's name and in its source.
trace_hostile_program() {
	cp "$top_srcdir/tests/programs/counted.h" .
	sed 's|return sink = n < 2.*|& /* </script><b id="planted"> */|' \
		"$top_srcdir/tests/programs/calls.c" >calls.c
	"$a64-gcc" -O2 -g -static calls.c -o calls
	"$a64-objcopy" --redefine-sym "is_odd=$hostile" calls
	run "$TRACESIM" --perf=per-cpu --cpus=2 --virtual-time -o trace ./calls
}

report() {
	run csreport trace/perf.data --sysroot trace/sysroot "$@"
}
