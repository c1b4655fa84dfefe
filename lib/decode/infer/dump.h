/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_INFER_DUMP_H
#define TCS_DECODE_INFER_DUMP_H

#include "decode/infer/inferred.h"
#include "frame/index.h"

/*
 * Indexes a buffer. For a raw dump, that means working out its framing and which of its bytes are
 * trace. Free the index even if this fails.
 */
struct tcs_error *tcsi_dump_index(struct frame_index *index, const struct tcs_capture *capture,
				  const struct buffer *buffer, struct inferred *inferred,
				  struct notes *notes);

#endif
