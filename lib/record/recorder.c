// SPDX-License-Identifier: BSD-3-Clause
#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/sysfs.h"

/* The size of the first release's settings: no caller can have smaller ones. */
#define SMALLEST_SETTINGS (offsetof(struct tcs_record_settings, rotate_period) + sizeof(uint64_t))
#define KNOWN_FLAGS (2U * TCS_RECORD_CRASH_DUMP - 1)
#define LARGEST_BUFFER (1024 * MIB)

void tcsi_notify(const struct tcs_recorder *recorder, bool warning, const char *format, ...)
{
	char text[4096];
	va_list arguments;

	if (!recorder->settings.notify)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	recorder->settings.notify(recorder->settings.notify_data, warning, text);
}

static const char *copy_settings(struct tcs_record_settings *to,
				 const struct tcs_record_settings *from)
{
	bool unknown = false;

	if (from->size < SMALLEST_SETTINGS)
		return "set the size of struct tcs_record_settings to its sizeof";
	for (size_t i = sizeof(*to); i < from->size; i++)
		unknown |= ((const char *)from)[i] != 0;
	if (unknown || from->flags & ~KNOWN_FLAGS)
		return "this libtracecs does not know all of these settings; use a newer one";
	memcpy(to, from, MIN(from->size, sizeof(*to)));
	if (!(to->flags & TCS_RECORD_KERNEL))
		to->flags |= TCS_RECORD_USER;
	if (to->command && !to->command[0])
		to->command = NULL;
	return NULL;
}

static const char *find_conflict(const struct tcs_record_settings *settings)
{
	bool everything = (settings->flags & TCS_RECORD_SYSTEM_WIDE) != 0;
	bool flight = (settings->flags & TCS_RECORD_FLIGHT) != 0;
	bool rotates = settings->rotate_size || settings->rotate_period;

	if (settings->buffer_size > LARGEST_BUFFER)
		return "a trace buffer cannot be larger than 1G";
	if (settings->flags & (TCS_RECORD_SYSFS | TCS_RECORD_CRASH_DUMP))
		return tcsi_sysfs_conflict(settings);
	if (!settings->command && !settings->pid_count && !everything)
		return "nothing to trace; give a command, -p PID or -a (see csrecord --help)";
	if (settings->pid_count && everything)
		return "-a traces every process, so -p cannot go with it";
	if (!settings->window != !settings->every)
		return "--window and --every go together, as in --window 5ms --every 1s";
	if (settings->window && settings->window >= settings->every)
		return "--window must be shorter than --every";
	if (flight && (rotates || settings->max_size || settings->drain_period))
		return "a flight recorder writes only to save, so --rotate, --max-size and "
		       "--drain-every cannot go with it; give its size as --flight-recorder=SIZE";
	if (settings->keep && !rotates && !flight)
		return "--keep counts numbered files; add --rotate or --flight-recorder";
	for (size_t i = 0; i < settings->pid_count; i++)
		if (settings->pids[i] <= 0)
			return "a process ID must be above 0";
	return NULL;
}

struct tcs_error *tcs_recorder_new(const struct tcs_record_settings *settings,
				   struct tcs_recorder **recorder)
{
	struct tcs_recorder made = { .result.command_status = -1, .control.fifo = -1 };
	const char *problem = copy_settings(&made.settings, settings);

	*recorder = NULL;
	if (!problem)
		problem = find_conflict(&made.settings);
	if (problem)
		return tcsi_error(TCS_ERROR_ARGUMENT, "%s", problem);
	if (pipe2(made.control.pipe, O_CLOEXEC | O_NONBLOCK) != 0)
		return tcsi_error_errno(errno, "the recorder", "make a pipe");
	*recorder = malloc(sizeof(made));
	if (!*recorder) {
		close(made.control.pipe[0]);
		close(made.control.pipe[1]);
		return tcsi_error_memory();
	}
	**recorder = made;
	return NULL;
}

void tcs_recorder_free(struct tcs_recorder *recorder)
{
	if (!recorder)
		return;
	close(recorder->control.pipe[0]);
	close(recorder->control.pipe[1]);
	tcsi_mapped_clear(&recorder->files);
	free(recorder);
}

static void end_command(struct tcs_recorder *recorder)
{
	struct command *command = &recorder->command;
	int status;

	if (!tcsi_command_end(command))
		tcsi_notify(recorder, true, "%s (process %d) got SIGTERM, but still runs",
			    command->name, (int)command->pid);
	status = recorder->result.command_status = command->status;
	/* Ctrl-C reaches the command too. */
	if (status <= 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT))
		return;
	if (WIFSIGNALED(status))
		tcsi_notify(recorder, true, "%s was ended by signal %d (%s)", command->name,
			    WTERMSIG(status), strsignal(WTERMSIG(status)));
	else
		tcsi_notify(recorder, true, "%s exited with status %d", command->name,
			    WEXITSTATUS(status));
}

static struct tcs_error *capture(struct tcs_recorder *recorder)
{
	if (recorder_has(recorder, TCS_RECORD_CRASH_DUMP))
		return tcsi_crash_dump_run(recorder);
	if (recorder_has(recorder, TCS_RECORD_SYSFS))
		return tcsi_sysfs_run(recorder);
	return tcsi_session_run(recorder);
}

struct tcs_error *tcs_recorder_run(struct tcs_recorder *recorder)
{
	struct tcs_error *error;

	if (recorder->has_run)
		return tcsi_error(TCS_ERROR_ARGUMENT, "a recorder runs only once; make a new one");
	recorder->has_run = true;
	error = tcsi_control_open_fifo(recorder);
	if (!error)
		error = capture(recorder);
	tcsi_control_close_fifo(recorder);
	if (recorder->command.name)
		end_command(recorder);
	return error;
}

const struct tcs_record_result *tcs_recorder_result(const struct tcs_recorder *recorder)
{
	return &recorder->result;
}

const struct mapped_file *tcsi_recorder_file(const struct tcs_recorder *recorder, size_t index)
{
	return index < recorder->files.list.count ? recorder->files.list.items[index] : NULL;
}
