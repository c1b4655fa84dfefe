/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_ANNOTATION_H
#define TCS_ANALYSIS_ANNOTATION_H

#include <tracecs/decoder.h>

#include "image/source/inlines.h"
#include "util/array.h"

/* Counts sorted by function, from which each can be listed. It points into the decoder. */
struct annotator;

/* All threads, processes and load addresses together. */
struct hot_function {
	struct tcs_image *image;
	const struct tcs_function *function;
	uint64_t instructions, cycles;
	uint64_t suspect; /* how many of those lie in suspect ranges */
};

enum row_kind {
	ROW_INSTRUCTION,
	ROW_DATA, /* a literal pool or a jump table, four bytes to a row */
	ROW_UNKNOWN, /* bytes that did not run, and that nothing shows to be code or data */
};

struct annotated_row {
	uint64_t address; /* in the image, as is the target in `text` */
	uint64_t size;
	enum row_kind kind;
	char *text; /* "bl 0x4005c0 <main+0x8>", ".word 0x1", "12 bytes"; not escaped */
	const char *target_name; /* the function that the text names; or NULL */
	size_t target_name_at; /* in the text */
	const struct tcs_image *image;
	const char *file; /* NULL where there is no source line */
	unsigned line;
	const struct inline_scope *scope; /* NULL outside inlined code */
	bool conditional; /* a branch that has a condition, whether or not it ran */
	bool has_target; /* a direct branch */
	uint64_t target;
	uint64_t count, cycles;
	uint64_t suspect; /* how much of `count` is */
	uint64_t taken, not_taken; /* of a conditional branch; suspect ranges count for neither */
};

/* In order of address. The rows cover the whole function, and their counts add up to its own. */
struct annotation {
	ARRAY(struct annotated_row) rows;
};

struct tcs_error *tcsi_annotator_new(struct annotator **result);
void tcsi_annotator_free(struct annotator *annotator);

/* A range that crosses functions or mappings is cut. False when memory runs out. */
bool tcsi_annotator_add(struct annotator *annotator, const struct tcs_count *count);

/* Makes the decoder's pass, unless tcs_decoder_count() has, and adds all its counts. */
struct tcs_error *tcsi_annotator_add_all(struct annotator *annotator, struct tcs_decoder *decoder);

/* Hottest first; NULL past the last. Adding a count invalidates what it returned. */
const struct hot_function *tcsi_annotator_function_at(struct annotator *annotator, size_t index);

/* A function that tcsi_annotator_function_at() gave. Clear the result even if this fails. */
struct tcs_error *tcsi_annotate(struct annotator *annotator, struct tcs_image *image,
				const struct tcs_function *function, struct annotation *result);
void tcsi_annotation_clear(struct annotation *annotation);

#endif
