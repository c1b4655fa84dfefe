/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_OUTPUT_OUTPUT_H
#define TCS_RECORD_OUTPUT_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracecs/record.h>

#include "util/error.h"

/* What was moved to free a name for a new recording. All zeros is nothing. */
struct backup {
	bool made; /* PATH became PATH.old */
	unsigned older; /* unless 0, PATH.old became PATH.old.N, with this N */
};

/*
 * Frees the name and deletes nothing: a file, or a folder that holds a recording, becomes PATH.old.
 * Any other folder is an error.
 */
struct tcs_error *tcsi_backup_make(struct backup *backup, const char *path);

/* The error that that would give for a folder, without changing anything. */
struct tcs_error *tcsi_output_may_replace(const char *path);

/* Once PATH has trace: removes the former PATH.old, if it is a recording and nothing more. */
void tcsi_backup_commit(struct backup *backup, const char *path, tcs_notify_function notify,
			void *notify_data);

/* Once PATH has been removed for lack of trace: gives everything its name back. */
struct tcs_error *tcsi_backup_restore(struct backup *backup, const char *path);

/* Removes a file or folder that the recorder made. Files that others put in the folder stay. */
void tcsi_output_remove(const char *path);

/* The highest N among the files PATH.N, or 0. */
unsigned tcsi_output_last_number(const char *path);

/* Whether it is "-", a FIFO or a device, which cannot be replaced or rewound. */
bool tcsi_output_is_stream(const char *path, const struct tcs_uplink *uplink);

/* A file that is being written, here or through an uplink. */
struct output {
	char *path; /* NULL if it is not open */
	struct tcs_uplink *uplink;
	int fd;
	bool stream;
	uint64_t size;
};

/* Opens PATH/NAME, making its folders, or PATH if `name` is NULL. Close it even after an error. */
struct tcs_error *tcsi_output_open(struct output *output, struct tcs_uplink *uplink,
				   const char *path, const char *name);
struct tcs_error *tcsi_output_append(struct output *output, const void *bytes, size_t size);
struct tcs_error *tcsi_output_rewrite(struct output *output, uint64_t offset, const void *bytes,
				      size_t size);

/* False if what was written cannot be taken back. */
bool tcsi_output_truncate(struct output *output, uint64_t size);

/* Returns `error`, or else that of closing. */
struct tcs_error *tcsi_output_close(struct output *output, struct tcs_error *error);

#endif
