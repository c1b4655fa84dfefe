#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# csrecord --sysfs and --crash-dump under the fake kernel, with trace from the simulator: the hardware,
# kernels and errors that tests/virtual-board/checks/sysfs.sh cannot have.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

fake=$top_builddir/tests/csrecord-fake
program=$fixtures/threads/threads
export FAKE_STORE_LOG="$work/stores" FAKE_SINK_DATA

# Every attribute but those that mirror the hardware's last programming.
state() {
	(cd "$FAKE_ROOT/sys/devices/platform" && grep -r --exclude=trcconfig --exclude=etmcr \
		--exclude=trctraceid --exclude=.id '' . | sort)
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
FAKE_SINK_DATA=$work/plain/trace.bin

# Other cores, with whatever IDs the driver gave out.

on hikey960
echo 0x10 >"$devices/etm6/mgmt/trctraceid"
echo 0x12 >"$devices/etm4/mgmt/trctraceid"
captures 0 -C 4,6 --duration 1ms
lacks stores '^etm[0-35]/|reset'
has snap/cpu_4.ini '^type=Cortex-A73$'
decodes_to plain 6 4

# Before Linux 5.5 only a reset clears the comparators, and it changes the trace IDs.

on hikey620-old
captures 0 --sink etf -- true
has err 'warning: f6402000.etf .*last 4 KiB'
has snap/etm_7.ini '^TRCTRACEIDR=0x00000008$'
captures 0 -- true
same plain/trace.bin snap/trace.bin
captures 1 --buffer-size 8M -- true
has err 'in this kernel; leave out --buffer-size'

# So it gives each of many CPUs an ID, where the first ones run out.

on etb cpus=50 linux=6.1.0
captures 0 -C 0-47 -- true
lacks stores reset
captures 0 -- true
has snap/etm_49.ini '^TRCTRACEIDR=0x00000032$'

# An ETBv1.0 gives all its memory.

on etb
captures 0 -- true
same plain/trace.bin snap/trace.bin
captures 1 -k -- true
has err 'no trace was captured'

# Without the kernel's code, kallsyms places vmlinux.
kernel=$fixtures/kernel
FAKE_SINK_DATA=$kernel/trace.bin
printf '%s\n' 'ffff800008000000 T _text' 'ffff800008000f44 T _etext' >"$FAKE_ROOT/proc/kallsyms"
captures 0 -u -k --no-timestamps -C 0 -- true
has err 'csreport snap --elf vmlinux --kallsyms snap/kallsyms$'
"$a64-objcopy" --change-addresses -0x200000 --add-symbol _text=.text:0,global "$kernel/vmlinux" vmlinux
run csdecode snap --elf vmlinux --kallsyms snap/kallsyms
equal 'kernel instructions under KASLR' "$(cut -d ' ' -f 3 "$kernel/truth.txt")" "$(addresses | digest)"
FAKE_SINK_DATA=$work/plain/trace.bin

on tc2
captures 0 -- true
has snap/etm_0.ini '^type=PTM'
has snap/etm_1.ini '^ETMCR=0x10000000$'

# Failures leave the board as it was, too.

on etb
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
for option in '-p 1' --per-task --kcore --flight-recorder '--rotate 1M' '-o -' '--filter main@/bin/sh'; do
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
