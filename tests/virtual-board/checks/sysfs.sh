# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2016
# --sysfs gives the counts of what QEMU ran, whatever came before, and leaves the drivers as they were.
# Machines: 6.1-hikey620 6.12-hikey960
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

devices=/sys/bus/coresight/devices
# --sysfs records no mappings, so the program is static, and lies where no other does.
"$a64-gcc" -O2 -static -Wl,-Ttext-segment=0x20000000 -o static "$top_srcdir/tests/programs/handover.c"
program='taskset -c 2 /static 5 100'
boot
cp static "$host"
run board 'cp /host/static /'

# Every attribute, and those of each comparator and counter. mgmt/ mirrors the hardware.
cat >"$host/state" <<END
cd $devices
grep -s '' etm[027]/* tmc*/*
for unit in etm0 etm2 etm7; do
	for bank in addr cntr; do
		read -r first <\$unit/\${bank}_idx
		for index in 0 1 2 3 4 5 6 7; do
			echo \$index 2>/dev/null >\$unit/\${bank}_idx && grep -s '' \$unit/\$bank*
		done
		echo \$first >\$unit/\${bank}_idx
	done
done
END

# state FILE
state() {
	run board 'sh /host/state'
	mv out "$1"
	has "$1" '^etm7/addr_cmp_view:addr_cmp.7. '
}

# traces EXIT-CODE ARGUMENT...: into the folder snap.
traces() {
	wanted_code=$1
	shift
	truth forget
	exits "$wanted_code" board "csrecord --sysfs -o snap $*"
	cp err said
	truth keep
	if [ "$wanted_code" = 0 ]; then take snap; else run board '[ ! -e snap ]'; fi
	last="csrecord --sysfs $*"
}

# The same, and the board is as it was.
captures() {
	state before
	traces "$@"
	state after
	last="csrecord --sysfs, exit code and arguments $*"
	same before after
}

# Other programs ran on that CPU too. All that QEMU ran of this one's must be there.
has_the_program() {
	decode snap --elf static
	grep -E '^[0-9]+ 20[0-9a-f]{3} ' "$host/ran.txt" | each_instruction | sort >expected
	grep ' 20[0-9a-f]\{6\}$' decoded | sort >found
	same expected found
}

# The first thing that anyone does on a new board, and then the other way round.

captures 0 -C 2 -- "$program"
has_the_program
has said 'csreport snap --elf'
has found "^$(sed -n 's/.*; taskset was process //p' said) "
run board 'csrecord --check -a'
captures 0 -- "$program"
has_the_program
figure "--sysfs: $(grep -c '' found) instructions"
if command -v trc_pkt_lister >/dev/null; then
	run trc_pkt_lister -ss_dir snap -logstdout
	has out 'ID:14.*I_ATOM'
fi
run board 'csrecord --check'
record -- handover 5 100
decode perf.data
is_what_ran 2
lacks err 'trace ID'

# A perf event leaves its filter in the comparators, and another user their settings. The ETR is
# behind an ETF that was left marked.

run board 'taskset -c 0,2 csrecord -o /dev/null --filter work -- handover 1 1'
etf=$([ "$machine" = "$version-hikey620" ] && echo tmc_etf0 || echo tmc_etf2)
run board "cd $devices; echo 1 >$etf/enable_sink; cd etm2; echo 8000800 >mode; echo 6 >event_vinst;
	echo 1 >ns_exlevel_vinst; echo 2 >addr_idx; echo 20000000 30000000 1 >addr_range;
	echo 20 >addr_exlevel_s_ns; echo 4 >addr_idx; echo 400100 >addr_single; echo 1 >cntr_idx;
	echo 64 >cntrldvr; echo 3 >res_idx; echo 20001 >res_ctrl"
captures 0 --buffer-size 3000000 -- "sh -c 'cd $devices;
	cat etm?/enable_source tmc_etr0/buffer_size >/host/during; exec $program'"
equal 'the sources and the size while the command ran' 111111110x2dd000 "$(tr -d '\n' <"$host/during")"
has_the_program

# The registers are the live ones: the return stack changes how trace is read.

traces 0 -C 2 --cycle-counts --duration 1ms -u -k
run board "cat $devices/etm2/cyc_threshold"
equal 'a cycle threshold that was unset' 0x100 "$(cat out)"
captures 0 -C 2 --return-stack --cycle-counts --no-timestamps -- "sh -c 'cd $devices;
	cat etm?/enable_source etm0/mode >/host/during; exec $program'"
equal 'the sources, and the mode of another unit' "00100000$(sed -n 's|^etm0/mode:||p' before)" \
	"$(tr -d '\n' <"$host/during")"
has snap/etm_2.ini '^TRCCONFIGR=0x00001050$'
has_the_program

# A filter ends where it says. Before Linux 6.3 its comparators stay taken, but without effect.

