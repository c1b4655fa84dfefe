#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# On the real kernel, with a dummy event: the maps, names and forks are those of /proc and readelf.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=tests/cli/record_helpers.sh
. "$top_srcdir/tests/cli/record_helpers.sh"

[ -z "${EMULATED-}" ] || skip "qemu-user has no perf events"
cpus=$(sed -n 's/^Cpus_allowed_list:[[:space:]]*\([0-7]\)\([-,].*\)\{0,1\}$/\1/p' /proc/self/status)
[ "$cpus" ] || skip "none of the first eight CPUs is ours"
[ "$(nproc)" = 1 ] || ! taskset -c $((cpus + 1)) true 2>/dev/null || cpus=$cpus,$((cpus + 1))
perf stat -e dummy:u true 2>err || skip "perf events are not allowed here: $(head -n 2 err)"
board hikey620 hikey620 "online=$cpus"
mv "$FAKE_ROOT/proc" fake-proc
ln -s /proc "$FAKE_ROOT/proc"

cat >family.c <<'END'
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void *worker(void *forks)
{
	prctl(PR_SET_NAME, "the worker");
	puts("ready");
	fflush(stdout);
	getchar();
	for (int i = atoi(forks); i > 0; i--) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	FILE *maps = fopen("/proc/self/maps", "r"), *copy = fopen("maps", "w");

	pthread_create(&thread, NULL, worker, argv[argc - 1]);
	for (int c; (c = getc(maps)) != EOF;)
		putc(c, copy);
	fclose(copy);
	return pthread_join(thread, NULL);
}
END
# shellcheck disable=SC2086
$CC -pthread -Wl,--build-id family.c -o family

side_band() {
	run perf script -i "$1" --show-mmap-events --show-task-events --show-switch-events \
		--show-lost-events --no-itrace
	lacks out LOST
}

# Each executable mapping is there with its file's build ID.
has_maps() {
	grep ' r-xp .* /' maps >code
	between "mapped files" 3 10 "$(lines code)"
	while read -r range _ offset _ _ path; do
		start=$((0x${range%-*}))
		place=$(printf '%#x.%#x. @ %#x' $start $((0x${range#*-} - start)) $((0x$offset)))
		has out "MMAP2 .*$place <$(build_id "$path")>.*$path\$"
	done <code
	has out 'MMAP2 .*<[0-9a-f]+>.*\[vdso\]$'
}

# The forks' records are several times what the rings hold.
run csrecord-dummy --per-task --buffer-size 256K --drain-every 1ms \
	taskset -c "$cpus" ./family 400 </dev/null
side_band perf.data
has_maps
has out 'COMM exec: family:'
has out 'COMM: the worker:'
has out 'SWITCH OUT'
equal "forks" 401 "$(grep -c RECORD_FORK out)"
equal "exits" 402 "$(grep -c RECORD_EXIT out)"

# A running process, which goes on once the recorder says that it is recording.
mkfifo go ready messages
taskset -c "$cpus" ./family 5 <go >ready &
pid=$!
exec 3>go
read -r _ <ready
csrecord-dummy --per-task -p $pid 2>messages 3>&- &
recorder=$!
{
	# In a container, a warning comes first.
	while read -r line && [ "${line#*in a PID namespace}" != "$line" ]; do :; done
	equal "first message" 'csrecord: recording; stop with Ctrl-C' "$line"
	exec 3>&-
	cat
} <messages >said
wait $recorder || fail "the recorder failed: $(cat said)"
side_band perf.data
has_maps
has out "COMM: family:$pid/$pid"
has out "COMM: the worker:$pid/"
equal "forks" 5 "$(grep -c "RECORD_FORK(.*):($pid:" out)"

# A flight recorder's file has the maps of a command that is gone by then.
run csrecord-dummy --per-task --flight-recorder taskset -c "$cpus" ./family 1 </dev/null
side_band perf.data
has_maps

# A later file knows the maps that a child has inherited, and has forgotten what has ended.
# shellcheck disable=SC2016
run csrecord-dummy --per-task --rotate 1h --control fifo -o part taskset -c "$cpus" sh -c '
	./family 0 </dev/null
	(
		read -r pid _ </proc/self/stat
		echo "$pid" >child
		cat "/proc/$pid/maps" >maps
		echo save >fifo
		until [ -e part.0002 ]; do sleep 0.01; done
	)
	true'
side_band part.0002
lacks out family
grep "MMAP2 $(cat child)/" out >own || :
mv own out
has_maps
