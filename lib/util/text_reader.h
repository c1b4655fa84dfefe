/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_TEXT_READER_H
#define TCS_UTIL_TEXT_READER_H

/*
 * The one place where the bytes of a file become text: UTF-8 without a byte order mark, in which
 * every line ends with "\n". Bytes that are not UTF-16 or UTF-32 are passed on as they are.
 */

#include "util/byte_source.h"

struct text_reader;

struct tcs_error *tcsi_text_reader_new(const struct byte_source *source,
				       struct text_reader **result);
void tcsi_text_reader_free(struct text_reader *reader);

/* The next part of the text, which lasts until the next call. Its size is 0 at the end. */
struct tcs_error *tcsi_text_reader_next(struct text_reader *reader, const char **text,
					size_t *size);

/* All the text, with a NUL after it, for the caller to free. It may hold other NULs. */
struct tcs_error *tcsi_text_decode(const struct byte_source *source, char **text, size_t *size);

/* The same for a file or a pipe of up to 1 GiB. Without `size`, a NUL in it is an error. */
struct tcs_error *tcsi_text_read(const char *path, char **text, size_t *size);

#endif
