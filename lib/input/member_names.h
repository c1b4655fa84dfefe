/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_MEMBER_NAMES_H
#define TCS_INPUT_MEMBER_NAMES_H

#include "input/capture.h"

/* How many of each a capture had before an input was added. */
struct capture_mark {
	size_t buffers, blobs, saved, images, recordings, notes;
};

/*
 * Puts an archive's name in the place of the temporary folder that it was unpacked into, in all
 * that the capture has gained and in `error`, which may be NULL. Returns the error.
 */
struct tcs_error *tcsi_name_members(struct tcs_capture *capture, const struct capture_mark *since,
				    const char *folder, const char *archive,
				    struct tcs_error *error);

#endif
