/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_OUTPUT_BUNDLE_H
#define TCS_RECORD_OUTPUT_BUNDLE_H

#include <limits.h>
#include <sys/types.h>

#include <tracecs/remote.h>

#include "record/core/notify.h"
#include "util/build_id.h"
#include "util/files.h"

#define VDSO_NAME "[vdso]"
/* For the copy of a binary whose own mode is not known. */
#define PRIVATE_MODE 0600

/*
 * Keeps copies of mapped binaries where the decoder finds them: all in a bundle, by path, or else
 * those that this machine lacks in perf's cache, by build ID. A copy is whole or absent.
 */
struct depot {
	const char *bundle;
	const char
		*beside; /* without a bundle, binaries with no build ID go in this + ".sysroot" */
	tcs_notify_function notify;
	void *notify_data;
	struct tcs_error *error; /* the first; nothing is stored after it */
	unsigned copied, without_id;
	uint64_t bytes;

	/* The binary on its way in, if `fd` is open. */
	int fd, folder;
	bool to_cache;
	struct build_id id;
	char path[PATH_MAX]; /* as recorded */
	char root[PATH_MAX], inner[PATH_MAX]; /* where it goes */
	char temporary[32];
};

void tcsi_depot_init(struct depot *depot, const char *bundle, tcs_notify_function notify,
		     void *notify_data);

/* Whether it wants this binary. If so, add its bytes, then end it. */
bool tcsi_depot_begin(struct depot *depot, const char *path, const struct build_id *id,
		      mode_t mode);
void tcsi_depot_add(struct depot *depot, const void *bytes, size_t size);
/* `problem` is NULL, or why it could not be read. */
void tcsi_depot_end(struct depot *depot, const char *problem);

/* Drops a binary that has not ended, and tells what was copied. */
struct tcs_error *tcsi_depot_close(struct depot *depot);

/* Whether a bundle can be made there. */
struct tcs_error *tcsi_bundle_check(const char *folder);

/* Takes the next piece of a file, of at most FRAME_CHUNK bytes. */
typedef struct tcs_error *(*piece_taker)(void *context, const void *bytes, size_t size);

/* Returns the taker's error. `number` gets the errno of reading, or 0. */
struct tcs_error *tcsi_copy_out(int fd, piece_taker take, void *context, int *number);
struct tcs_error *tcsi_copy_binary_out(const char *path, piece_taker take, void *context,
				       int *number);

/* The mode that lets nobody read a copy of this binary who cannot read the binary itself. */
mode_t tcsi_mode_of_copy(const char *path);

/* Whether a mapping of that name has bytes to copy, as the kernel and anonymous memory have not. */
bool tcsi_is_binary(const char *path);

#endif
