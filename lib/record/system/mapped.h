/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSTEM_MAPPED_H
#define TCS_RECORD_SYSTEM_MAPPED_H

#include "record/system/abi.h"
#include "util/array.h"
#include "util/build_id.h"
#include "util/table.h"

/* Something that was mapped as code. */
struct mapped_file {
	char *path; /* or a name such as "[vdso]", "[kernel.kallsyms]" or "//anon" */
	struct build_id id;
	bool kernel;
};

/* Each file once. All zeros is an empty list. */
struct mapped_files {
	ARRAY(struct mapped_file *) list;
	struct table known; /* by a hash of what a map record says */
};

/* These two return NULL when memory runs out. */
const struct mapped_file *tcsi_mapped_add(struct mapped_files *files, const char *path,
					  const struct build_id *id, bool kernel);

/* Finds the build ID if the record lacks it, and puts it there. */
const struct mapped_file *tcsi_mapped_identify(struct mapped_files *files, struct map_record *map,
					       const char *path);

void tcsi_mapped_set_id(struct map_record *map, const struct build_id *id);
void tcsi_mapped_clear(struct mapped_files *files);

struct tcs_recorder;

/* All that was mapped during the run. NULL after the last. */
const struct mapped_file *tcsi_recorder_file(const struct tcs_recorder *recorder, size_t index);

#endif
