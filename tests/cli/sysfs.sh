#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# csrecord --sysfs and --crash-dump under the fake kernel, with trace from the simulator.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

fake=$top_builddir/tests/csrecord-fake
program=$fixtures/threads/threads
export FAKE_STORE_LOG="$work/stores" FAKE_SINK_DATA

# Every attribute but those that mirror the hardware's last programming.
state() {
	(cd "$FAKE_ROOT/sys/devices/platform" && grep -r --exclude=trcconfig --exclude=etmcr '' . | sort)
}

# on BOARD [FAULT]...
on() {
	board=$1
	shift
	export FAKE_ROOT="$work/$board"
	devices=$FAKE_ROOT/sys/bus/coresight/devices
	rm -rf "$FAKE_ROOT"
	"$top_srcdir/tests/boards/make-tree" "$board" "$FAKE_ROOT" "$@"
}

# captures EXIT-CODE ARGUMENT...: into the folder snap, and leaves the board as it was.
captures() {
	code=$1
	shift
	rm -rf snap stores
	state >before
	exits "$code" "$fake" --sysfs -o snap "$@"
	state >after
	same before after
}

# simulate NAME OPTION...
simulate() {
	name=$1
	shift
	run "$TRACESIM" --cpus=2 --context-ids --slice=500 "$@" -o "$name" "$program"
}

# decodes_to TRUTH-FOLDER: each CPU ran what QEMU ran, instruction for instruction.
decodes_to() {
	for pair in "${2-0}:10" "${3-1}:12"; do
		run csdecode snap --strict --elf "$program" --cpu "${pair%:*}"
		addresses >decoded
		same "$1/truth-${pair#*:}.txt" decoded
	done
}

simulate plain --timestamps --sync-period=256
simulate rich --return-stack --cycle-counts=256
FAKE_SINK_DATA=$work/plain/trace.bin

# An ETR behind an ETF that was left marked, and a unit that its owner has set up.

on hikey960 marked=tmc_etf2
(
	cd "$devices/etm1"
	echo 0x8000800 >mode
	echo 0x800 >.config
	echo 0x6 >event_vinst
	echo 0x1 >ns_exlevel_vinst
	echo 0x4 >addr_idx
	echo 0x400100 >addr_start
	echo '0x1000 0x2000' >.addr_range.2
	echo 'range exclude' >.addr_cmp_view.2
	echo 0x20 >.addr_exlevel_s_ns.2
	echo 0x64 >.cntrldvr.1
)
captures 0 --buffer-size 3000000 -- sh -c "cat '$devices'/etm?/enable_source >during; echo \$\$ >pid"
equal 'the sources while the command ran' 11111111 "$(tr -d '\n' <during)"
has stores '^tmc_etr0/buffer_size=0x2d[de]000$'
has err 'csreport snap --elf'
has err "sh was process $(cat pid)\$"
same plain/trace.bin snap/trace.bin
decodes_to plain
run csreport snap --elf "$program" --json
holds ".[0] | .health.complete and .instructions == $(cat plain/truth-*.txt | wc -l)"
if command -v trc_pkt_lister >/dev/null; then
	run trc_pkt_lister -ss_dir snap -logstdout
	has out 'ID:12.*I_ATOM'
fi

# The registers are the live ones: the return stack changes how trace is read, and the IDs are
# whatever the driver gave out.
FAKE_SINK_DATA=$work/rich/trace.bin
echo 0x10 >"$devices/etm6/mgmt/trctraceid"
echo 0x12 >"$devices/etm4/mgmt/trctraceid"
run "$fake" --sysfs -o snap -C 4,6 --cycle-counts --duration 1ms
equal 'a cycle threshold that was unset' 0x100 "$(cat "$devices/etm4/cyc_threshold")"
captures 0 -C 4,6 --return-stack --cycle-counts --no-timestamps --duration 1ms
lacks stores '^etm[0-35]/'
has snap/cpu_4.ini '^type=Cortex-A73$'
has snap/etm_6.ini '^TRCCONFIGR=0x00001050$'
decodes_to rich 6 4
FAKE_SINK_DATA=$work/plain/trace.bin

# A small sink keeps the end.

on hikey620-old
captures 0 --sink etf -- true
has err 'warning: f6402000.etf .*last 4 KiB'
run csdecode snap --elf "$program" --cpu 0
addresses | tail -n 20 >decoded
tail -n 20 plain/truth-10.txt >expected
same expected decoded
captures 0 -- true
decodes_to plain
captures 1 --buffer-size 8M -- true
has err 'leave out --buffer-size'

# An ETBv1.0 gives all its memory.

on etb
captures 0 -- true
same plain/trace.bin snap/trace.bin
captures 0 -u -k --filter 0xffff800080010000-0xffff800080020000 -- true
has stores '^etm1/addr_range=0xffff800080010000 0xffff80008001ffff$'
has stores '^etm1/ns_exlevel_vinst=0x4$'
captures 1 -k -- true
has err 'no trace was captured'
has stores '^etm0/mode=0x88000840$'

