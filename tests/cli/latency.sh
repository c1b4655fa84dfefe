#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Latencies against a shadow stack that follows QEMU's instructions and the simulator's clock.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

export HOME="$work"
threads=$fixtures/threads/threads

# Prints "NAME INSTRUCTIONS NANOSECONDS BLOCKED PREEMPTED" for each call in trace/order.txt. The program has
# no tail calls. Switches are as perf reads them.
shadow() {
	$a64-objdump -d --no-show-raw-insn "$threads" >code
	perf script -i trace/perf.data --symfs trace/sysroot --itrace=e --show-switch-events \
		--ns -F tid,time 2>/dev/null | tr -d .: >switches
	awk '
	FILENAME == "code" && /^0/ { name = substr($2, 2, length($2) - 3) }
	FILENAME == "code" && /^ / { sub(":", "", $1); within[$1] = name; is[$1] = $2 }
	FILENAME == "switches" && /SWITCH OUT/ { left[$1] = $2; forced[$1] = /preempt/ }
	FILENAME == "switches" && /SWITCH IN/ && left[$1] {
		back[$1, ++turns[$1]] = $2
		away[$1, turns[$1]] = $2 - left[$1]
		pushed[$1, turns[$1]] = forced[$1] * ($2 - left[$1])
	}
	FILENAME != "trace/order.txt" { next }
	{
		tid = $2
		ran[tid]++
		for (; seen[tid] < turns[tid] && back[tid, seen[tid] + 1] <= $5; seen[tid]++) {
			blocked[tid] += away[tid, seen[tid] + 1]
			preempted[tid] += pushed[tid, seen[tid] + 1]
		}
	}
	is[$3] == "ret" && depth[tid] {
		split(entry[tid, depth[tid]--], began, " ")
		print within[$3], ran[tid] - began[1], $5 - began[2], blocked[tid] - began[3],
			preempted[tid] - began[4], tid
	}
	is[$3] ~ /^blr?$/ {
		entry[tid, ++depth[tid]] = ran[tid] " " $5 " " blocked[tid] + 0 " " preempted[tid] + 0
	}
	' code switches trace/order.txt |
		jq -Rn '[inputs | split(" ") | {name: .[0]} + (.[1:] | map(tonumber) |
			{instructions: .[0], ns: .[1], blocked_ns: .[2], running_ns: (.[1] - .[2]),
			 tid: .[4], preempted_ns: .[3], waiting_ns: (.[2] - .[3]), cycles: (.[1] / 40)})] |
			group_by(.name)' >truth.json
}

