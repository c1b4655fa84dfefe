/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_REMOTE_OUTPUT_H
#define TCS_RECORD_REMOTE_OUTPUT_H

#include <stdint.h>

#include "record/output/output.h"
#include "util/array.h"
#include "util/error.h"

/* A file or folder of this run. */
struct made {
	char *path;
	struct backup backup;
};

/* The files that a board writes on the workstation. */
struct remote_output {
	char *name; /* without final slashes; NULL if there are to be none */
	bool is_stream;
	bool used;
	bool failed;
	bool adding; /* to a folder, whose other files stay */
	ARRAY(struct made) made;
	const char *open_path; /* one of those */
	int fd;
};

/* Fails now if it is plain that writing would. Close it even then. */
struct tcs_error *tcsi_remote_output_init(struct remote_output *output, const char *name,
					  bool adding);
struct tcs_error *tcsi_remote_output_close(struct remote_output *output);

/* Once the board has ended by itself, what it did not remove has trace. */
void tcsi_remote_output_commit(struct remote_output *output, tcs_notify_function notify,
			       void *notify_data);

/* The other two take only paths that this allows. */
bool tcsi_remote_output_allows(const struct remote_output *output, const char *path);
struct tcs_error *tcsi_remote_output_write(struct remote_output *output, const char *path,
					   uint64_t offset, const void *bytes, size_t size);
struct tcs_error *tcsi_remote_output_remove(struct remote_output *output, const char *path);

#endif
