// SPDX-License-Identifier: BSD-3-Clause
/* What the kernel allows this process, and what power management does to trace. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "record/board/files.h"
#include "record/board/names.h"
#include "record/board/obstacles.h"

#define SYSCTL "/proc/sys/kernel/"
#define FIRST_PID_NAMESPACE "pid:[4026531836]"
#define USEFUL_RING_SIZE (4u << 20)

bool tcsi_capable(enum capability capability)
{
	char text[32];

	tcsi_board_line(text, sizeof(text), "CapEff:", "/proc/self/status");
	return strtoull(text, NULL, 16) >> capability & 1;
}

static int paranoia(void)
{
	return (int)tcsi_board_number(2, SYSCTL "perf_event_paranoid");
}

bool tcsi_in_first_pid_namespace(int pid)
{
	char name[32];

	return !(pid ? tcsi_board_link(name, sizeof(name), "/proc/%d/ns/pid", pid)
		     : tcsi_board_link(name, sizeof(name), "/proc/self/ns/pid")) ||
	       strcmp(name, FIRST_PID_NAMESPACE) == 0;
}

void tcsi_find_paranoia(const struct board_request *request, struct obstacles *obstacles)
{
	static const char forbidden[][32] = { "tracing every task (-a)", "tracing the kernel (-k)",
					      "all tracing" };
	int level = paranoia(), needed = request->system_wide ? 0 : request->kernel ? 1 : 2;

	if (level <= 0 || tcsi_capable(PERFMON) || tcsi_capable(SYS_ADMIN))
		return;
	/* Only some distributions' kernels give 3 a meaning of its own. */
	if (level > needed)
		tcsi_obstacle(obstacles, "perf-event-paranoid", needed == 2 ? MAY_BLOCK : BLOCKS,
			      "kernel.perf_event_paranoid is %d, which forbids %s to this user\n"
			      "run as root, or run 'sysctl kernel.perf_event_paranoid=%d'",
			      level, forbidden[needed], needed);
	else
		tcsi_obstacle(obstacles, "perf-event-paranoid", LIMITS,
			      "kernel.perf_event_paranoid is %d, so this user cannot give %s-a\n"
			      "for that, run as root, or run 'sysctl kernel.perf_event_paranoid=0'",
			      level, level == 2 ? "-k or " : "");
}

/* How much this process may lock for rings; UINT64_MAX if there is no limit. */
static uint64_t lockable_bytes(const struct board *board)
{
	uint64_t each = (uint64_t)tcsi_board_number(0, SYSCTL "perf_event_mlock_kb") * 1024, total;
	char text[80], *end;

	tcsi_board_line(text, sizeof(text), "Max locked memory", "/proc/self/limits");
	total = strtoull(text, &end, 10);
	if (end == text || paranoia() < 0 || tcsi_capable(IPC_LOCK))
		return UINT64_MAX;
	for (size_t i = 0; i < board->cpus.count; i++)
		total += board->cpus.items[i].online ? each : 0;
	return total;
}

void tcsi_find_locked_memory(const struct board *board, const struct board_request *request,
			     bool failed, struct obstacles *obstacles)
{
	uint64_t limit = lockable_bytes(board), needed = request->locked_bytes;
	char limit_text[SHORT_TEXT_SIZE], needed_text[SHORT_TEXT_SIZE];

	for (size_t i = 0; !request->locked_bytes && i < board->cpus.count; i++)
		needed += tcsi_request_has(request, &board->cpus.items[i]) ? USEFUL_RING_SIZE : 0;
	if (limit < needed)
		tcsi_obstacle(obstacles, "locked-memory", request->locked_bytes ? BLOCKS : LIMITS,
			      "this user may lock %s of memory, and %s %s\n"
			      "run as root, or raise 'ulimit -l' or kernel.perf_event_mlock_kb; a "
			      "smaller --buffer-size needs less, and loses more trace",
			      tcsi_size_text(limit, limit_text),
			      request->locked_bytes
				      ? "the trace buffers need"
				      : "4 MiB of trace buffer for each CPU would need",
			      tcsi_size_text(needed, needed_text));
	else if (failed)
		tcsi_obstacle(obstacles, "locked-memory", BLOCKS,
			      "the trace buffers do not fit in the memory that this user may still "
			      "lock\nend other recordings, raise 'ulimit -l' or "
			      "kernel.perf_event_mlock_kb, or give a smaller --buffer-size");
}

static void check_kernel_view(const struct board_request *request, struct obstacles *obstacles)
{
	int64_t restriction = tcsi_board_number(0, SYSCTL "kptr_restrict");

	if (restriction >= 2 || (request->kernel && restriction == 1 && !tcsi_capable(SYSLOG)))
		tcsi_obstacle(obstacles, "kptr-restrict", LIMITS,
			      "kernel.kptr_restrict is %" PRId64 ", which hides the addresses that "
			      "decoding kernel trace needs\nrun 'sysctl kernel.kptr_restrict=0'",
			      restriction);
	if (!tcsi_board_has("/proc/kcore"))
		tcsi_obstacle(
			obstacles, "no-kcore", LIMITS,
			"there is no /proc/kcore, so --kcore cannot copy the kernel's patched "
			"code\nbuild the kernel with CONFIG_PROC_KCORE=y, or decode kernel "
			"trace with vmlinux");
}

void tcsi_find_deep_idle(const struct board *board, struct obstacles *obstacles)
{
	if (!tcsi_idle_loses_trace(board))
		return;
	if (tcsi_board_may_write(LATENCY_NODE))
		tcsi_obstacle(obstacles, "cpuidle", LIMITS,
			      "deep idle states can wipe the trace units, so csrecord holds the "
			      "cores awake while it records\n"
			      "to let them sleep, boot with coresight_etm4x.pm_save_enable=2");
	else
		tcsi_obstacle(obstacles, "cpuidle", MAY_BLOCK,
			      "deep idle states can wipe the trace units, and csrecord cannot hold "
			      "the cores awake through " LATENCY_NODE "\n" IDLE_REMEDY);
}

void tcsi_find_system_obstacles(const struct board *board, const struct board_request *request,
				struct obstacles *obstacles)
{
	tcsi_find_paranoia(request, obstacles);
	tcsi_find_locked_memory(board, request, false, obstacles);
	tcsi_find_deep_idle(board, obstacles);
	check_kernel_view(request, obstacles);
	if (request->in_container)
		tcsi_obstacle(obstacles, "pid-namespace", LIMITS,
			      NO_THREAD_IDS "\n" THREAD_IDS_REMEDY);
}