# agrees JQ-CONDITION: of each function's $row in out, and its true $calls.
agrees() {
	jq -r --slurpfile truth truth.json '
		def figures: sort | {min: .[0], max: .[-1], mean: (add / length),
				     median: .[(length / 2 | ceil) - 1],
				     p99: .[(length * 99 / 100 | ceil) - 1]};
		def bounded($calls; $key): .[$key] as $ours | ($calls | map(.[$key]) | figures) |
			all(to_entries[]; $ours.at_least[.key] <= .value and
					  .value <= ($ours.at_most[.key] // infinite));
		[.functions[] | select(.kind == "function" and .calls > 0)] as $rows |
		if ($rows | length) != ($truth[0] | length) or $rows == [] then "other functions"
		else $truth[0][] as $calls | $rows[] | select(.name == $calls[0].name) | . as $row |
			select('"$1"' | not) | "\(.) but \($calls | map(.ns) | figures)" end' out >wrong
	[ ! -s wrong ] || fail "not true: $1: $(head -n 2 wrong)"
}

# shellcheck disable=SC2016
for seed in 1 2; do
	rm -rf trace
	run "$TRACESIM" --perf=per-cpu --virtual-time --cpus=2 --slice=1500 --cycle-counts=$((seed * seed * 32)) \
		--seed=$seed --blocking-calls -o trace "$threads"
	shadow
	set -- trace/perf.data --sysroot trace/sysroot
	run csreport --latency --json --strict "$@"
	agrees '$row.calls == ($calls | length)'
	agrees '($calls | map(.instructions) | figures) as $true | $row.instructions |
		.min == $true.min and .max == $true.max and (.mean - $true.mean | fabs) < 0.001 and
		.p99 >= $true.p99 and .p99 < $true.p99 * 1.01 and
		.median >= $true.median and .median < $true.median * 1.01'
	agrees '$row.ns.calls == $row.calls and all("ns", "running_ns", "blocked_ns", "waiting_ns",
		"preempted_ns"; . as $key | $row | bounded($calls; $key))'
	agrees '$row.cycles.calls != $row.calls or ($row | bounded($calls; "cycles"))'
	# Bounds that are merely wide would pass all that.
	holds '.[0] | (2 * .clocks.ns.longest_step) as $slack | [.functions[].ns // empty] |
		all(.at_most.max - .at_least.max <= $slack) and any(.at_least.max > 5 * $slack)'
	holds '.[0].functions | (map(select(.cycles.calls == .calls and .kind == "function" and
		.cycles.at_least.max > 0)) | length > 4) and any(.blocked_ns.at_least.max > 0)'
	holds '.[0].functions | map(select(.kind == "system-call" and .calls > 0)) | length > 2 and
		all(.ns.at_least.max == .ns.at_most.max and .ns.at_least.min > 0)'
	holds '.[0].functions | any(.preempted_ns.at_least.max > 0) and any(.waiting_ns.at_least.max > 0)'

	run csreport --per-call --slowest 7 --histogram --json "$@"
	holds '.[0] | .slowest == (.per_call | sort_by(-(.ns.at_least // 0), -(.cycles.at_least // 0),
		-.instructions, .from, -.to) | .[:7]) and (.per_call | length) == .calls'
	holds '.[0] | .per_call as $all | .functions[] | select(.calls > 0) | .name as $name |
		.instructions.histogram | map(. as $bin | .calls == ($all | map(select(.name == $name and
		.instructions >= $bin.min and .instructions <= $bin.max)) | length)) | length > 0 and all'
	# Within one thread and function, calls end in the order in which the shadow stack lists them.
	jq -r --slurpfile truth truth.json '.per_call as $all | $truth[0][] | .[0].name as $name |
		group_by(.tid)[] | .[0].tid as $tid |
		[., ($all | map(select(.name == $name and .tid == $tid)) | sort_by(.to, -.from))] |
		transpose[] | .[0] as $true | .[1] as $ours | select($true.instructions != $ours.instructions or
		any("ns", "waiting_ns", "preempted_ns", "running_ns"; $ours[.].at_least > $true[.] or
		$ours[.].at_most < $true[.])) | tostring' out >wrong
	lacks wrong .
done

# paste NAME TITLE INPUT...: decodes the slowest call in that table of the text report.
paste() {
	name=$1 title=$2
	shift 2
	run csreport --latency "$@"
	options=$(sed -n "/^# $title/,/^\$/p" out | grep -F " $name  " | grep -o -- '--from.*--to [0-9]*i')
	# shellcheck disable=SC2086
	run csdecode --json $options "$@"
}

