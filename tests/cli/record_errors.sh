#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Every way in which a recording fails has its own words, and leaves the old file alone.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/record_helpers.sh
. "$top_srcdir/tests/cli/record_helpers.sh"

# refuses CODE MESSAGE-REGEX ARGUMENT...
refuses() {
	code=$1 message=$2
	shift 2
	exits "$code" csrecord-fake "$@"
	has err "^csrecord: .*$message"
	equal "the old recording" precious "$(cat perf.data)"
	FAKE_FAULT=
}

board hikey620
echo precious >perf.data
mkdir -p "$FAKE_ROOT/usr/bin" folder/inner
cp threads "$FAKE_ROOT/usr/bin"

refuses 2 'nothing to trace'
refuses 2 "unknown option '--fast'" --fast true
refuses 2 "a value must follow '--sink'" --sink
refuses 2 '-p cannot go with it' -a -p 1
refuses 2 'needs a command or -p' -a --per-task true
refuses 2 'go together' --window 1ms true
refuses 2 'shorter than' --window 1s --every 1s true
refuses 2 'add --rotate' --keep 2 true
refuses 2 'writes only to save' --flight-recorder --rotate 1s true
refuses 2 'several files' --rotate 1s -o - true
refuses 2 'needs --control' --start-paused true
refuses 2 'larger than 1G' --buffer-size 2G true
for value in '' 0 -1 5m 1e3 0x10 1.2.3s inf 99999999999h; do
	refuses 2 'give a time' --duration "$value" true
done
for value in '' 3-1 '1,' 1-x 99999 ' 1'; do
	refuses 2 'give CPUs' -C "$value" true
done
refuses 2 'give process IDs' -p 0
refuses 2 'give a size' --max-size 5s true
refuses 2 'a size such as 64M, or a time' --rotate 10 true

refuses 2 'has no such function' --filter nothing@/usr/bin/threads true
refuses 2 'has no code there' --filter 1-2@/usr/bin/threads true
refuses 2 'range is empty' --filter 2-1@/usr/bin/threads true
refuses 2 'is no ELF file' --filter /proc/cpuinfo true
refuses 2 'cannot filter all CPUs by file' -a --filter /usr/bin/threads
refuses 2 'add --user' -k --filter /usr/bin/threads true
refuses 1 'cannot filter by it: No such file' --filter /nowhere true
head -c 200 threads >"$FAKE_ROOT/usr/bin/cut"
refuses 2 'has no such function' --filter main@/usr/bin/cut true
# shellcheck disable=SC2046
refuses 1 'filter' $(printf -- '--filter %s@/usr/bin/threads ' main join spawn yield is_prime) true

refuses 1 'no such command in PATH' no-such-command
refuses 1 'cannot run it: Permission denied' ./perf.data
refuses 1 'there is no process 2147483646' -p 2147483646
refuses 1 'cannot create it: No such file' -o nowhere/perf.data touch ran
refuses 1 'cannot create it: No such file' --flight-recorder -o nowhere/perf.data touch ran
refuses 1 'holds no recording' -o folder touch ran
refuses 1 'not a FIFO' --control perf.data touch ran
refuses 1 'no /proc/kallsyms' -k touch ran
echo '0000000000000000 T _stext' >"$FAKE_ROOT/proc/kallsyms"
refuses 1 'kptr_restrict' -k touch ran
printf '%s\n' '10 T _stext' '20 T _etext' >"$FAKE_ROOT/proc/kallsyms"
refuses 1 '/proc/kcore: cannot read it' -k --kcore touch ran
refuses 2 'kernel has no such function' -k -a --filter nothing

while read -r FAKE_FAULT message; do
	refuses 1 "$message" touch ran
done <<END
open:EACCES another user
open:EBUSY another recorder
open:ENOENT modprobe
open:ENODEV offline
open:E2BIG newer kernel
open:EMFILE ulimit -n
data:EINVAL another --buffer-size
data:EPERM lock
aux:ENOMEM contiguous memory
END
FAKE_FAULT=filter:EOPNOTSUPP
refuses 1 'at most 8 filters' --filter /usr/bin/threads touch ran
[ ! -e ran ] || fail "a command ran although nothing could be recorded"

FAKE_FAULT=start
refuses 1 'did not start' -a
FAKE_FAULT=silent
refuses 1 'no trace was captured' true
refuses 1 "no 'resume' came" --start-paused --control fifo true
refuses 1 'leaves no room' --max-size 100 true
refuses 1 'No space left' -o /dev/full true

run csrecord-fake -o /dev/fd/3 true 3>stream
equal "size of the pipe form's header" 16 "$(od -An -tu8 -j8 -N8 stream | xargs)"

run csrecord-fake -q sh -c 'exit 3'
equal "messages" 'csrecord: warning: sh exited with status 3' "$(cat err)"
run csrecord-fake -q -o died.data sh -c 'ulimit -c 0; kill -SEGV $$'
has err 'signal 11 .*; to see why, run csreport --crash died.data$'
equal "the old recording" precious "$(cat perf.data.old)"
echo precious >perf.data

# Without privileges, the default rings shrink to what may be locked, but given ones do not.
board user "$work/hikey620" user memlock=4194304
refuses 1 'perf_event_paranoid' -a true
refuses 1 'ulimit -l' --buffer-size 4M true
run csrecord-fake true
has err 'only 256 KiB of trace on each CPU'
