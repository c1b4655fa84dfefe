/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_PATCHED_H
#define TCS_IMAGE_KERNEL_PATCHED_H

/* A kernel's code as it ran in one input, or in a part of it, and what is not known of it. */

#include <stdatomic.h>

#include "image/kernel/capabilities.h"
#include "image/space.h"

/* A copy of a file's code with patches written to it. Inputs that agree share one. */
struct patched_text {
	struct tcs_image *image;
	const struct patch_table *table;
	uint8_t *applied; /* an enum truth for each site: open if it matters to no input */
	struct file_map *copies; /* for each of the image's segments; empty if it has no site */
	atomic_uint sharers; /* beside its maker; each of them frees it */
};

/* vmlinux or a module. */
struct patched_file {
	struct tcs_image *image;
	const struct patch_table *table;
	struct patched_text *text;
	uint8_t *values; /* an enum truth for each lasting variable */
};

/* A range with this address in it is suspect, and so are some that follow. */
struct doubt {
	uint64_t address; /* at run time */
	uint32_t reach; /* how many ranges in all */
};

/* Up to the next address that the trace gives, and what was pushed on the return stack till then.
 */
#define REACH_NEXT_ADDRESS UINT32_MAX

struct patching {
	ARRAY(struct patched_file) files;
	ARRAY(struct doubt) doubts; /* by address */
	bool doubts_open_sites; /* the decoder may meet sites where no walk did */
	bool has_tracer;
};

/* With every site open. NULL when memory runs out. */
struct patched_text *tcsi_patched_text_new(struct tcs_image *image);

/* Gives a text its copies, once `applied` is final. False when memory runs out. */
bool tcsi_patched_text_write(struct patched_text *text);
void tcsi_patched_text_free(struct patched_text *text);

/* The bytes of one of the image's segments. `text` may be NULL. */
const uint8_t *tcsi_patched_bytes(const struct patched_text *text,
				  const struct image_segment *segment);

void tcsi_patching_free(struct patching *patching);

/* Makes a space show the patched code in place of the files'. */
void tcsi_patching_apply(const struct patching *patching, struct space *space);

/* The longest reach of the doubts about a range's instructions; 0 if there are none. */
uint32_t tcsi_patching_reach(const struct space *space, const struct tcs_range *range);

enum word_doubt {
	WORD_KNOWN,
	WORD_OF_TWO, /* it may be another instruction, which leads the same way */
	WORD_COMPUTED,
};

/* What is known of the instruction at an address. `other` gets the second of WORD_OF_TWO. */
enum word_doubt tcsi_patched_word(const struct space *space, uint64_t address, uint32_t *other);

#endif
