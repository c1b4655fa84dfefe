// SPDX-License-Identifier: BSD-3-Clause
#include <signal.h>
#include <sys/resource.h>

#include "record_modes.h"

static struct tcs_recorder *volatile running;

static void on_signal(int number)
{
	if (running && number != SIGPIPE && number != SIGXFSZ)
		tcs_recorder_request(running,
				     number == SIGUSR2 ? TCS_REQUEST_SAVE : TCS_REQUEST_STOP);
}

void catch_signals(const int *numbers, const struct sigaction *action)
{
	struct sigaction old;

	for (; *numbers; numbers++) {
		sigaction(*numbers, action, &old);
		if (*numbers == SIGHUP && old.sa_handler == SIG_IGN)
			sigaction(SIGHUP, &old, NULL);
	}
	/* If it is ignored, a child's status is lost. */
	signal(SIGCHLD, SIG_DFL);
}

/* Each thread of a running process takes two descriptors for each CPU. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

enum exit_code record_here(const struct record_options *options)
{
	struct tcs_recorder *recorder;
	enum exit_code status = report(tcs_recorder_new(&options->settings, &recorder));

	if (status)
		return status;
	if (options->settings.pid_count)
		allow_many_files();
	running = recorder;
	/* None is ignored, because the command would inherit that. */
	catch_signals((const int[]){ SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGPIPE, SIGXFSZ, 0 },
		      &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART });
	status = report(tcs_recorder_run(recorder));
	running = NULL;
	if (tcs_recorder_result(recorder)->trace_bytes && remote_copy_files(options, recorder) &&
	    !status)
		status = EXIT_FAILED;
	tcs_recorder_free(recorder);
	return status;
}
