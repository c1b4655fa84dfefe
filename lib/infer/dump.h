/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_DUMP_H
#define TCS_INFER_DUMP_H

#include "trace/index.h"
#include "trace/inferred.h"

/*
 * Indexes a buffer. For a raw dump, that means working out its framing and which of its bytes are
 * trace. `seam`, unless 0, stands for its write pointer. Free the index even if this fails.
 */
struct tcs_error *tcsi_dump_index(struct frame_index *index, const struct tcs_capture *capture,
				  const struct buffer *buffer, uint64_t seam,
				  struct inferred *inferred, struct notes *notes);

struct tcs_error *tcsi_has_etm4_sync(struct frame_index *index, unsigned id, bool *found);

#endif
