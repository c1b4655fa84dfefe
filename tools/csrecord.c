// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "record_modes.h"

static enum exit_code run(const struct record_options *options)
{
	if (options->check || options->sysfs || options->crash_dump)
		return record_board(options);
	return record_here(options);
}

int main(int argc, char **argv)
{
	struct record_options options;
	enum exit_code status;

	tool_name = "csrecord";
	status = record_options_parse(&options, argc, argv);
	if (!status && !options.done)
		status = run(&options);
	record_options_release(&options);
	if (!status && fflush(stdout) != 0)
		status = complain(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
	return (int)status;
}
