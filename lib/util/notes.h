/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_NOTES_H
#define TCS_UTIL_NOTES_H

#include <stdatomic.h>

#include <tracecs/decoder.h>

#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

/* Lines for the user, each text once. All zeros is an empty list. */
struct notes {
	ARRAY(struct tcs_note *) list;
	bool out_of_memory; /* a note was dropped */
	struct notes_link *link;
};

/* Leads to a list until that is cleared, for a result that may outlive it. */
struct notes_link {
	struct notes *notes; /* NULL from then on */
	atomic_uint holders;
};

/* NULL when memory runs out. */
struct notes_link *tcsi_notes_link(struct notes *notes);
void tcsi_notes_unlink(struct notes_link *link);

void tcsi_note(struct notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);
void tcsi_warn(struct notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);
void tcsi_notes_copy(struct notes *notes, const struct notes *from);

/* Takes back those that begin so. */
void tcsi_notes_drop(struct notes *notes, const char *start);
void tcsi_notes_clear(struct notes *notes);

#endif
