#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# csrecord --check on this machine, and on whole and broken boards under the fake kernel.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

make_tree=$top_srcdir/tests/boards/make-tree
fake=$top_builddir/tests/csrecord-fake

# On a machine with CoreSight, the exit code must at least agree with the report.
set -- /sys/bus/coresight/devices/*/cpu
if [ -e "$1" ]; then
	status=0
	csrecord --check --json >out || status=$?
	holds ".[0] | (if .can_trace then 0 else 1 end) == $status and any(.cpus[]; .unit != null)"
else
	exits 1 csrecord --check
	has out '^This machine cannot trace\.$'
	has out '^    remedy: .'
	case $(uname -m) in
	arm* | aarch64*) has out 'no CoreSight|trace units' ;;
	*) has out 'there is no CoreSight here' ;;
	esac
	exits 1 csrecord --check --json
	holds '.[0] | .can_trace == false and .trial == null and any(.obstacles[]; .blocks)'
	# A capture says the same, runs nothing and leaves nothing.
	cause=$(jq -r 'first(.obstacles[] | select(.blocks)) | .cause' out)
	for mode in --user --sysfs; do
		exits 1 csrecord "$mode" -o nothing -- touch ran
		grep -qF "$cause" err || fail "no '$cause' in: $(cat err)"
		if [ -e ran ] || [ -e nothing ]; then fail "$mode left files"; fi
	done
fi

# on BOARD [FAULT]...
on() {
	[ -d "$1" ] || "$make_tree" "$1" "$1"
	export FAKE_ROOT="$work/$1"
	[ $# -gt 1 ] || return 0
	board=$1
	shift
	rm -rf broken
	"$make_tree" "./$board" broken "$@"
	FAKE_ROOT=$work/broken
}

# found EXIT-CODE ID REMEDY-REGEX [OPTION]...: it blocks if the check fails, and no other kind does.
found() {
	code=$1 id=$2 remedy=$3
	shift 3
	exits "$code" "$fake" --check --json "$@"
	holds ".[0] | .can_trace == ($code == 0) and all(.obstacles[] | select(.blocks); .id == \"$id\") and
		any(.obstacles[]; .id == \"$id\" and .blocks == ($code == 1) and (.remedy | test(\"$remedy\")))"
}

blocked() {
	found 1 "$@"
}

limited() {
	found 0 "$@"
}

# capture_says REGEX [OPTION]...
capture_says() {
	pattern=$1
	shift
	exits 1 "$fake" -o failed.data "$@" -- true
	has err "$pattern"
}

# Whole boards.

on hikey960
run "$fake" --check
has out '^HiKey960, Linux 6\.12\.0$'
has out '^  0-3 +Cortex-A53, ETMv4\.0: timestamps, cycle-counts, return-stack, .*4 address ranges$'
has out '^  tmc_etf1 +etf, 16 KiB, from CPUs 4-7$'
has out '^  4-7 +funnel1 > tmc_etf1 > funnel2 > funnel3 > tmc_etf2 > replicator0 > tmc_etr0$'
has out '^This board can trace: a trial captured [1-9]'
lacks out '^Obstacles'
run "$fake" --check --json --sink etf
holds '.[0] | [.cpus[].sink] == [range(8) | "tmc_etf2"] and .cpus[5].core == "Cortex-A73" and
	.cpus[5].registers.TRCIDR1 == "0x4100f400" and .trial.bytes > 0 and
	[.sinks[] | [.kind, .size, (.cpus | length)]] ==
	[["etf", 16384, 4], ["etf", 16384, 4], ["etf", 4096, 8], ["etr", 1048576, 8], ["port", null, 8]]'
blocked sink 'add -C 0-3, leave out --sink, or name tmc_etf2 or tmc_etr0$' --sink tmc_etf0
limited small-sink 'use an ETR' --sink tmc_etf0 -C 0-3
blocked sink 'tmc_etr0' --sink tpiu0
blocked sink 'tmc_etr0' --sink "$(printf 'a"\\\n\033\377')"
blocked no-cpu 'choose from 0-7' -C 8

on hikey620
run "$fake" --check --json
holds '.[0] | [.obstacles[].id] == ["cpuidle"] and
	.cpus[7].path == ["etm7", "funnel1", "funnel0", "tmc_etf0", "replicator0", "tmc_etr0"]'

on server
run "$fake" --check --json --sink trbe
holds '.[0] | [.cpus[].sink] == ["trbe0", "trbe1", "trbe2", "trbe3"] and
	all(.cpus[]; .version == "ETEv1.0" and (.features | index("el2-context-ids")))'

on tc2
run "$fake" --check --json
holds '.[0] | [.cpus[].version] == ["PTMv1.1", "ETMv3.5"] and .sinks[0].size == 8192'
blocked feature 'leave out' --return-stack
holds 'any(.[0].obstacles[]; .cause | test("CPU 1 cannot do --return-stack"))'

on hikey620-old
blocked old-kernel '^use --sysfs'
holds '.[0] | .cpus[4].unit == "f65dc000.etm" and [.sinks[].kind] == ["etf", "etr", "port"]'
on hikey620-old marked=f6402000.etf
blocked old-kernel '^use --sysfs' --sink etf
run "$fake" --check --sink etf -C 0
on etb linux=5.1.0
blocked old-kernel '^use --sysfs'
run "$fake" --check -C 0

# Trace IDs: fixed ones run out at CPU 48, and allocated ones after 111 CPUs.

on etb cpus=113 linux=6.1.0
blocked trace-ids 'as with -C 0-47,57-63, or use Linux 6.12'
run "$fake" --check -C 0-47
export FAKE_FAULT=aux:ENOMEM
echo 6.6.0 >broken/proc/sys/kernel/osrelease
blocked trace-ids 'as with -C 0-110, or use Linux 6.12'
capture_says 'a trace ID for only 111 of the CPUs'
capture_says 'contiguous memory' -C 0-110
echo 6.12.0 >broken/proc/sys/kernel/osrelease
blocked trace-ids 'as with -C 0-110$'
unset FAKE_FAULT

# Drivers and firmware.

on etb not-arm && blocked no-coresight '--remote'
on etb no-sysfs && blocked no-sysfs 'mount -t sysfs'
on etb not-built && blocked kernel-option 'CONFIG_CORESIGHT=y and CONFIG_CORESIGHT_SINK_ETBV10=y'
on etb not-loaded && blocked module 'modprobe coresight-etm4x'
capture_says "modprobe coresight-etm4x'\. Also, .*modprobe coresight-etb10'\. Also, .*coresight-funnel'"
on etb not-installed
exits 1 "$fake" --check
has out 'remedy: put coresight-etm4x.ko .* /lib/modules/6.12.0'
on etb etm-not-built && blocked kernel-option 'CONFIG_CORESIGHT_SOURCE_ETM4X=y'
on etb etm-not-loaded && blocked module 'modprobe coresight-etm4x'
on etb etm-not-described && blocked device-tree 'arm,coresight-etm4x nodes'
on etb etm-disabled && blocked device-tree 'status = .okay.'
on etb etm-not-probed && blocked probe 'devices_deferred'
on etb funnel-not-loaded && blocked module 'modprobe coresight-funnel'
on etb loop && blocked no-path 'out-ports'
on etb unconnected=etm1 && blocked no-path 'out-ports'
run "$fake" --check -C 0
on hikey620 tmc-not-built && blocked kernel-option 'CONFIG_CORESIGHT_LINK_AND_SINK_TMC=y'
on hikey620 tmc-not-loaded && blocked module 'modprobe coresight-tmc'
on hikey620 tmc-not-described && blocked device-tree 'arm,coresight-tmc nodes'
on hikey960 etr-not-probed && limited probe 'dmesg'
holds '[.[0].cpus[].sink] == [(range(4) | "tmc_etf0"), (range(4) | "tmc_etf1")]'
on hikey620 replicator-not-loaded && limited module 'modprobe coresight-replicator'
on server etm-not-described && blocked acpi "firmware's settings"
on server trbe-not-loaded && blocked module 'modprobe coresight-trbe'
on server kpti && blocked kpti 'kpti=off'
on etb no-unit=1 && limited no-unit 'taskset' && blocked no-unit 'taskset' -C 1
on etb online=0 && limited cpu-offline 'cpu1/online' && blocked cpu-offline 'cpu1/online' -C 0,1

on etb firmware
blocked firmware 'NIDEN'
capture_says 'the firmware .* CPUs 0-1'

# Permissions and limits.

on etb user
limited perf-event-paranoid 'paranoid=0'
blocked perf-event-paranoid 'paranoid=1' -k
blocked perf-event-paranoid 'paranoid=0' -a
on etb user paranoid=3 no-latency-node
blocked perf-event-paranoid 'paranoid=2'
capture_says 'perf_event_paranoid is 3.*sysctl'

on etb user paranoid=0 memlock=65536
blocked locked-memory 'ulimit -l' --buffer-size 1M
holds 'any(.[0].obstacles[]; .cause | test("may lock 64 KiB .* need 2 MiB"))'
capture_says 'may lock 64 KiB.*ulimit -l' --buffer-size 1M

on etb kptr=2 no-kcore container
limited kptr-restrict 'kptr_restrict=0'
holds '[.[0].obstacles[].id] | index("no-kcore") and index("pid-namespace")'

# Idle states.

on etb no-latency-node
export FAKE_FAULT=silent
blocked cpuidle 'cpuidle.off=1'
unset FAKE_FAULT
limited cpuidle 'cpuidle.off=1'
run "$fake" -o idle.data -- true
has err 'warning: .*cannot be held awake.*cpuidle.off=1'
for fault in no-idle saves-context; do
	on etb "$fault"
	: >broken/dev/cpu_dma_latency
	run "$fake" --check --json
	holds 'all(.[0].obstacles[]; .id != "cpuidle")'
	[ ! -s broken/dev/cpu_dma_latency ] || fail "with $fault, the cores were held awake"
done
equal 'the latency request' ' 00 00 00 00' "$(od -An -tx1 hikey960/dev/cpu_dma_latency)"

# A sink in use.

on hikey620 sysfs-session && blocked sysfs-session 'write 0 to each enable_source'
capture_says 'etm2 was enabled through sysfs'
on hikey620 perf-session
blocked sink-in-use 'end that capture'
capture_says 'did not start.*tmc_etr0 is in use'

# Failures that the board's state does not explain.

on etb
export FAKE_FAULT
while read -r FAKE_FAULT pattern; do
	exits 1 "$fake" --check
	has out "^The trial capture failed: .*$pattern"
done <<'END'
open:EACCES security policy
open:EBUSY another recorder.*; end it
aux:ENOMEM smaller --buffer-size
start debug probe
silent no clock or power
END
