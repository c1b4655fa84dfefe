#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Tasks and coroutines, against the calls that QEMU's stack pointer shows.
# shellcheck disable=SC2016,SC2086 # jq has variables of its own, and options are kept in plain words.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

export HOME="$work"
programs=$top_srcdir/tests/programs
judged='^(yield|sleep_ticks|crc|scramble|blink|sample|report|checksum|serve)$'
input='trace --elf program'

# simulate TOOLS OPTION...: leaves "NAME LENGTH" for each true call in truth.
simulate() {
	tools=$1
	shift
	rm -rf trace
	run "$TRACESIM" -o trace --stack-pointers "$@" ./program
	"$tools-nm" program | awk -v judged="$judged" "$awk_hex"'
		$3 ~ judged { printf "%016x %s\n", hex($1) - hex($1) % 2, $3 }' >symbols
	awk -f "$top_srcdir/tests/cli/task_calls.awk" symbols trace/stack-pointers.txt | sort >truth
}

firmware() {
	$a32-gcc -O2 -g -mcpu=cortex-m7 -mthumb -mfloat-abi=soft -ffreestanding -nostdlib -static -no-pie \
		-fno-pic -fno-optimize-sibling-calls -T "$fixtures/firmware/firmware.ld" \
		-Wl,-z,max-page-size=256,--no-warn-rwx-segments "$@" "$programs/scheduler.c" -o program
}

# The calls that are said to be whole, in the form of truth.
whole_calls() {
	run csdecode $input --format=calls --json --no-inline "$@"
	jq -rs --arg judged "$judged" 'map(select(.name // "" | test($judged))) |
		(map(select(.type == "call" and .entry == "call") | {key: "\(.name) \(.from)", value: 1}) |
		 from_entries) as $called |
		.[] | select(.type == "return" and .exit == "return" and $called["\(.name) \(.from)"]) |
		"\(.name) \(.instructions)"' out | sort >got
}

# The count, mean and worst case of each function are QEMU's.
latency_agrees() {
	run csreport $input --latency --json
	jq -r --arg judged "$judged" '.functions[] | select(.name | test($judged)) |
		"\(.name) \(.calls) \(.instructions.max) \((.instructions.mean // 0) * .calls | round)"' out | sort >got
	awk '{ calls[$1]++; sum[$1] += $2; if ($2 > worst[$1]) worst[$1] = $2 }
		END { for (name in calls) print name, calls[name], worst[name], sum[name] }' truth | sort >expected
	same expected got
}

# none_is_wrong LEAST-PERCENT: of the true calls must be found.
none_is_wrong() {
	whole_calls
	comm -13 truth got >invented
	[ ! -s invented ] || fail "calls that did not happen: $(head -n 5 invented)"
	between "whole calls" $(($(lines truth) * $1 / 100)) "$(lines truth)" "$(lines got)"
}

# has_tasks NAME...: each job ran in its own task and no other.
has_tasks() {
	run csreport $input --sort thread,symbol --json
	jq -r '.functions[] | select(.name | test("^(blink|sample|report|checksum)$")) | "\(.name):\(.task)"' out |
		sort >got
	printf '%s\n' "$@" | sort >expected
	same expected got
}

jobs='blink:led_task sample:sensor_task report:log_task'

for period in '613 -DPSP_IN_HELPER' 613 331 1009; do
	firmware -DTICK_PERIOD=$period
	simulate $a32 --bare-metal --cycle-counts=16 --timestamps
	for engine in auto opencsd; do
		whole_calls --engine=$engine
		same truth got
	done
	lacks err 'task switches'
	latency_agrees
	has_tasks $jobs checksum:flash_task
done

# A sleep takes the cycles of the other tasks too. The simulator has one for each instruction.
run csreport $input --latency --json
holds '.[0].functions | map({(.name): .}) | add |
	.sleep_ticks.instructions.max < 30 and .sleep_ticks.cycles.at_least.max > 2000 and
	.sleep_ticks.cycles.at_most.max < .sleep_ticks.cycles.at_least.max + 200 and
	.["[PendSV]"].cycles.at_most.max < 300 and .crc.instructions.slowest.task == "flash_task"'

# Every output knows the tasks, and -j changes none.
run csreport $input --sort thread
has out '^ +[0-9.]+% +[0-9]+ .*  flash_task$'
total=$(sed -n 's/^# \([0-9]*\) instructions.*/\1/p' out)
equal "instructions of all tasks" "$(lines trace/truth-10.txt)" "$total"
run csreport $input --format=folded
has out '^sensor_task;sample;sleep_ticks;yield '
lacks out '^(sleep_ticks|yield|crc)[; ]'
run csreport $input --format=timeline
holds '[.[0].traceEvents[] | select(.name == "thread_name").args.name | split(" ")[0]] |
	contains(["led_task", "sensor_task", "log_task", "flash_task"])'
