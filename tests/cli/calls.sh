#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Call graphs against what programs counted themselves, and against QEMU's list of addresses.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

programs=$top_srcdir/tests/programs
# shellcheck disable=SC2016
plain='def plain: sub("\\(.*| \\[clone.*|\\.cold$"; "");'

# The program's own counts are in trace/output.txt, and the call graph in out.
calls_agree() {
	sort trace/output.txt >counted
	jq -r "$plain"'.functions[] | (.name | plain) as $name | select(.calls > 0) |
		"- \($name) \(.calls)", (.callers[] | "\(.name | plain) \($name) \(.calls)")' out |
		awk 'NR == FNR { by_system[$2] += $1 == "-"; next }
		     ($2 in by_system) && by_system[$2] == ($1 == "-") && $3' counted - | sort >found
	same counted found
}

# Each part_*() costs what its thread ran until main() went on, less its signal handlers.
totals_agree() {
	"$tools-nm" -S "$1" | awk '
		function number(hex,    i, value) {
			for (i = 1; i <= length(hex); i++)
				value = value * 16 + index("123456789abcdef", substr(hex, i, 1))
			return value
		}
		function address(hex, offset) {
			return sprintf("%x", number(hex) - number(hex) % 2 + offset)
		}
		NR == FNR && $4 ~ /^part_[a-z_]*$/ { part[address($1, 0)] = $4 }
		NR == FNR && $4 == "main" { for (i = 0; i < number($2); i++) main[address($1, i)] }
		NR == FNR { next }
		$1 in part { running = part[$1] }
		$1 in main { running = "" }
		running { total[running]++ }
		END { for (name in total) print name, total[name] }' - "$2" | sort >ran
	jq -r '([.functions[] | select(.kind == "signal").total] | add) as $handlers | .functions[] |
		select(.name | test("^part_[a-z_]*$")) |
		"\(.name) \(.total + if .name == "part_signals" then $handlers else 0 end)"' out |
		sort >charged
	same ran charged
}

sums_agree() {
	equal "instructions" "$(cat "$@" | wc -l)" "$(jq .instructions out)"
	holds '.[0] | ([.functions[].self] | add) == .instructions'
	holds '.[0] | .instructions as $all | all(.functions[];
		.total <= $all and .self <= .total and ([.callers[].total] | add) <= .total)'
}

# stacks FUNCTION: the distinct stacks that end in it, from main() on.
stacks() {
	sed -n "s/([^;]*)//g; s/^.*;main;\(.*;$1\) [0-9]*\$/\1/p" out | sort -u | tr '\n' ' '
}

# trace PROGRAM: threads move between two CPUs, and libraries are traced too.
trace() {
	rm -rf trace
	run "$TRACESIM" --perf=per-cpu --cpus=2 --slice=700 --return-stack --sysroot="/usr/$tools" \
		-o trace "./$1"
	set -- trace/perf.data --sysroot trace/sysroot --strict
	input=$*
}

# shellcheck disable=SC2086
for tools in $a64 $a32; do
	for level in -O0 -O2; do
		"$tools-gcc" "$level" -g -no-pie "$programs/calls.c" -o calls
		trace calls
		run csreport $input --call-graph --json
		calls_agree
		totals_agree calls trace/thread-1000.txt
		sums_agree trace/thread-*.txt
		holds '.[0].functions | INDEX(.name) | .fibonacci.total == .fibonacci.self and
			.["[signal]"].calls == 8 and .["[signal]"].callers == [] and
			.["[syscall getppid]"].calls == 5 and .inner.kind == "inlined" and
			.inner.callers[0].name == "outer" and .outer.callers[0].name == "part_inlining" and
			([.part_library.callees[] | select(.name == "getppid").calls] == [5])'
		# No caller is invented for the coroutine, and main() is found again.
		holds '.[0].functions | INDEX(.name) | .coroutine.callers == [] and
			.switch_stacks.callers[0].name == "main"'
		run csreport $input --format=folded --function part_longjmp
		equal "stack after longjmp" "part_longjmp;nest;leaf" "$(grep -o '[^;]*;nest.*;leaf' out)"

		"$tools-g++" "$level" -g -no-pie -static-libstdc++ -static-libgcc "$programs/throws.cc" -o throws
		trace throws
		run csreport $input --call-graph --json --no-inline
		calls_agree
		totals_agree throws trace/thread-1000.txt
		sums_agree trace/thread-*.txt
		run csreport $input --format=folded --no-inline
		d='descend;'
		p='part_exceptions;relay;'
		equal "stacks of cleanups" \
			"$p$d$d$d${d}release $p$d$d${d}release $p$d${d}release $p${d}release " \
			"$(stacks release)"
	done
done
