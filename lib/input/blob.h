/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_BLOB_H
#define TCS_INPUT_BLOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/byte_source.h"

/* Bytes that can be read again and again, at any offset: a file, a spooled pipe or memory. */
struct blob {
	char *name;
	int fd; /* -1 for memory, and after tcsi_blob_close() or tcsi_blob_move() */
	const uint8_t *bytes;
	uint64_t size;
	uint64_t dropped; /* of a stream: so many are gone, and `bytes` are those after them */
	char *path; /* by which the file can be opened again, or NULL */
	uint64_t device, inode; /* of the file that was opened, or zeros */
	const struct blob *store; /* where the bytes were moved to, or NULL */
	uint64_t store_offset;
};

/* "-" is standard input. What cannot seek is copied to a temporary file. */
struct tcs_error *tcsi_blob_open(const char *path, struct blob **blob);

/* Borrows the bytes. */
struct tcs_error *tcsi_blob_from_memory(const char *name, const void *bytes, size_t size,
					struct blob **blob);

/* An empty temporary file, to append to. */
struct tcs_error *tcsi_blob_temporary(const char *name, struct blob **blob);
struct tcs_error *tcsi_blob_append(struct blob *blob, const void *bytes, size_t size);
struct tcs_error *tcsi_blob_append_file(struct blob *blob, const char *path);
struct tcs_error *tcsi_blob_append_part(struct blob *blob, const struct blob *from, uint64_t offset,
					uint64_t size);

/* Gives up the descriptor if the blob has a path. Each read then opens the file. */
void tcsi_blob_close(struct blob *blob);

/* Gives up the descriptor and the path, by appending the bytes to a blob that outlives this one. */
struct tcs_error *tcsi_blob_move(struct blob *blob, struct blob *store);

void tcsi_blob_free(struct blob *blob);

/* All `size` bytes, or an error. */
struct tcs_error *tcsi_blob_read(const struct blob *blob, uint64_t offset, void *bytes,
				 size_t size);

struct byte_source tcsi_blob_source(const struct blob *blob);

#endif
