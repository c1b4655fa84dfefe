// SPDX-License-Identifier: BSD-3-Clause
/* The trace that a sink kept through a panic, which the next kernel offers in /dev. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "record/board/files.h"
#include "record/board/names.h"
#include "record/sysfs/snapshot_folder.h"
#include "record/sysfs/sysfs.h"

/* `wanted` is a sink's name or kind, or empty for any. */
static struct tcs_error *find_dump(const struct board *board, const char *wanted, const char **name)
{
	*name = NULL;
	for (size_t i = 0; i < board->devices.count; i++) {
		const struct board_device *sink = &board->devices.items[i];

		if ((*wanted && !tcsi_device_is_called(sink, wanted)) ||
		    !tcsi_has_crash_dump(sink->name))
			continue;
		if (*name)
			return tcsi_error(TCS_ERROR_IO,
					  "several sinks have a crash dump, such as %s and %s; "
					  "choose one with --sink",
					  *name, sink->name);
		*name = sink->name;
	}
	if (*name)
		return NULL;
	return tcsi_error(TCS_ERROR_IO,
			  "there is no crash dump in " CRASH_NODE "; one appears after a panic "
			  "during 'csrecord --sysfs -k', if the kernel is 6.15 or later, "
			  "coresight-tmc is loaded, and the sink's device-tree node has the "
			  "memory-region entries tracedata and metadata",
			  *wanted ? wanted : "*");
}

static struct tcs_error *collect(struct snapshot_folder *folder, const struct board *board,
				 const char *sink)
{
	char described[BOARD_NAME_SIZE];
	struct tcs_error *error;
	const char *name;
	int fd;

	tcsi_snapshot_read_sink(folder, described);
	error = find_dump(board, sink ? sink : described, &name);
	if (error || !name)
		return error;
	fd = tcsi_board_open_node(O_RDONLY, CRASH_NODE, name);
	if (fd < 0)
		return tcsi_error(TCS_ERROR_IO, CRASH_NODE ": cannot read it (%s); run as root",
				  name, strerror(errno));
	error = tcsi_snapshot_copy_trace(folder, fd, name);
	if (!error && !folder->trace_bytes)
		error = tcsi_error(TCS_ERROR_IO,
				   CRASH_NODE " is empty: no trace reached that sink before the "
					      "panic; see 'csrecord --check'",
				   name);
	return error;
}

struct tcs_error *tcsi_crash_dump_run(struct tcs_recorder *recorder)
{
	struct snapshot_folder folder = { 0 };
	struct board board;
	struct tcs_error *error = tcsi_board_read(&board);

	if (!error)
		error = tcsi_snapshot_reopen(&folder, &recorder->settings);
	if (!error)
		error = collect(&folder, &board, recorder->settings.sink);
	if (error)
		tcsi_snapshot_abandon(&folder, recorder);
	else
		tcsi_snapshot_report(&folder, recorder);
	tcsi_board_release(&board);
	return error;
}