run csreport --latency --json "$@"
cp out report.json
for name in fibonacci collatz_steps; do
	slowest=$(jq -c ".functions[] | select(.name == \"$name\").instructions" report.json)
	start=$(jq ".functions[] | select(.name == \"$name\").address" report.json)
	paste $name Instructions "$@"
	holds "$slowest as \$call | map(select(.type == \"insn\" and .tid == \$call.slowest.tid)) |
		length == \$call.max and .[0].address == $start and (.[-1].text | test(\"^ret\"))"
done
paste is_prime 'Time from' "$@"
holds 'map(select(.type == "insn")) | .[0].tid == .[-1].tid and (.[-1].text | test("^ret"))'
holds 'any(.type == "exception")'
paste '[syscall futex]' Instructions "$@"
holds 'map(select(.type == "insn")) | (.[0].text | test("^svc")) and .[0].tid == .[-1].tid'

# Places count from the start of the trace, not of the part.
run csreport --latency --json --function collatz_steps "$@"
holds '.[0].functions | map(.name) == ["collatz_steps"] and (.[0].path | endswith("/threads"))'
slowest=$(jq -c '.functions[0].instructions | {max, slowest}' out)
run csreport --latency --json --from 1000i "$@"
equal "the slowest in a part" "$slowest" \
	"$(jq -c '.functions[] | select(.name == "collatz_steps").instructions | {max, slowest}' out)"
exits 1 csreport --latency --function no_such_function "$@"
has err no_such_function

# Ticks are not time until their rate is known.
set -- "$fixtures/threads" --elf "$threads"
run csreport --latency "$@"
has out '^# Timestamp ticks'
lacks out '[0-9](ns|us|ms)'
run csreport --latency --json "$@"
ticks=$(jq '.functions[] | select(.name == "main").ticks.at_least.max' out)
run csreport --latency --json --clock-hz 100000000 "$@"
holds ".[0].functions[] | select(.name == \"main\") |
	.ns.at_least.max == $ticks * 10 and .ticks == null and .blocked_ns == null"

# The kernel names its system calls, and interrupts are not charged to what they interrupt.
set -- "$fixtures/kernel" --elf "$fixtures/kernel/vmlinux"
run csreport --latency "$@"
has out 'instructions are not time'
lacks out '[0-9](ns|us|ms)|Cycles'
run csreport --latency --json "$@"
self() {
	awk -v name="$1" '$2 == name { print $1 }' "$fixtures/kernel/functions.txt"
}
holds '.[0].functions | map({(.name): .}) | add |
	.["[syscall account]"].calls == .sys_account.calls and .sys_account.calls == 24 and
	.["[syscall exit]"].left_out == 1 and .["[IRQ]"].calls == .timer_tick.calls'
holds ".[0].functions[] | select(.name == \"crc32\") | .interrupted > 0 and
	.instructions.min == .instructions.max and .calls * .instructions.max == $(self crc32)"

# An interrupt lasts from the timestamp of its entry to that of its return.
run "$TRACESIM" --bare-metal --timestamps -o timed "$fixtures/kernel/vmlinux"
lengths=$(awk '
	$2 == "exception" { waiting = $3 == 14 ? "entry" : "" }
	$2 == "exception-return" && began { waiting = "exit" }
	$2 == "timestamp" && waiting == "entry" { began = $3 }
	$2 == "timestamp" && waiting == "exit" { print $3 - began; began = 0 }
	$2 == "timestamp" { waiting = "" }' timed/events-10.txt | jq -cs .)
run csreport --latency --json timed --elf "$fixtures/kernel/vmlinux"
holds "$lengths as \$true | .[0].functions[] | select(.name == \"[IRQ]\").ticks |
	.calls == (\$true | length) and all(.at_least, .at_most;
	.min == (\$true | min) and .max == (\$true | max))"

# A real Cortex-M7 repeats a cycle count in a timestamp. That is no more time.
for core in '' --speculation; do
	run "$TRACESIM" --bare-metal --timestamps --cycle-counts=1 $core -o counted "$fixtures/firmware/firmware.elf"
	run csreport --latency --json counted --elf "$fixtures/firmware/firmware.elf"
	jq -c '.functions[] | select(.cycles) | [.name, .cycles]' out | sort >"cycles$core"
done
same cycles cycles--speculation

# Every call that lost trace cuts through is left out, so no length is seen that never was.
run "$TRACESIM" --overflow=3000 -o lossy "$fixtures/sort/sort"
run csreport --latency --json lossy --elf "$fixtures/sort/sort"
holds '.[0] | .health.complete == false and .left_out > 30 and (.functions | map({(.name): .}) | add |
	.main.calls == 0 and .next_random.instructions.min == 9 and .next_random.instructions.max == 9)'
run csreport --latency lossy --elf "$fixtures/sort/sort"
has out '^# [0-9]+ calls .* [0-9]+ left out; INCOMPLETE'

# The names are those that QEMU gives, in each instruction set.
for build in "$a64 aarch64" "$a32 arm -mthumb" "$a32 arm -marm"; do
	# shellcheck disable=SC2086
	set -- $build
	"$1-gcc" -O2 -static ${3:+"$3"} "$top_srcdir/tests/programs/system_calls.c" -o asks
	"qemu-$2" -strace ./asks 2>&1 | sed -n 's/^[0-9]* \([a-z_0-9]*\)(.*/[syscall \1]/p' |
		sed -n '/getppid/,$p' | sed 's/syscall getsid/syscall in by_number/' >expected
	rm -rf trace
	run "$TRACESIM" -o trace ./asks
	run csdecode --format=calls --json trace --elf asks
	jq -r 'select(.type == "call" and .kind == "system-call").name' out |
		sed -n '/getppid/,$p' >named
	same expected named
	has named 'in by_number'
done