for at in $((total / 3)) $((total / 2)) $((total - 500)); do
	run csdecode $input --backtrace --at "${at}i" --json
	holds '.[0].threads | map(select(.task | endswith("_task"))) | length == 4 and
		all(.frames[-1].name == .task)'
done
whole_calls --from "$((total / 2))i"
comm -13 truth got >invented
[ ! -s invented ] || fail "a part has calls that did not happen: $(head -n 5 invented)"
between "whole calls in half" $(($(lines truth) * 4 / 10)) $(($(lines truth) * 6 / 10)) "$(lines got)"

# A stream has the same tasks, in whatever pieces it comes.
firmware
simulate $a32 --bare-metal --unformatted --sync-period=512
run csdecode --json --format=calls trace/*.bin --elf program
mv out expected
for seed in 1 2 3; do
	run "$top_builddir/tests/trickle" $seed calls trace/*.bin program
	same expected out
done

# A trace that begins anywhere meets tasks that were suspended before it.
for size in 5000 6100 7300 8900; do
	simulate $a32 --bare-metal --wrap=$((size / 16 * 16)) --sync-period=256
	none_is_wrong 20
	has_tasks $jobs checksum:flash_task
done

simulate $a32 --bare-metal --overflow=9000 --sync-period=256
none_is_wrong 60

# Tasks with equal stacks cannot be told apart, and nor can those that spin or are cut in one function.
for variant in TWINS POLLING SHARED; do
	firmware -D$variant
	simulate $a32 --bare-metal
	none_is_wrong 30
	has err 'after [0-9]+ of [0-9]+ task switches, the trace does not show for sure'
	[ $variant = SHARED ] ||
		equal "calls of crc" "$(grep -c '^crc' truth)" "$(grep -c '^crc' got || :)"
	has_tasks $jobs checksum:flash_task
done

input='trace/perf.data --sysroot trace/sysroot'
for tools in $a64 $a32; do
	"$tools-gcc" -O2 -g -static -fno-optimize-sibling-calls "$programs/coroutines.c" -o program
	simulate "$tools" --perf=per-cpu --cpus=2 --slice=900 --context-ids --timestamps
	whole_calls
	same truth got
	latency_agrees
	has_tasks $jobs
	run csreport $input --sort thread
	has out '  1000:main$'
done

# A distribution's loader and C library have no names for their start-up code.
$a64-gcc -O2 -g "$programs/coroutines.c" -o program
rm -rf trace
run "$TRACESIM" -o trace --perf=per-thread --sysroot="/usr/$a64" ./program
run csreport $input --sort thread
has out '  1000:main$'

# longjmp() as the switch, and just after one.
for variant in JUMPS UNWINDS; do
	$a64-gcc -O2 -g -static -fno-optimize-sibling-calls -D$variant "$programs/coroutines.c" -o program
	simulate $a64 --perf=per-thread
	judged='^(blink|sample|report)$'
	whole_calls
	cut -d ' ' -f 1 got | tally >found
	grep -E '^(blink|sample|report) ' truth | cut -d ' ' -f 1 | tally >expected
	same expected found
	has_tasks $jobs
done

# A cursor's index has several entries here.
$a64-gcc -O2 -g -static -fno-optimize-sibling-calls -DROUNDS=6000 "$programs/coroutines.c" -o program
rm -r trace
run "$TRACESIM" -o trace --fast --perf=per-thread ./program
for at in 900000 1900000; do
	run csdecode $input --backtrace --at "${at}i" --json
	holds '.[0].threads | length == 4 and (map(select(.task != "main").frames[-1].name) | sort) ==
		["led_task", "log_task", "sensor_task"]'
done

# A program without tasks gets none from longjmp() or a throw, wherever its trace begins or breaks.
input='trace --elf program'
$a32-g++ -O2 -g -static "$programs/throws.cc" -o throws
$a64-gcc -O2 -g -static "$programs/jumps.c" -o jumps
for program in throws jumps; do
	cp $program program
	rm -r trace
	run "$TRACESIM" -o trace --overflow=700 --sync-period=128 ./program
	run csreport $input --sort thread --json
	holds '.[0].functions | all(.task == null)'
done
