/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_FOREIGN_PPROF_TABLES_H
#define TCS_EXPORT_FOREIGN_PPROF_TABLES_H

#include <tracecs/calls.h>

#include "export/foreign/protobuf.h"
#include "image/source/inlines.h"
#include "util/table.h"

/* The field numbers of pprof's profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
};

/* What samples refer to by number. Each is written when it is first asked for. */
struct pprof_tables {
	struct proto_file file;
	struct table strings, mappings, functions, locations;
	struct writer text, entry, line;
};

/* A line of a frame. */
struct pprof_place {
	const struct tcs_frame *frame;
	const struct inline_scope *scope; /* if it is inlined */
	const char *file; /* NULL if the line is not known */
	unsigned line;
	uint64_t outer; /* the location that it is inlined at, or 0 */
};

/* False when memory runs out. Later failures are those of `out`. */
bool tcsi_pprof_open(struct pprof_tables *tables, struct writer *out);
void tcsi_pprof_close(struct pprof_tables *tables);

/* Strings are told apart by their addresses, so they must outlive the tables. NULL is "". */
uint64_t tcsi_pprof_string(struct pprof_tables *tables, const char *text);
uint64_t tcsi_pprof_mapping(struct pprof_tables *tables, const struct tcs_image *image);
uint64_t tcsi_pprof_location(struct pprof_tables *tables, const struct pprof_place *place);

#endif
