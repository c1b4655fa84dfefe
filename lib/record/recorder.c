// SPDX-License-Identifier: BSD-3-Clause
#include "record/core/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/perf/session.h"
#include "record/sysfs/sysfs.h"
#include "util/sized.h"

/* The size of the first release's settings: no caller can have smaller ones. */
#define SMALLEST_SETTINGS (offsetof(struct tcs_record_settings, rotate_period) + sizeof(uint64_t))
#define KNOWN_FLAGS (2U * TCS_RECORD_PER_TASK - 1)
#define LARGEST_BUFFER (1024 * MIB)

struct tcs_error *tcsi_record_settings_copy(struct tcs_record_settings *to,
					    const struct tcs_record_settings *from)
{
	struct tcs_error *error =
		tcsi_copy_sized(to, sizeof(*to), from, SMALLEST_SETTINGS, "tcs_record_settings");

	return error ? error : tcsi_check_flags(to->flags, KNOWN_FLAGS, "tcs_record_settings");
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
	if (everything && settings->flags & TCS_RECORD_PER_TASK)
		return "--per-task needs a command or -p, and not -a";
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
	struct tcs_error *error = tcsi_record_settings_copy(&made.settings, settings);
	const char *problem;

	*recorder = NULL;
	if (error)
		return error;
	if (!recorder_has(&made, TCS_RECORD_KERNEL))
		made.settings.flags |= TCS_RECORD_USER;
	if (made.settings.command && !made.settings.command[0])
		made.settings.command = NULL;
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
	tcs_error_free(tcsi_session_close(recorder, NULL));
	close(recorder->control.pipe[0]);
	close(recorder->control.pipe[1]);
	tcsi_mapped_clear(&recorder->files);
	free(recorder);
}

static void tell_of_signal(const struct tcs_recorder *recorder, int number)
{
	const char *path = recorder->settings.output ? recorder->settings.output : DEFAULT_OUTPUT;
	bool is_crash = number == SIGSEGV || number == SIGBUS || number == SIGILL ||
			number == SIGABRT || number == SIGTRAP || number == SIGFPE;

	tcsi_notify(recorder, true, "%s was ended by signal %d (%s)%s%s", recorder->command.name,
		    number, strsignal(number),
		    is_crash ? "; to see why, run csreport --crash " : "",
		    !is_crash ? ""
		    : strcmp(path, "-") != 0 && !recorder->settings.rotate_size &&
				    !recorder->settings.rotate_period
			    ? path
			    : "on its last trace");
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
		tell_of_signal(recorder, WTERMSIG(status));
	else
		tcsi_notify(recorder, true, "%s exited with status %d", command->name,
			    WEXITSTATUS(status));
}

static struct tcs_error *capture(struct tcs_recorder *recorder)
{
	struct tcs_error *error;

	if (recorder_has(recorder, TCS_RECORD_CRASH_DUMP))
		return tcsi_crash_dump_run(recorder);
	if (recorder_has(recorder, TCS_RECORD_SYSFS))
		return tcsi_sysfs_run(recorder);
	error = tcsi_session_open(recorder);
	return tcsi_session_close(recorder, error ? error : tcsi_session_attend(recorder->session));
}

static struct tcs_error *use_up(struct tcs_recorder *recorder)
{
	if (recorder->has_run)
		return tcsi_error(TCS_ERROR_ARGUMENT, "a recorder runs only once; make a new one");
	recorder->has_run = true;
	return NULL;
}

struct tcs_error *tcs_recorder_run(struct tcs_recorder *recorder)
{
	struct tcs_error *error = use_up(recorder);

	if (error)
		return error;
	error = tcsi_control_open_fifo(recorder);
	if (!error)
		error = capture(recorder);
	tcsi_control_close_fifo(recorder);
	if (recorder->command.name)
		end_command(recorder);
	return error;
}

static bool needs_attending(const struct tcs_record_settings *settings)
{
	return settings->command || settings->control || settings->duration || settings->window ||
	       settings->drain_period || settings->rotate_size || settings->rotate_period ||
	       settings->flags &
		       (TCS_RECORD_START_PAUSED | TCS_RECORD_SYSFS | TCS_RECORD_CRASH_DUMP);
}

struct tcs_error *tcs_recorder_start(struct tcs_recorder *recorder)
{
	struct tcs_error *error;

	if (needs_attending(&recorder->settings))
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "a command, a time, rotation, pausing and sysfs need the "
				  "recorder to keep watch; use tcs_recorder_run()");
	error = use_up(recorder);
	if (error)
		return error;
	/* Nothing empties the sink, so it has no room for other tasks' trace. */
	recorder->settings.flags |= TCS_RECORD_PER_TASK;
	error = tcsi_session_open(recorder);
	return error ? tcsi_session_close(recorder, error) : NULL;
}

struct tcs_error *tcs_recorder_stop(struct tcs_recorder *recorder)
{
	if (!recorder->session)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "nothing is being recorded; call tcs_recorder_start() first");
	return tcsi_session_close(recorder, NULL);
}

const struct tcs_record_result *tcs_recorder_result(const struct tcs_recorder *recorder)
{
	return &recorder->result;
}

const struct mapped_file *tcsi_recorder_file(const struct tcs_recorder *recorder, size_t index)
{
	return index < recorder->files.list.count ? recorder->files.list.items[index] : NULL;
}
