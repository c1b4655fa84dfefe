/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_RESET_IDS_H
#define TCS_INFER_RESET_IDS_H

#include "trace/index.h"

/* Who wrote the bytes of a trace ID, where that is not as the recording describes it. */
struct id_owner {
	const struct unit *unit; /* NULL if the description holds */
	bool uncertain; /* another unit may have had the same ID */
};

/* Fills in `owners`, which are all zeros, and says in the notes what it has found. */
struct tcs_error *tcsi_find_reset_ids(struct frame_index *index,
				      struct id_owner owners[TRACE_ID_COUNT], struct notes *notes);

#endif
