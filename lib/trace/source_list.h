/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_SOURCE_LIST_H
#define TCS_TRACE_SOURCE_LIST_H

#include "trace/inferred.h"
#include "trace/selection.h"
#include "trace/source.h"

/* The selected sources of a capture, buffer by buffer. All zeros is an empty list. */
struct source_list {
	ARRAY(struct frame_index *) indexes;
	ARRAY(struct source *) sources;
	size_t buffer_count; /* of the capture's, how many have been looked at */
	size_t unselected;
	uint64_t dropped; /* sources that may be selected, and that nothing describes */
	uint64_t misreadings; /* stray trace IDs, and assumptions that change what is decoded */
	ARRAY(struct register_doubt) doubts;
	struct inferred inferred;
};

void tcsi_source_list_clear(struct source_list *source_list);

/* Adds a copy. False when memory runs out. */
bool tcsi_source_list_add(struct source_list *source_list, const struct source *source);

/* After a pass: whether some source is an ITM, and none of the others has synchronised. */
bool tcsi_has_only_itm(const struct source_list *source_list);

#endif
