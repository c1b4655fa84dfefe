#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# In each mode, what csrecord writes decodes to what QEMU ran, with our tools and with perf.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/record_helpers.sh
. "$top_srcdir/tests/cli/record_helpers.sh"

# has_register NAME HEX, in the metadata as perf reads it.
has_register() {
	run perf report -D -i perf.data
	has out "^[[:space:]]*$1[[:space:]]+(0x)?$2\$"
}

board hikey620
workload --cpus=2 --slice=1500 threads

record true
both_decode ran --strict
has said '^csrecord: wrote [0-9]+ bytes of trace to perf.data$'
equal "messages" 1 "$(lines said)"
has_register TRCCONFIGR 840
run perf evlist -v
has out 'exclude_guest: 1'
run csreport --json --strict --sysroot "$FAKE_ROOT"
counts_by .name >counts
same "$fixtures/threads/functions.txt" counts
run perf buildid-list
has out "^$(build_id threads) /usr/bin/threads\$"
mv out build-ids
equal "mode" 600 "$(stat -c %a perf.data)"

record --cycle-counts --return-stack true
both_decode ran --strict
has out '"type":"cycles"'
has_register TRCCONFIGR 1850

record --no-timestamps --branch-broadcast true
decode --strict
same ran decoded
lacks out '"type":"timestamp"'
# Without timestamps, perf mixes up the threads.
run perf script --symfs "$FAKE_ROOT" --itrace=i1i -F ip
tr -d ' ' <out | tally >from-perf
cut -d ' ' -f 3 ran | tally >wanted
same wanted from-perf

record -a true
both_decode ran --strict

record -C 1 true
awk '$4 == 1 { print $1, $2, $3 }' order >on-cpu-1
both_decode on-cpu-1 --strict

# perf 6.1 needs the IDs that the kernel chose to be in the metadata.
FAKE_FAULT=ids
record true
both_decode ran --strict
has_register TRCTRACEIDR 13

# Before Linux 5.12, the recorder reads the build IDs itself.
FAKE_FAULT=old
record true
run perf buildid-list
same build-ids out

# The pipe form. The command's output must stay out of it.
record -o - echo hello
has said '^hello$'
mv out piped
decode --strict piped
same ran decoded
mkfifo pipe
cat piped >pipe &
perf_decodes ran - <pipe

# Filters. A path with a space or a comma cannot be given to the kernel as it is.
in_functions() {
	run csreport --json --sysroot "$FAKE_ROOT"
	counts_by .name >counts
	grep -E " ($1)\$" "$fixtures/threads/functions.txt" >wanted
	same wanted counts
}
record_part --filter fibonacci@/usr/bin/threads --filter is_prime@/usr/bin/threads true
decode --strict
same delivered decoded
# perf leaves out what follows a run's last timestamp, unless it is told to ignore time.
run perf script --symfs "$FAKE_ROOT" --itrace=Zi1i -F ip
equal "instructions in perf" "$(lines delivered)" "$(lines out)"
in_functions 'fibonacci|is_prime'
ln "$FAKE_ROOT/usr/bin/threads" "$FAKE_ROOT/usr/bin/a, b"
range=$(nm -S threads | while read -r start size _ name; do
	[ "$name" != collatz_steps ] || printf '0x%x-%x' $((0x$start)) $((0x$start + 0x$size))
done)
record --filter "$range@/usr/bin/a, b" true
in_functions collatz_steps

# Running processes: maps and threads come from /proc, and later threads inherit.
for head_start in 20 400; do
	FAKE_HEAD_START=$head_start
	record_part -p 1000
	both_decode delivered --strict
	is_part_of ran tail
	equal "threads" 3 "$(cut -d ' ' -f 2 decoded | uniq | wc -l)"
	between "instructions" 15000 29037 "$(lines decoded)"
done
equal "threads before the recorder" 3 "$(find "$FAKE_ROOT/proc/1000/task" -name comm | wc -l)"
FAKE_HEAD_START=400
record_part -a true
both_decode delivered --strict
FAKE_HEAD_START=20
record -p 1000 --filter fibonacci
in_functions fibonacci

# Threads that start while the events are being opened inherit only some of them.
rm -r "$FAKE_ROOT/proc/1000"
FAKE_HEAD_START=20 FAKE_FAULT=spawn
record -p 1000
decode --strict
is_part_of ran tail
between "instructions" 15000 29037 "$(lines decoded)"

# In a container there are no thread IDs, and even a flight recorder needs the switches.
mkdir "$FAKE_ROOT/proc/1000/ns"
ln -s 'pid:[4026532711]' "$FAKE_ROOT/proc/1000/ns/pid"
FAKE_HEAD_START=400
record -p 1000 --flight-recorder
has said 'warning: .*PID namespace'
has_register TRCCONFIGR 800
has out PERF_RECORD_SWITCH
# Threads that cannot be told apart still have their process's code.
FAKE_HEAD_START=400
record_part -p 1000
run csreport --sysroot "$FAKE_ROOT" --json --strict
equal "instructions without thread IDs" "$(lines delivered)" "$(jq .instructions out)"
rm -r "$FAKE_ROOT/proc/1000"

