/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_INFERRED_H
#define TCS_TRACE_INFERRED_H

#include "util/notes.h"

/* What a pass worked out that the user did not say. All zeros is nothing. */
struct inferred {
	struct notes phrases; /* such as "the return stack" */
	struct notes options; /* that would pin them, each one word: "--reg=TRCIDR8=0x10" */
};

/* Adds the one note that lists all that was inferred. */
void tcsi_inferred_note(const struct inferred *inferred, struct notes *notes);
void tcsi_inferred_clear(struct inferred *inferred);

#endif
