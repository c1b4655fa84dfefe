/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_RESTORE_H
#define TCS_PASS_RESTORE_H

#include "flow/context.h"
#include "trace/source.h"

/* How often one path was taken through a decision. */
struct decision_path {
	struct decision_path_key {
		uint64_t address; /* of its first branch, in the image */
		uint64_t ways; /* a 1, then a bit for each branch that is set if it was taken */
		uint64_t image;
	} key;
	struct tcs_image *image;
	uint64_t times;
};

/* A capture's saved counts, as one pass gives them: each image at its own addresses. */
struct restored {
	struct source *sources; /* one for each file */
	size_t source_count;
	struct table contexts;
	struct table images; /* by pointer: each one described so far */
	struct table builds; /* by identity: the image to use, or why there is none */
	struct tcs_health health; /* of the files, with gaps for the counts that found no code */
	struct tcs_health traced; /* of the trace alone */

	/* What else saved counts hold: from them, or from the trace and the user. */
	struct table paths;
	bool traced_paths;
	const char *test; /* of the runs that have no name yet, or NULL; a reset keeps it */
};

struct restored *tcsi_pass_restored(struct tcs_decoder *decoder);

/* The test whose run a count belongs to, or NULL. */
const char *tcsi_test_of(const struct tcs_decoder *decoder, const struct tcs_context *context);

void tcsi_restored_clear(struct restored *restored);

/* Finds the code of the saved counts, and adds them to those of the trace. */
struct tcs_error *tcsi_restore_counts(struct tcs_decoder *decoder);

/* Adds the files' health, once the diagnostics of the trace have been told. */
void tcsi_restore_health(struct tcs_decoder *decoder);

#endif
