// SPDX-License-Identifier: BSD-3-Clause
#include "record_modes.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include <tracecs/remote.h>

static struct tcs_remote *volatile running;

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	/* What the terminal sends would reach a local command too. */
	if (running)
		tcs_remote_signal(running, number, info->si_code == SI_KERNEL);
}

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static bool writes_snapshot(const struct record_options *options)
{
	return options->settings.flags & (TCS_RECORD_SYSFS | TCS_RECORD_CRASH_DUMP);
}

static const char *output_of(const struct record_options *options)
{
	if (options->check)
		return NULL;
	if (options->settings.output)
		return options->settings.output;
	return writes_snapshot(options) ? "trace.snapshot" : "perf.data";
}

static bool uses_recorder(const struct record_options *options)
{
	return !options->check && !writes_snapshot(options);
}

/* Wrong usage should not cost a login. */
static enum exit_code check_usage(const struct record_options *options)
{
	struct tcs_recorder *recorder = NULL;
	enum exit_code status = EXIT_DONE;

	if (uses_recorder(options))
		status = report(tcs_recorder_new(&options->settings, &recorder));
	else if (options->remote.bundle)
		status = complain(EXIT_USAGE, "--bundle needs a recording of mapped files; it does "
					      "not go with --check, --sysfs or --crash-dump");
	tcs_recorder_free(recorder);
	return status;
}

enum exit_code remote_run(const struct record_options *options, char **argv)
{
	const struct remote_options *given = &options->remote;
	const char *folders[3] = { from_environment("CSRECORD_STATIC_DIR") };
	bool has_input = options->settings.command && fcntl(STDIN_FILENO, F_GETFD) >= 0;
	struct tcs_remote_settings settings = {
		.size = sizeof(settings),
		.flags = given->flags | (has_input ? TCS_REMOTE_FORWARD_INPUT : 0) |
			 (options->settings.flags & TCS_RECORD_CRASH_DUMP ? TCS_REMOTE_ADD_TO_OUTPUT
									  : 0),
		.host = given->host,
		.ssh = given->ssh ? given->ssh : from_environment("CSRECORD_SSH"),
		.csrecord = given->csrecord,
		.static_folders = folders,
		.output = output_of(options),
		.bundle = given->bundle,
		.notify = options->settings.notify,
		.notify_data = options->settings.notify_data,
	};
	struct tcs_remote *remote = NULL;
	enum exit_code status = check_usage(options);
	char self[PATH_MAX] = "";
	int code = 0;

	if (!folders[0]) {
		bool found = readlink("/proc/self/exe", self, sizeof(self) - 1) > 0;

		folders[0] = found ? dirname(self) : STATIC_FOLDER;
		folders[1] = found ? STATIC_FOLDER : NULL;
	}
	if (!status)
		status = report(tcs_remote_new(&settings, &remote));
	if (status)
		return status;
	running = remote;
	catch_signals(
		(const int[]){ SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR2, SIGPIPE, SIGXFSZ, 0 },
		&(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO });
	status = report(tcs_remote_run(remote, argv, &code));
	running = NULL;
	tcs_remote_free(remote);
	return status ? status : (enum exit_code)code;
}

enum exit_code remote_check_local(const struct record_options *options)
{
	const struct remote_options *given = &options->remote;
	enum exit_code status;

	if (given->ssh || given->csrecord || given->flags)
		return complain(
			EXIT_USAGE,
			"--ssh, --remote-csrecord, --push and --sudo go only with --remote");
	if (!given->bundle)
		return EXIT_DONE;
	status = check_usage(options);
	return status ? status : report(tcs_bundle_binaries(NULL, given->bundle, NULL, NULL));
}

enum exit_code remote_copy_files(const struct record_options *options,
				 const struct tcs_recorder *recorder)
{
	const struct tcs_record_settings *settings = &options->settings;

	if (settings->uplink)
		return report(tcs_uplink_send_binaries(settings->uplink, recorder));
	if (!options->remote.bundle)
		return EXIT_DONE;
	return report(tcs_bundle_binaries(recorder, options->remote.bundle, settings->notify,
					  settings->notify_data));
}
