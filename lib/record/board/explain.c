// SPDX-License-Identifier: BSD-3-Clause
/* The kernel has few error numbers for many causes, so the board is examined for the real one. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "record/board/obstacles.h"

static const char *open_cause(int number)
{
	switch (number) {
	case EACCES:
	case EPERM:
		return "the process belongs to another user, or a security policy (a container's "
		       "seccomp filter, SELinux) forbids perf events; run as root, outside any "
		       "container";
	case EBUSY:
		return "another recorder is tracing this task or CPU; end it first";
	case ESRCH:
		return "the process does not exist, or has ended; check the process ID";
	case ENODEV:
		return "the CPU has gone offline; bring it online, or leave it out with -C";
	case ENOENT:
		return "the cs_etm event has gone; run 'modprobe coresight-etm4x'";
	case EMFILE:
	case ENFILE:
		return "each thread needs two descriptors for each CPU; raise 'ulimit -n', choose "
		       "fewer CPUs with -C, or use -a";
	case ENOSYS:
		return "the kernel has no perf events; build it with CONFIG_PERF_EVENTS=y, or use "
		       "--sysfs";
	case E2BIG:
	case EINVAL:
	case EOPNOTSUPP:
		return "the kernel does not know one of the event's settings; use a newer kernel, "
		       "or --sysfs";
	case ENOMEM:
		return "the kernel is out of memory; free some";
	default:
		return NULL;
	}
}

static const char *map_cause(enum capture_step step, int number)
{
	if (number == ENOMEM && step == STEP_MAP_AUX)
		return "the driver could not set up the sink, most often because an ETR needs "
		       "contiguous memory; give a smaller --buffer-size, or boot with a larger "
		       "cma=";
	if (number == ENOMEM)
		return "the kernel is out of memory; free some";
	if (number == EINVAL)
		return "the kernel does not take a buffer of this size; give another --buffer-size";
	return NULL;
}

static const char *filter_cause(int number)
{
	switch (number) {
	case EOPNOTSUPP:
		return "the kernel takes at most 8 filters, and none on a file together with -a; "
		       "give fewer, or name a command or a process";
	case EINVAL:
	case ENOENT:
		return "a filter needs a regular file whose path has no spaces or commas, and a "
		       "kernel address needs -k; check --filter";
	case ENOTTY:
		return "address filters need Linux 4.9 or later; leave out --filter";
	default:
		return NULL;
	}
}

static const char *usual_cause(const struct board_request *request, enum capture_step step,
			       int number)
{
	switch (step) {
	case STEP_OPEN:
		return open_cause(number);
	case STEP_MAP_DATA:
	case STEP_MAP_AUX:
		return map_cause(step, number);
	case STEP_FILTER:
		return filter_cause(number);
	case STEP_START:
		return "most often another recorder or a debug probe holds the sink or a trace "
		       "unit; end that capture, and see 'dmesg | grep -i coresight'";
	case STEP_NO_TRACE:
		if (request->range_filters)
			return "no code ran that --filter selects; check that it names the file "
			       "that the program maps, or try without it";
		if (request->cpu_count)
			return "the code may have run on other CPUs, or not at all; try without -C";
		return "the code may not have run, or the trace path has no clock or power; see "
		       "'csrecord --check' and 'dmesg | grep -i coresight'";
	}
	return NULL;
}

/* What the state of the board says about the failure, or NULL. */
static struct tcs_error *examine(const struct board *board, const struct board_request *request,
				 enum capture_step step, int number)
{
	struct obstacles obstacles = { 0 };
	struct tcs_error *error;

	if (step == STEP_OPEN && (number == EACCES || number == EPERM)) {
		tcsi_find_paranoia(request, &obstacles);
	} else if ((step == STEP_MAP_DATA || step == STEP_MAP_AUX) && number == EPERM) {
		tcsi_find_locked_memory(board, request, true, &obstacles);
	} else if (step == STEP_MAP_AUX && number == ENOMEM) {
		const struct board_device *sink =
			tcsi_find_hardware_obstacles(board, request, &obstacles);

		/* None of the other obstacles gives this error. */
		tcsi_obstacles_release(&obstacles);
		tcsi_find_too_few_ids(board, request, sink, &obstacles);
	} else if (step == STEP_START || step == STEP_NO_TRACE) {
		/* The paranoid level and the limits have been passed by now. */
		tcsi_find_hardware_obstacles(board, request, &obstacles);
		if (step == STEP_NO_TRACE)
			tcsi_find_deep_idle(board, &obstacles);
	}
	error = tcsi_obstacles_error(&obstacles, MAY_BLOCK);
	tcsi_obstacles_release(&obstacles);
	return error;
}

struct tcs_error *tcsi_board_explain(const struct board *board, const struct board_request *request,
				     enum capture_step step, int number, int cpu)
{
	static const char *const failures[] = {
		[STEP_OPEN] = "cannot open the trace event",
		[STEP_MAP_DATA] = "cannot map the event buffer",
		[STEP_MAP_AUX] = "cannot map the trace buffer",
		[STEP_FILTER] = "cannot set the filters",
		[STEP_START] = "the trace hardware did not start",
		[STEP_NO_TRACE] = "no trace was captured",
	};
	struct tcs_error *found = examine(board, request, step, number), *error;
	const char *cause = found ? tcs_error_message(found) : usual_cause(request, step, number);
	char place[32] = "", reason[96] = "";

	if (cpu >= 0)
		snprintf(place, sizeof(place), " on CPU %d", cpu);
	if (number)
		snprintf(reason, sizeof(reason), " (%s)", strerror(number));
	error = tcsi_error(TCS_ERROR_IO, "%s%s%s: %s", failures[step], place, reason,
			   cause ? cause
				 : "CoreSight's drivers are not known to fail this way; see "
				   "'csrecord --check' and 'dmesg | grep -i coresight'");
	tcs_error_free(found);
	return error;
}
