#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# A planted spike and a planted creep are each named by one command, within a screenful.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

export HOME="$work"
input='trace/perf.data --sysroot trace/sysroot'

# simulate TOOLS COMPILER-OPTION...
simulate() {
	tools=$1
	shift
	"$tools-gcc" -O2 -g "$@" "$top_srcdir/tests/programs/daemon.c" -o daemon
	rm -rf trace
	run "$TRACESIM" -o trace --sysroot="/usr/$tools" --perf=per-thread --timestamps ./daemon
}

# on_terminal COMMAND: leaves in out what a person sees.
on_terminal() {
	run script -qec "$*" /dev/null
	tr -d '\r' <out >seen
	mv seen out
}

# shellcheck disable=SC2086,SC2016,SC2046
for variant in "$a64 -DCALLED" "$a32 -DINLINED"; do
	simulate $variant
	run csreport $input -g --function rotate_log --json
	spike=$(jq .instructions out)
	holds '.[0] | .instructions as $all | .functions[0] | .name == "rotate_log" and
		(.callers | map([.name, .total, .index])) == [["log_line", $all, null]]'
	for function in '' '--function handle_request'; do
		run csreport $input --explain $function
		between 'lines about the spike' 8 20 "$(lines out)"
		tr -d , <out | grep -m 1 '^  +[0-9]* in ' >first
		has first "^  \+$spike in rotate_log called only here$"
	done
	run csreport $input --explain --per-call --function handle_request --json
	holds '.[0] | (.per_call | map(.instructions) | sort) as $lengths | .explanation |
		.calls == 240 and .slowest.instructions == $lengths[-1] and
		(.typical.instructions / $lengths[119] - 1 | fabs) < 0.01'

	# Equal parts from early and late, without the start, the spike or the end.
	late=$(jq '.per_call[-1].to' out)
	early=$(jq '.per_call[10].from' out)
	parts="--baseline-from ${early}i --baseline-to $((early + 150000))i --to ${late}i --last 150000i"
	for function in '' '--function handle_request'; do
		on_terminal csreport -q $input $parts $function
		between 'lines about the creep' 6 24 "$(lines out)"
		grep -v '^#' out | head -n 2 >first
		has first ' find_session( \(inlined\))?$'
		run csreport $input $parts $function --json
		holds '.[0].functions[] | select(.name == "parse") |
			(.total_per_call / .baseline.total_per_call - 1 | fabs) < 0.1 and
			.total < .baseline.total / 2'
	done
	# Of whole calls, the cost per call is exact.
	run csreport $input --per-call --function handle_request --json
	mv out calls.json
	set -- $(jq '.per_call | .[10].from, .[29].to, .[200].from, .[209].to' calls.json)
	run csreport $input --baseline-from "$1"i --baseline-to "$2"i --from "$3"i --to "$4"i --json
	jq -c '.per_call | [.[10:30], .[200:210]] | map([length, (map(.instructions) | add)])' calls.json >expected
	jq -c '.functions[] | select(.name == "handle_request") | [.baseline, .] | map([.calls, .total])' out >got
	same expected got
done

