#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Call graphs against what programs counted themselves, and against QEMU's list of addresses.
# shellcheck source=tests/cli/pprof_helpers.sh
. "${top_srcdir:?}/tests/cli/pprof_helpers.sh"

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
	"$tools-nm" -S "$1" | awk "$awk_hex"'
		function address(text, offset) {
			return sprintf("%x", hex(text) - hex(text) % 2 + offset)
		}
		NR == FNR && $4 ~ /^part_[a-z_]*$/ { part[address($1, 0)] = $4 }
		NR == FNR && $4 == "main" { for (i = 0; i < hex($2); i++) main[address($1, i)] }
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

# sums_agree CONDITION: it is of the functions by name.
sums_agree() {
	all=$(cat trace/thread-*.txt | wc -l)
	holds ".[0] | .instructions == $all and ([.functions[].self] | add) == $all and
		all(.functions[]; .total <= $all and .self <= .total and
			([.callers[].total] | add) <= .total) and
		(.functions | INDEX(.name) | $1)"
}

# agrees FORMAT: lines of "COST NAME" on standard input add up to the file "totals".
agrees() {
	awk 'NR == FNR { wanted[$1]; next }
		{ cost = $1; sub(/^[^ ]* /, ""); gsub(/ /, "_"); sum[$0] += cost }
		END { for (name in wanted) print name, sum[name] + 0 }' totals - | sort >"$1"
	same totals "$1"
}

# From folded stacks: each frame once.
by_frame() {
	awk -F ';' '{
		cost = $0; sub(/.* /, "", cost); sub(/ [0-9]*$/, "")
		for (i = 2; i <= NF; i++)
			if (seen[$i] != NR) { seen[$i] = NR; sum[$i] += cost }
	}
	END { for (name in sum) print sum[name], name }'
}

# by_slice BEGIN END: from the JSON lines in out, the outermost of each name. A signal starts afresh.
by_slice() {
	awk -v begin="$1" -v end="$2" '
	function member(key, pattern) {
		match($0, "\"" key "\":" pattern)
		return substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3)
	}
	!index($0, begin) && !index($0, end) { next }
	{ tid = member(/"stack":/ ? "stack" : "tid", "[0-9]+"); name = substr(member("name", "\"[^\"]*"), 2) }
	index($0, begin) { open[tid, signals[tid] += name == "[signal]", name]++; next }
	!--open[tid, signals[tid], name] { print member("instructions", "[0-9]+"), name }
	{ signals[tid] -= name == "[signal]" }' out
}

# Every format has the totals of the call graph in out, for all names that are unique. The folded
# stacks are left in out, and the call trace in call-lines.
# shellcheck disable=SC2086,SC2016
formats_agree() {
	jq -r "$jq_shown"'.functions | group_by(shown)[] | select(length == 1)[] | "\(.total) \(shown)"' out |
		awk '{ total = $1; sub(/^[^ ]* /, ""); gsub(/ /, "_"); print $0, total }' | sort >totals
	run csreport $input "$@" --format=callgrind
	awk 'match($0, /^c?fn=\([0-9]+\)/) {
			id = substr($1, index($1, "("))
			if (RLENGTH < length)
				names[id] = substr($0, RLENGTH + 2)
			sub(/ \(inlined\)$/, "", names[id])
		}
		/^calls=/ { getline; sum[names[id]] += $3 }
		END { for (name in sum) print sum[name], name }' out | agrees callgrind
	run csreport $input "$@" --format=pprof
	samples
	awk '{ gsub(/:[0-9]+\*?( |$)/, ";"); cost = $1; sub(/^[^ ]* [^ ]* /, ";"); print $0, cost }' \
		samples | by_frame | agrees pprof
	run csreport $input "$@" --format=timeline
	by_slice '"ph":"B"' '"ph":"E"' | agrees timeline
	run csdecode $input "$@" --format=calls --json
	sed -Ei 's/"name":"(0x[^"]*)",(.*"object":"([^"]*)")/"name":"\3+\1",\2/' out
	by_slice '"type":"call"' '"type":"return"' | agrees call-trace
	mv out call-lines
	run csreport $input "$@" --format=html --full-names
	sed -n '/ id="graph-data">$/,/^<\/script>$/p' out | sed '1d; $d' | jq -r '. as $graph |
		def path: $graph.nodes[. - 1] |
			(if .[0] > 0 then .[0] | path else "" end) + ";" + $graph.frames[.[1] - 1].name;
		.costs[] | "\(.[0] | path) \(.[2])"' | by_frame | agrees html
	run csreport $input "$@" --format=folded
	by_frame <out | agrees folded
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
		# The loader takes long to simulate, and so does a static A64 program's first throw.
		link=-no-pie
		[ "$level" = -O2 ] || link=-static
		"$tools-gcc" "$level" -g $link -DROUNDS=30 "$programs/calls.c" -o calls
		trace calls
		run csreport $input --call-graph --json
		calls_agree
		totals_agree calls trace/thread-1000.txt
		# No caller is invented for the coroutine, and main() is found again.
		sums_agree '.fibonacci.total == .fibonacci.self and
			.["[signal]"].calls == 8 and .["[signal]"].callers == [] and
			.["[syscall getppid]"].calls == 5 and .inner.kind == "inlined" and
			.inner.callers[0].name == "outer" and .outer.callers[0].name == "part_inlining" and
			([.part_library.callees[] | select(.name | endswith("getppid")).calls] == [5]) and
			.coroutine.callers == [] and .switch_stacks.callers[0].name == "main"'
		formats_agree
		run csreport $input --format=folded --function part_longjmp
		equal "stack after longjmp" "part_longjmp;nest;leaf" "$(grep -o '[^;]*;nest.*;leaf' out)"

		link='-no-pie -static-libstdc++ -static-libgcc'
		[ "$tools" = $a64 ] || link=-static
		"$tools-g++" "$level" -g $link "$programs/throws.cc" -o throws
		trace throws
		run csreport $input --call-graph --json --no-inline
		calls_agree
		totals_agree throws trace/thread-1000.txt
		sums_agree '._start.calls == 1 and .main.calls == 1 and .main.callers[0].name != "_start"'
		formats_agree --no-inline
		# The thread has kept its stack from CPU to CPU, even before a CPU's first timestamp.
		lacks call-lines returned-to
		d='descend;'
		p='part_exceptions;relay;'
		equal "stacks of cleanups" \
			"$p$d$d$d${d}release $p$d$d${d}release $p$d${d}release $p${d}release " \
			"$(stacks release)"
	done
done
