/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_BLOB_H
#define TCS_INPUT_BLOB_H

#include <stddef.h>
#include <stdint.h>

#include <tracecs/error.h>

/* Bytes that can be read again and again, at any offset: a file, a spooled pipe or memory. */
struct blob {
	char *name;
	int fd; /* -1 for memory */
	const uint8_t *bytes;
	uint64_t size;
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

void tcsi_blob_free(struct blob *blob);

/* All `size` bytes, or an error. */
struct tcs_error *tcsi_blob_read(const struct blob *blob, uint64_t offset, void *bytes,
				 size_t size);

#endif