# shellcheck disable=SC2086,SC2016,SC2089,SC2090
{
	# A function whose calls differ in how often they call another.
	simulate $a64
	run csreport $input --explain --function find_session
	has out '^  \+[0-9,]+ in strcmp, called 239 times and typically 1[12][0-9]$'
	exits 1 csreport $input --explain --function rotate_log
	has err 'needs two calls'
	exits 2 csreport $input --explain -g
	exits 2 csreport - --baseline-to 5i
	has err 'only once'
	exits 1 csreport $input --baseline-to 1000i --function parse
	has err "baseline: no function named 'parse'"
	run csreport $input --diff trace/perf.data -g
	lacks out '^[^#]'

	rm -r trace
	run "$TRACESIM" -o trace --sysroot=/usr/$a64 --perf=per-cpu --virtual-time --timestamps --slice=150000 \
		--blocking-calls ./daemon
	run csreport $input --explain --function log_line
	has out '^  \+[0-9.]+ms waiting, longest in \[syscall fsync\] <- fsync <- rotate_log$'

	run csreport $input --per-call --function parse --top 3
	equal 'calls' 3 "$(grep -c -- --from out)"
	run csreport $input --baseline-to 300000i --function parse --function log_line
	has out 'each call of parse or log_line: '

	# Limits keep the first rows as they are, and account for the rest.
	for report in --format=flat -g; do
		run csreport $input $report --json
		jq -c '.functions[] | [.name, .self, .total // .self, .object]' out >all
		whole=$(jq .instructions out)
		for limit in '--top 5 .[:5]' '--percent-limit 1.5% map(select(.[2]>=$whole*0.015))' \
			'--object libc.so.6 map(select(.[3]=="libc.so.6"))' \
			'--dsos daemon,libc.so.6 map(select(.[3]=="libc.so.6"or.[3]=="daemon"))'; do
			run csreport $input $report --json ${limit% *}
			jq -sc --argjson whole "$whole" "${limit##* } | .[]" all >expected
			jq -c '.functions[] | [.name, .self, .total // .self, .object]' out >got
			same expected got
			holds ".[0].instructions == $whole"
		done
		run csreport $input $report --json --top 5
		holds '.[0] | .omitted.self + (.functions | map(.self) | add) == .instructions'
		holds '.[0].functions as $rows | [$rows[] | .callers[]?, .callees[]?] |
			all(.index == null or $rows[.index].name == .name)'
		exits 2 csreport $input $report --object daemon --object libz.so
		has err 'libz.so: nothing ran.*libc.so.6'
	done
	run csreport $input --sort command --object daemon --json
	equal 'instructions of one object' "$(jq -s 'map(select(.[3] == "daemon")[1]) | add' all)" \
		"$(jq '.functions | map(.self) | add' out)"
	for report in --format=flat -g --latency; do
		on_terminal csreport -q $input $report
		has out '^# Not shown: [0-9]+ rows \([0-9]+ of stubs\).*--top 0 shows all'
		lacks out '@plt'
		between "lines of $report" 20 150 "$(lines out)"
		on_terminal csreport -q $input $report --top 0
		mv out everything
		run csreport $input $report
		same out everything
	done
	run csreport $input --format=folded --function handle_request
	awk '{ split($1, f, ";"); sum[f[2] (f[3] ? ";" f[3] : "")] += $NF } END { for (k in sum) print k, sum[k] }' out |
		sort >expected
	run csreport $input --format=folded --function handle_request --max-depth 2
	cut -d ';' -f 2- out | sort >got
	same expected got
	sed 's/.*;//; s/ .*//; s/.*+0x/0x/' got | sort -u >expected
	for report in -g --latency; do
		run csreport $input $report --function handle_request --max-depth 2 --json
		jq -r '.functions[].name' out | sort -u >got
		same expected got
	done
	run csdecode $input --format=calls --function handle_request --max-depth 1
	equal 'outermost calls' 240 "$(grep -c ' handle_request$' out)"
	lacks out parse
	for wrong in '--top x' '--top -1' '--percent-limit 101' '--percent-limit 0,5' '--max-depth 0' \
		'--slowest 0' '--max-depth 2' '--format=html --top 3' '--function='; do
		exits 2 csreport $input $wrong
	done
}

# A recursion that goes deeper, beside one that is called only once.
cat >daemon.c <<'END'
static volatile int sum;
static void walk(int depth) { if (depth) walk(depth - 1); sum++; }
static void once(int depth) { if (depth) once(depth - 1); sum++; }
int main(void) { for (int i = 0; i < 9; i++) walk(i == 4 ? 200 : 2 * i); once(900); return 0; }
END
$a64-gcc -O0 -static daemon.c -o daemon
rm -r trace
run "$TRACESIM" -o trace ./daemon
run csreport trace --elf daemon --explain
has out '^  \+[0-9,]+ in walk, called 201 times and typically 11$'
