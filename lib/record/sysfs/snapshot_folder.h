/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSFS_SNAPSHOT_FOLDER_H
#define TCS_RECORD_SYSFS_SNAPSHOT_FOLDER_H

#include "record/core/recorder.h"
#include "record/output/output.h"
#include "record/sysfs/hardware.h"
#include "record/system/code_watch.h"

#define SNAPSHOT_TRACE "trace.bin"

/* A directory in Arm's trace snapshot format. All zeros is none. */
struct snapshot_folder {
	const char *path;
	struct tcs_uplink *uplink;
	bool created;
	struct backup backup;
	bool wrapped;
	struct code_watch watch;
	uint64_t file_bytes;
	uint64_t trace_bytes;
};

/* For a new capture: fails if the folder could not be replaced, and changes nothing. */
struct tcs_error *tcsi_snapshot_plan(struct snapshot_folder *folder,
				     const struct tcs_record_settings *settings);

/* For trace alone: the folder may exist, but may not have trace yet. */
struct tcs_error *tcsi_snapshot_reopen(struct snapshot_folder *folder,
				       const struct tcs_record_settings *settings);

/* Makes the planned folder, and puts all but the trace on disk. The units trace for a moment. */
struct tcs_error *tcsi_snapshot_begin(struct snapshot_folder *folder, struct tcs_recorder *recorder,
				      struct sysfs_hardware *hardware);

/* Removes the folder if it was created, and brings back the one that it replaced. */
void tcsi_snapshot_abandon(struct snapshot_folder *folder, const struct tcs_recorder *recorder);

/* The sink that the folder's description names. Empty if it has none. */
void tcsi_snapshot_read_sink(const struct snapshot_folder *folder, char name[BOARD_NAME_SIZE]);

/* Reads a sink's node to its end, and closes it. The file is whole or absent. */
struct tcs_error *tcsi_snapshot_copy_trace(struct snapshot_folder *folder, int fd,
					   const char *sink);

/* Fills in the recorder's result, and tells the user how to decode. */
void tcsi_snapshot_report(const struct snapshot_folder *folder, struct tcs_recorder *recorder);

/* Between snapshot_folder.c and snapshot_description.c. */
struct tcs_error *tcsi_snapshot_create(struct snapshot_folder *folder);
struct tcs_error *tcsi_snapshot_write(struct snapshot_folder *folder, const char *name,
				      const void *bytes, size_t size);
struct tcs_error *tcsi_snapshot_copy(struct snapshot_folder *folder, const char *name, int fd,
				     const char *source);
void tcsi_snapshot_sync(const struct snapshot_folder *folder);

#endif
