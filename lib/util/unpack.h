/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_UNPACK_H
#define TCS_UTIL_UNPACK_H

/* Compressed files and archives, read with libarchive. */

#include <stdbool.h>

#include "util/byte_source.h"

enum packing {
	PACKING_COMPRESSED, /* gzip, xz, zstd or bzip2 */
	PACKING_ARCHIVE, /* tar or zip */
};

struct unpack_output {
	/* For archives: a file begins. `same_as` names an earlier one if it is a hard link. */
	struct tcs_error *(*begin)(void *context, const char *name, const char *same_as);
	struct tcs_error *(*write)(void *context, const void *bytes, size_t size);
	void *context;
	uint64_t limit; /* on all that is written */
};

/*
 * If the source is not packed in that way, `packed` gets false and nothing is written. Of an
 * archive, only regular files are passed on.
 */
struct tcs_error *tcsi_unpack(const struct byte_source *source, enum packing packing,
			      const struct unpack_output *output, bool *packed);

/* `offset` is where its data begins, which is not its contents if it is compressed. */
struct archive_member {
	const char *name;
	uint64_t offset, size;
};

typedef bool member_visitor(void *context, const struct archive_member *member);

/* Visits the regular files of a tar or zip file, until that gives false. Other sources have none.
 */
struct tcs_error *tcsi_list_members(const struct byte_source *source, member_visitor *visit,
				    void *context);

#endif
