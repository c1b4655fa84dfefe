/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_LOADS_H
#define TCS_INFER_LOADS_H

#include "trace/source_list.h"

enum load_verdict {
	LOAD_PLACED,
	LOAD_NO_FIT,
	LOAD_THIN,
	LOAD_TIED,
};

struct load {
	const struct given_file *file;
	enum load_verdict verdict;
	uint64_t bias; /* if placed */
};

/* Where the files without an address were. All zeros is nothing sought. */
struct loads {
	ARRAY(struct load) list; /* for each file sought: its places, or why it has none */
	char scope[64]; /* such as "the first 16 MiB of the trace" */
	bool partial; /* there is more trace than that */
};

struct load_request {
	const struct given_file *files; /* those without an address are sought */
	size_t count;
	const struct placements *placed; /* other code, or NULL */
};

/* For the sources that no recording describes. Adds to source_list->inferred. */
struct tcs_error *tcsi_loads_infer(struct loads *loads, struct load_request request,
				   struct source_list *source_list, struct notes *notes);
void tcsi_loads_clear(struct loads *loads);

/* The file's first entry, or NULL if it was not sought. */
struct load *tcsi_loads_find(const struct loads *loads, const struct given_file *file);

/* Why a file was not placed, as a phrase that "in" and the scope can follow. */
const char *tcsi_load_obstacle(enum load_verdict verdict);

#endif