# With the kernel's code, the snapshot needs nothing else. Without, kallsyms places vmlinux.
kernel=$fixtures/kernel
FAKE_SINK_DATA=$kernel/trace.bin
cp "$kernel/vmlinux" "$FAKE_ROOT/proc/kcore"
printf '%s\n' 'ffff800008000000 T _text' 'ffff800008000f44 T _etext' >"$FAKE_ROOT/proc/kallsyms"
captures 0 -u -k --kcore --no-timestamps -C 0 -- true
run csdecode snap
equal 'kernel instructions' "$(cut -d ' ' -f 3 "$kernel/truth.txt")" "$(addresses | digest)"
captures 0 -u -k --no-timestamps -C 0 -- true
has err 'csreport snap --elf vmlinux --kallsyms snap/kallsyms$'
"$a64-objcopy" --change-addresses -0x200000 --add-symbol _text=.text:0,global "$kernel/vmlinux" vmlinux
run csdecode snap --elf vmlinux --kallsyms snap/kallsyms
equal 'the same under KASLR' "$(cut -d ' ' -f 3 "$kernel/truth.txt")" "$(addresses | digest)"
FAKE_SINK_DATA=$work/plain/trace.bin

on tc2
captures 0 -- true
has snap/etm_0.ini '^type=PTM'
has snap/etm_1.ini '^ETMCR=0x10000000$'

# Signals and failures leave the board as it was, too.

on etb
for signal in INT TERM HUP; do
	captures 0 -- sh -c "kill -$signal \$PPID; exec timeout 20 sleep 30"
	lacks err 'exited with status'
	same plain/trace.bin snap/trace.bin
done
while read -r fault pattern; do
	export FAKE_STORE_FAULT="$fault"
	captures 1 -- touch ran
	has err "$pattern"
	if [ -e ran ] || [ -e snap ]; then fail "$fault left files"; fi
done <<'END'
etm1/enable_source=1:16 another recorder
etm0/enable_source=1:12 contiguous memory
etm1/mode=0x48000840:22 dmesg
enable_sink=1:13 needs root
END
unset FAKE_STORE_FAULT
captures 1 -- ln -s ../elsewhere snap/trace.bin.part
has err 'trace.bin.part: cannot create'
if [ -e snap ] || [ -e elsewhere ]; then fail 'trace that could not be written left files'; fi
captures 1 -- ./missing
has err 'missing'
[ ! -e snap ] || fail 'a command that did not start left a snapshot'

captures 0 -- true
run "$fake" --sysfs -o snap -- true
same plain/trace.bin snap.old/trace.bin
exits 1 "$fake" --sysfs -o snap -- ./missing
same plain/trace.bin snap/trace.bin
same plain/trace.bin snap.old/trace.bin
run "$fake" --sysfs -o snap -- true
equal 'snapshots kept' 'snap snap.old' "$(echo snap*)"

# A snapshot that the user has added to outlasts any number of runs, whole.
number=0
for name in notes.txt kallsyms data logs/boot kcore_dir/vmlinux; do
	number=$((number + 1))
	mkdir -p "$(dirname "snap/$name")"
	echo mine >"snap/$name"
	run "$fake" --sysfs -o snap -- true
	run "$fake" --sysfs -o snap -- true
	has err "snap.old held something that csrecord did not write, .* kept as snap.old.$number$"
	equal "the user's $name" mine "$(cat "snap.old.$number/$name")"
	same plain/trace.bin "snap.old.$number/trace.bin"
done
run "$fake" --sysfs -o snap -- true
equal 'folders in all' 7 "$(echo snap* | wc -w)"
exits 1 "$fake" --sysfs -o snap -- sh -c 'echo mine >snap/log; ln -s nowhere snap/trace.bin.part'
equal "the command's file" mine "$(cat snap/log)"
same plain/trace.bin snap.old/trace.bin
rm -r snap*
exits 1 "$fake" --sysfs -o etb -- true
has err 'holds no recording'
for option in '-p 1' --kcore --flight-recorder '--rotate 1M' '-o -' '--filter main@/bin/sh'; do
	# shellcheck disable=SC2086
	exits 2 "$fake" --sysfs $option -- true
	has err 'sysfs'
done
on server
captures 1 -- true
has err 'TRBE cannot be driven through sysfs'

# A panic, for which a killed recorder stands, then the next boot.

on hikey620
echo 'auto flat resrv' >"$devices/tmc_etr0/buf_modes_available"
echo auto >"$devices/tmc_etr0/buf_mode_preferred"
echo 'ffff800080000000 T _text' >"$FAKE_ROOT/proc/kallsyms"
captures 0 -u -k -- true
has stores 'buf_mode_preferred=resrv'
rm -r snap
exits 137 "$fake" --sysfs -u -k -o snap -- sh -c "kill -KILL \$PPID"
same "$FAKE_ROOT/proc/kallsyms" snap/kallsyms
exits 1 "$fake" --sysfs -o other -- true
has err 'still tracing'

on hikey620
exits 1 "$fake" --crash-dump -o snap
has err 'no crash dump.*memory-region'
cp plain/trace.bin "$FAKE_ROOT/dev/crash_tmc_etr0"
echo other >"$FAKE_ROOT/dev/crash_tmc_etf0"
run "$fake" --check
has out 'crash_tmc_etr0 holds the trace of a panic'
run "$fake" --crash-dump -o snap
decodes_to plain
exits 1 "$fake" --crash-dump -o snap
has err 'exists already'
exits 1 "$fake" --crash-dump -o bare
has err 'several .* --sink'
run "$fake" --crash-dump -o bare --sink etr
run csreport bare/trace.bin --elf "$program" --json
holds ".[0].instructions == $(cat plain/truth-*.txt | wc -l)"

# Choosing the reserved memory would wipe the dump.
echo 'auto flat resrv' >"$devices/tmc_etr0/buf_modes_available"
echo auto >"$devices/tmc_etr0/buf_mode_preferred"
captures 0 -u -k -- true
lacks stores resrv
has err 'warning: .*earlier panic'