work_range=$("$a64-nm" -S static | awk '$4 == "work" { print $1, $2 }')
start=$((0x${work_range% *})) end=$((0x${work_range% *} + 0x${work_range#* }))
filter=$(printf -- '--filter 0x%x-0x%x' $start $end)
[ "$version" != 6.1 ] || traces 0 -C 2 "$filter" -- "$program"
captures 0 -C 2 "$filter" --sink etf -- "sh -c 'cd $devices/etm2; echo 0 >addr_idx;
	cat addr_range ns_exlevel_vinst >/host/during; exec $program'"
equal 'the range and levels' "$(printf '0x%x 0x%x 0x6' $start $((end - 1)))" "$(xargs <"$host/during")"
lacks said warning
decode snap --elf static
is_what_was_traced
decoding csreport --json snap --elf static
holds '.[0] | .health.complete and [.functions[].name] == ["work"]'
captures 1 -C 2 --filter 0x1000-0x2000 -- true
has said 'no code ran that --filter selects'

# The kernel. With its code, the snapshot needs nothing else. A small sink keeps the end.

# The decode is the end of what was traced. Its start was emptied from the sink, or overwritten.
is_the_end_of_the_kernel() {
	decode snap
	sort -s -n -k 6,6 "$host/traced.txt" | each_instruction | tail -n "$(grep -c '' decoded)" >end
	same end decoded
}

captures 0 -k --kcore -C 2 --buffer-size 16M -- "sh -c 'cat $devices/etm2/mode >/host/during;
	exec $program'"
equal 'the mode' 0x88000840 "$(cat "$host/during")"
is_the_end_of_the_kernel
is_complete
threads="^$(sed -n 's/.* was process //p' said) "
equal "the command's instructions in the kernel" \
	"$(grep -E "$threads" "$host/traced.txt" | each_instruction | grep -c '')" "$(grep -cE "$threads" decoded)"
figure "--sysfs -k: $(grep -c '' decoded) instructions"
traces 0 -k --kcore -C 2 --sink etf -- "$program"
has said "warning: tmc_etf. .*last [0-9]+ KiB"
is_the_end_of_the_kernel
holds '.[0].instructions > 1000'
captures 1 --sink etf --buffer-size 8M -- true
has said 'leave out --buffer-size'
captures 1 -C 2 --buffer-size 64M -- true
has said 'contiguous memory.*cma='

# Signals and failures leave the board as it was, too.

for signal in INT TERM HUP; do
	captures 0 -C 2 -- "taskset -c 2 sh -c 'kill -$signal \$PPID; exec sleep 30'"
	lacks said 'exited with status'
	[ -s snap/trace.bin ] || fail "SIG$signal left no trace"
done
captures 1 -- ln -s ../elsewhere snap/trace.bin.part
has said 'trace.bin.part: cannot create'
run board '[ ! -e elsewhere ]'
captures 1 -- ./missing
has said 'missing'
exits 1 board 'su user -c "csrecord --sysfs -o snap -- touch ran" || { [ ! -e snap -a ! -e ran ] && exit 1; }'
has err 'needs root'

# Earlier snapshots. One that the user has added to outlasts any number of runs, whole.

again='csrecord --sysfs -C 2 -o snap -- taskset -c 2'
run board "$again true && cp snap/trace.bin first && $again true && cmp first snap.old/trace.bin &&
	cp snap/trace.bin second"
exits 1 board 'csrecord --sysfs -C 2 -o snap -- ./missing'
run board "cmp second snap/trace.bin && cmp first snap.old/trace.bin && $again true && echo snap*"
equal 'snapshots kept' 'snap snap.old' "$(cat out)"
number=0
for name in notes.txt kallsyms data logs/boot kcore_dir/vmlinux; do
	number=$((number + 1))
	run board "mkdir -p \$(dirname snap/$name); echo mine >snap/$name; cp snap/trace.bin first;
		$again true && $again true && cmp first snap.old.$number/trace.bin &&
		cat snap.old.$number/$name"
	has err "snap.old held something that csrecord did not write, .* kept as snap.old.$number$"
	equal "the user's $name" mine "$(cat out)"
done
run board "$again true && cp snap/trace.bin first && echo snap* | wc -w"
equal 'folders in all' 7 "$(cat out)"
exits 1 board "$again sh -c 'echo mine >snap/log; ln -s nowhere snap/trace.bin.part'"
run board 'cmp first snap.old/trace.bin && cat snap/log'
equal "the command's file" mine "$(cat out)"
exits 1 board 'csrecord --sysfs -o /etc -- true'
has err 'holds no recording'

# None of this has changed a trace ID: perf's own header is still right.
apart capture 'taskset -c 0,2 perf record -N -e cs_etm//u -- handover 5 100'
decode perf.data
is_what_was_traced
lacks err 'trace ID'

# After SIGKILL the hardware goes on.
exits 137 board "csrecord --sysfs -C 2 -o killed -- sh -c 'kill -KILL \$PPID'; exit \$?"
exits 1 board 'csrecord --sysfs -o other -- true'
has err 'still tracing'
