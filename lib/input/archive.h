/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_ARCHIVE_H
#define TCS_INPUT_ARCHIVE_H

/* Inputs that are compressed, or lie in a tar or zip file. */

#include "input/blob.h"
#include "util/strings.h"

/* An archive's files, in a private temporary folder. */
struct extracted {
	char *folder;
	struct strings inputs; /* the paths of the files and directories that may be inputs */
	uint64_t size; /* of all the files */
};

/* The most that an input of this size may unpack to. */
uint64_t tcsi_unpacked_limit(uint64_t size);

/* `contents` gets NULL if the blob is not compressed. */
struct tcs_error *tcsi_blob_decompress(const struct blob *blob, uint64_t limit,
				       struct blob **contents);

/* The result is all zeros if the blob holds no files, or on failure. */
struct tcs_error *tcsi_archive_extract(const struct blob *blob, uint64_t limit,
				       struct extracted *result, bool *is_archive);

/* Deletes the folder. Accepts all zeros. */
void tcsi_extracted_remove(struct extracted *extracted);

#endif