# Read-only data before the code, which ends at the page where the code begins, or within it.
for page in "$(getconf PAGESIZE)" 256; do
	$a64-gcc -nostdlib -static -Wl,-z,separate-code,-z,max-page-size="$page" \
		-xassembler - -o apart <<-END
		first: nop; .type first, %function; .size first, 4; .space $(getconf PAGESIZE)
		.global _start; _start: mov x0, 1000
		1: subs x0, x0, 1; b.ne 1b; b 2f
		2: mov x8, 93; svc 0
	END
	workload --slice=0 apart
	FAKE_HEAD_START=20
	record -p 1000 --filter /usr/bin/apart
	decode --strict
	is_part_of ran tail
	[ "$page" = 256 ] || lacks said warning
done
has said 'warning: .*misses the start'
exits 2 csrecord-fake -p 1000 --filter first
has err 'shares a page with read-only data'
# The hardware includes a range's last address, which must not be that of the next instruction.
start=0x$(nm apart | sed -n 's/ T _start$//p')
record --filter "$(printf '%x-%x' $((start)) $((start + 12)))@/usr/bin/apart" true
decode
equal "instructions before the loop's end" 2001 "$(lines decoded)"

# A dynamically linked process beside another, and one library of it.
$a64-gcc -O1 -nostdlib -fPIC -shared "$top_srcdir/tests/programs/plugin.c" -o plugin.so
echo '.global _start; _start: mov x0, 97; bl plugin_run; mov x0, 0; mov x8, 93; svc 0' |
	$a64-gcc -nostdlib -pie -xassembler - -xnone ./plugin.so -o host
workload --sysroot=/usr/$a64 --cpus=2 --slice=1500 threads --and ./host
record true
both_decode ran --strict
plugin=$(awk '/plugin.so/ { print $6; exit }' order)
record --filter "$plugin" true
decode --strict
grep -F "$plugin" order | first_three >wanted
same wanted decoded

# The other boards: a sink of 16 KiB that four CPUs cannot reach, and a TRBE on each CPU.
board hikey960
workload --cpus=4 --slice=1500 threads
record true
both_decode ran --strict
record --sink tmc_etf0 -C 0-3 true
both_decode ran --strict

board server
workload --ete --cpus=2 --slice=10000 threads
record --buffer-size 8K true
both_decode ran
has out '"type":"timestamp".*"ns":'
has said 'has [0-9]+ gaps'
lacks said warning
has_register TRCCONFIGR 8880
FAKE_FAULT=ids
record -a true
both_decode ran --strict

# The kernel, with its code from /proc/kcore and a module that is loaded on the way.
board hikey620
rm -r "$FAKE_ROOT/proc/1000"
vmlinux=$fixtures/kernel/vmlinux
cp "$vmlinux" "$FAKE_ROOT/proc/kcore"
mkdir "$FAKE_ROOT/sys/kernel"
$a64-objcopy -O binary -j .note.gnu.build-id "$vmlinux" "$FAKE_ROOT/sys/kernel/notes"
{
	echo 'ffff800008000000 T _stext'
	nm -n "$vmlinux" | grep -i '^ffff.* t [^$]'
	echo 'ffff800008000f10 T _etext'
} >"$FAKE_ROOT/proc/kallsyms"
echo 'coresight_tmc 65536 0 - Live 0xffff800001000000' >"$FAKE_ROOT/proc/modules"
workload --bare-metal "$vmlinux"
FAKE_AT="100 echo 'late 4096 0 - Live 0xffff800001100000 (O)' >>$FAKE_ROOT/proc/modules"
record_part --kernel --kcore -a true
run csreport --json --strict perf.data
counts_by .name >counts
grep -v ' user_' "$fixtures/kernel/functions.txt" >wanted
same wanted counts
has perf.data/kcore_dir/modules '^late '
run perf script --show-mmap-events --itrace=Zi1i -F ip
has out "MMAP2 -1/0: .0xffff800008000000.0xf10.*<$(build_id "$vmlinux")>.*kallsyms._stext"
has out 'MMAP2 -1/0: .0xffff800001000000.0x10000.* /lib/modules/6.12.0/.*/coresight-tmc.ko.xz$'
has out 'MMAP2 -1/0: .0xffff800001100000.0x1000.* .late.$'
grep -v MMAP out | tr -d ' ' >from-perf
cut -d ' ' -f 3 delivered >wanted
same wanted from-perf
# Its user task runs at kernel addresses.
mkdir -p "$FAKE_ROOT/proc/1000/task/1000"
echo 'ffff800008000000-ffff800008001000 r-xp 00000800 00:00 1 /proc/kcore' >"$FAKE_ROOT/proc/1000/task/1000/maps"
run csrecord-fake --user --kernel -a -o both.data true
run csreport --json --strict --sysroot "$FAKE_ROOT" --elf "$vmlinux" both.data
counts_by .name >counts
same "$fixtures/kernel/functions.txt" counts
# A second recording moves the folder aside.
run csrecord-fake --kernel --filter crc32 -a true
[ -f perf.data.old/kcore_dir/kcore ] || fail "the old recording is gone"
run csreport --json --strict --elf "$vmlinux"
counts_by .name >counts
grep ' crc32$' "$fixtures/kernel/functions.txt" >wanted
same wanted counts
