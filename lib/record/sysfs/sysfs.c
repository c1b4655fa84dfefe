// SPDX-License-Identifier: BSD-3-Clause
#include "record/sysfs/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "record/board/files.h"
#include "record/board/names.h"
#include "record/board/obstacles.h"
#include "record/code/filter.h"
#include "record/code/kernel_code.h"
#include "record/output/uplink.h"
#include "record/sysfs/hardware.h"
#include "record/sysfs/snapshot_folder.h"
#include "record/system/system.h"

#define POLL_PERIOD (10 * MILLISECOND)

struct capture {
	struct tcs_recorder *recorder;
	const struct tcs_record_settings *settings;
	struct board board;
	struct board_request request;
	struct address_range ranges[MOST_RANGES];
	struct sysfs_hardware hardware;
	struct snapshot_folder folder;
	pid_t command_pid;
};

static const char *filter_conflict(const struct tcs_record_settings *settings)
{
	for (size_t i = 0; i < settings->filter_count; i++)
		if (strpbrk(settings->filters[i], "@/") ||
		    (!(settings->flags & TCS_RECORD_KERNEL) && !strchr(settings->filters[i], '-')))
			return "--sysfs knows no files; give --filter run-time addresses, as in "
			       "0x400000-0x401000, or with -k a function of the kernel";
	return NULL;
}

const char *tcsi_sysfs_conflict(const struct tcs_record_settings *settings)
{
	bool scheduled = settings->flags & (TCS_RECORD_FLIGHT | TCS_RECORD_START_PAUSED) ||
			 settings->window || settings->every || settings->drain_period ||
			 settings->max_size || settings->rotate_size || settings->rotate_period ||
			 settings->keep;

	if (settings->output && strcmp(settings->output, "-") == 0)
		return "--sysfs and --crash-dump write a folder; name one with -o";
	if (settings->flags & TCS_RECORD_CRASH_DUMP)
		return settings->flags & ~(unsigned)(TCS_RECORD_CRASH_DUMP | TCS_RECORD_USER) ||
				       scheduled || settings->command || settings->pid_count ||
				       settings->filter_count || settings->duration ||
				       settings->buffer_size
			       ? "--crash-dump traces nothing; give it only -o and --sink"
			       : NULL;
	if (settings->flags & TCS_RECORD_KCORE && !(settings->flags & TCS_RECORD_KERNEL))
		return "with --sysfs, --kcore is of use only for kernel trace; add -k";
	if (settings->pid_count || settings->flags & TCS_RECORD_PER_TASK)
		return "--sysfs traces all that runs on a CPU, so -p and --per-task cannot go with "
		       "it; use -C or -a";
	if (scheduled)
		return "--sysfs keeps the last bufferful of one unbroken run; for windows, pauses, "
		       "rotation, --max-size or a flight recorder, leave it out";
	if (!settings->command && !settings->duration &&
	    !(settings->flags & TCS_RECORD_SYSTEM_WIDE))
		return "nothing says how long --sysfs is to trace; give a command, --duration, or "
		       "-a to trace until Ctrl-C";
	return filter_conflict(settings);
}

/* Without the flag for user code, any range is taken as one of run-time addresses. */
static struct tcs_error *resolve_filters(struct capture *capture)
{
	struct tcs_record_settings as_kernel = *capture->settings;
	struct filters filters = { 0 };
	struct tcs_error *error;

	as_kernel.flags = TCS_RECORD_KERNEL | TCS_RECORD_SYSTEM_WIDE;
	error = tcsi_filters_resolve(&filters, &as_kernel, &capture->board);
	memcpy(capture->ranges, filters.ranges, sizeof(capture->ranges));
	capture->request.range_filters = filters.count;
	tcsi_filters_release(&filters);
	return error;
}

