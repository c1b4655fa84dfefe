/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_PREVIEW_H
#define TCS_PASS_PREVIEW_H

#include <tracecs/decoder.h>

/* The part of a consumer's work that needs no order, done by the thread that has made the events.
 */
struct previewer {
	void *data; /* NULL for no previewer */
	/* `spare` is an earlier result to use again, or NULL. It may return NULL if that is. */
	void *(*preview)(const struct previewer *previewer, void *spare,
			 const struct tcs_event *events, size_t count);
	void (*free)(void *result);
	/* Its results may span timestamps. That is turned off where the merge cuts batches there.
	 */
	bool passes_timestamps;
};

#endif
