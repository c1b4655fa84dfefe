/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_REPORTS_THREAD_STACKS_H
#define TCS_EXPORT_REPORTS_THREAD_STACKS_H

/* The threads of a backtrace, for the reports that have one. */

#include <tracecs/cursor.h>

#include "export/phrases.h"

struct thread_stacks {
	struct writer *out;
	const struct tcs_backtrace *backtrace;
	bool inlines;
	const char *first_verb; /* in text, what the first thread does in its source */
	size_t most_frames; /* in text, of one thread; 0 for all */
};

/* As paragraphs, or as the JSON member "threads". */
void tcsi_put_threads(const struct thread_stacks *stacks);

/* Those of one thread: as lines, or as the JSON member "frames". */
void tcsi_put_frames(const struct thread_stacks *stacks, size_t thread);

#endif