/* Only an ETR's reserved memory outlives a panic, and choosing it wipes the last one's trace. */
static bool can_survive_panic(const struct capture *capture, const char *sink)
{
	char modes[64];

	tcsi_board_text(modes, sizeof(modes), BOARD_ATTRIBUTE, sink, "buf_modes_available");
	if (!capture->request.kernel || capture->settings->buffer_size || !strstr(modes, "resrv"))
		return false;
	if (!tcsi_has_crash_dump(sink))
		return true;
	tcsi_notify(capture->recorder, true,
		    "%s keeps the trace of an earlier panic, so it will not keep this one's; after "
		    "--crash-dump, write resrv to " BOARD_ATTRIBUTE " to free it",
		    sink, sink, "buf_mode_preferred");
	return false;
}

static struct tcs_error *plan(struct capture *capture)
{
	const struct board_device *sink = NULL;
	struct obstacles obstacles = { 0 };
	struct tcs_error *error = tcsi_board_read(&capture->board);

	capture->request = tcsi_request_of(capture->settings);
	capture->request.through_sysfs = true;
	if (!error)
		error = resolve_filters(capture);
	if (!error) {
		sink = tcsi_find_hardware_obstacles(&capture->board, &capture->request, &obstacles);
		error = tcsi_obstacles_error(&obstacles, BLOCKS);
	}
	tcsi_obstacles_release(&obstacles);
	if (error || !sink)
		return error;
	if (capture->settings->buffer_size &&
	    (sink->kind != DEVICE_ETR ||
	     !tcsi_board_has(BOARD_ATTRIBUTE, sink->name, "buffer_size")))
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "the size of %s cannot be changed%s; leave out --buffer-size",
				  sink->name, sink->kind == DEVICE_ETR ? " in this kernel" : "");
	if (recorder_has(capture->recorder, TCS_RECORD_KCORE) && (error = tcsi_kcore_check()))
		return error;
	capture->hardware.sink = sink;
	capture->hardware.survive_panic = can_survive_panic(capture, sink->name);
	return tcsi_snapshot_plan(&capture->folder, capture->settings);
}

/* The description goes to disk first, for a panic leaves no later chance. A start empties the sink.
 */
static struct tcs_error *begin(struct capture *capture)
{
	struct sysfs_hardware *hardware = &capture->hardware;
	struct tcs_error *error = tcsi_sysfs_program(hardware);

	if (!error)
		error = tcsi_snapshot_begin(&capture->folder, capture->recorder, hardware);
	if (!error)
		error = tcsi_uplink_drain(capture->settings->uplink);
	if (!error)
		error = tcsi_sysfs_start(hardware);
	if (!error && capture->settings->command)
		error = tcsi_command_release(&capture->recorder->command);
	return error;
}

static bool is_told_to_stop(struct tcs_recorder *recorder)
{
	int request;

	while ((request = tcsi_control_next(recorder)) && request != TCS_REQUEST_STOP)
		tcsi_notify(recorder, true, "--sysfs cannot pause or save; it can only stop");
	return request != 0;
}

static void wait_for_end(struct capture *capture)
{
	const struct tcs_record_settings *settings = capture->settings;
	struct tcs_recorder *recorder = capture->recorder;
	uint64_t start = tcsi_sys_now(), elapsed = 0;
	uint64_t duration = settings->duration ? settings->duration : UINT64_MAX;
	/* Each waking is traced too, so only a command is polled for. */
	uint64_t period = settings->command ? POLL_PERIOD : 60000 * MILLISECOND;
	struct pollfd fds[CONTROL_FDS];

	if (!settings->command && !settings->duration)
		tcsi_notify(recorder, false, "recording; stop with Ctrl-C");
	tcsi_control_fds(recorder, fds);
	while (elapsed < duration && !is_told_to_stop(recorder) &&
	       !(settings->command && tcsi_command_has_ended(&recorder->command))) {
		tcsi_sys_poll(fds, CONTROL_FDS, MIN(duration - elapsed, period));
		elapsed = tcsi_sys_now() - start;
	}
}

