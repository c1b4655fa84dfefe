// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <tracecs/remote.h>

#include "record_modes.h"

static enum exit_code run(const struct record_options *options, char **argv)
{
	enum exit_code status = EXIT_DONE;

	/* The board gets the workstation's arguments, --remote among them. */
	if (!options->settings.uplink) {
		if (options->remote.host)
			return remote_run(options, argv);
		status = remote_check_local(options);
	}
	if (status)
		return status;
	if (options->check)
		return record_board(options);
	return record_here(options);
}

int main(int argc, char **argv)
{
	struct tcs_uplink *uplink = NULL;
	struct record_options options;
	enum exit_code status;

	tool_name = "csrecord";
	if (argc == 2 && strcmp(argv[1], "--serve") == 0) {
		status = report(tcs_uplink_serve(&uplink, &argc, &argv));
		if (!uplink)
			return (int)status;
	}
	status = record_options_parse(&options, argc, argv);
	options.settings.uplink = uplink;
	if (!status && !options.done)
		status = run(&options, argv);
	record_options_release(&options);
	tcs_uplink_free(uplink);
	if (!status && fflush(stdout) != 0)
		status = complain(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
	return (int)status;
}
