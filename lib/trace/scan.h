/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_SCAN_H
#define TCS_TRACE_SCAN_H

/* Goes once over the frames of a buffer, and fills its index. */

#include "trace/survey.h"

struct scan {
	struct frame_index *index;
	const struct fragment *fragment;
	struct window window; /* the one being filled */
	uint64_t offset, end; /* of what is left of the fragment */
	uint8_t id;
	uint8_t unfinished_id; /* of a source that a port's last, partial frame changes to */
	bool knows_id;
	bool after_loss; /* and not at a start */
	bool stopped; /* at the end of the trace */
	size_t window_size;
	bool in_step; /* with a trace port's frames */
	uint64_t zeros; /* bytes in the frames of zeros that came last */
	bool zeroed_end; /* of the fragment before */
	bool out_of_memory;
	ARRAY(struct fragment *) arrivals; /* copies that stay in place, oldest first */
	ARRAY(const struct fragment *) kept; /* those that readers are still in */
};

/* Each fragment is begun, taken up to an offset once or more, and ended. */
void tcsi_scan_begin(struct scan *scan, const struct fragment *fragment);
struct tcs_error *tcsi_scan_up_to(struct scan *scan, uint64_t end);
void tcsi_scan_end(struct scan *scan);

/* Goes up to a run of the fragment, and past it too if the survey of it holds. */
struct tcs_error *tcsi_scan_take_run(struct scan *scan, const struct surveyed_run *run);

#endif