static struct tcs_error *collect(struct capture *capture)
{
	const char *sink = capture->hardware.sink->name;
	int fd = tcsi_board_open_node(O_RDONLY, "/dev/%s", sink), number = errno;
	struct tcs_error *error;

	if (fd < 0)
		return tcsi_error(TCS_ERROR_IO, "/dev/%s: cannot read the trace (%s): %s", sink,
				  strerror(number),
				  number == EBUSY || number == EINVAL
					  ? "another program has taken it; end that one"
					  : "run as root, with devtmpfs mounted on /dev");
	error = tcsi_snapshot_copy_trace(&capture->folder, fd, sink);
	if (capture->request.range_filters && !capture->folder.watch.saw_code)
		capture->folder.trace_bytes = 0;
	if (!error && !capture->folder.trace_bytes)
		error = tcsi_board_explain(&capture->board, &capture->request, STEP_NO_TRACE, 0,
					   -1);
	return error;
}

static struct tcs_error *put_back(struct capture *capture)
{
	struct tcs_error *cause = tcsi_sysfs_restore(&capture->hardware.saved), *error = NULL;

	if (cause)
		error = tcsi_error(TCS_ERROR_IO, "a setting could not be put back: %s",
				   tcs_error_message(cause));
	tcs_error_free(cause);
	return error;
}

/* Only one error can be returned, and none of these may go unsaid. */
static struct tcs_error *join(const struct capture *capture, struct tcs_error *first,
			      struct tcs_error *second)
{
	if (!first || !second)
		return first ? first : second;
	tcsi_notify_error(capture->recorder, second);
	return first;
}

static struct tcs_error *record(struct capture *capture)
{
	struct idle_hold hold;
	struct tcs_error *error;
	bool began;

	tcsi_notify_error(capture->recorder, tcsi_idle_hold(&capture->board, &hold));
	error = begin(capture);
	began = !error;
	if (began)
		wait_for_end(capture);
	error = join(capture, error, tcsi_sysfs_stop(&capture->hardware));
	if (began)
		error = join(capture, error, collect(capture));
	error = join(capture, error, put_back(capture));
	tcsi_idle_release(&hold);
	return error;
}

static void report(const struct capture *capture)
{
	const struct board_device *sink = capture->hardware.sink;
	const struct snapshot_folder *folder = &capture->folder;

	tcsi_snapshot_report(folder, capture->recorder);
	if (capture->command_pid)
		tcsi_notify(capture->recorder, false,
			    "the trace has every task that ran on those CPUs; %s was process %d",
			    capture->settings->command[0], (int)capture->command_pid);
	if (folder->wrapped)
		tcsi_notify(capture->recorder, true,
			    "%s filled up, and kept only the last %s; keep more with %s, or trace "
			    "less with -C or --filter",
			    sink->name, SIZE_TEXT(folder->trace_bytes),
			    sink->kind == DEVICE_ETR ? "a larger --buffer-size"
						     : "an ETR as --sink");
}

struct tcs_error *tcsi_sysfs_run(struct tcs_recorder *recorder)
{
	struct capture capture = { .recorder = recorder, .settings = &recorder->settings };
	struct tcs_error *error;

	capture.hardware = (struct sysfs_hardware){ .board = &capture.board,
						    .request = &capture.request,
						    .user = recorder_has(recorder, TCS_RECORD_USER),
						    .buffer_size = recorder->settings.buffer_size,
						    .ranges = capture.ranges };
	error = plan(&capture);
	if (!error && capture.settings->command)
		error = tcsi_command_prepare(&recorder->command, capture.settings->command, false);
	capture.command_pid = recorder->command.pid;
	if (!error)
		error = record(&capture);
	if (capture.folder.trace_bytes) {
		tcsi_backup_commit(&capture.folder.backup, capture.folder.path,
				   capture.settings->notify, capture.settings->notify_data);
		report(&capture);
	} else {
		tcsi_snapshot_abandon(&capture.folder, recorder);
	}
	tcsi_board_release(&capture.board);
	return error;
}
