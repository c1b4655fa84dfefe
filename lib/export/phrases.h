/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_PHRASES_H
#define TCS_EXPORT_PHRASES_H

/* What several formats say in the same words. */

#include <tracecs/calls.h>

#include "export/names.h"
#include "flow/cycle_shares.h"
#include "util/json.h"

/* Such as "12.50%", padded on the left to a width. */
void tcsi_put_share(struct writer *out, uint64_t part, uint64_t whole, int width);

/* The name of a kind of frame in JSON, such as "system-call". */
const char *tcsi_frame_kind_name(enum tcs_frame_kind kind);

/* The "health" member; or in text, such as "incomplete: 3 lost, 1 suspect range". */
void tcsi_put_health(struct writer *out, const struct tcs_health *health);

/*
 * For a report with so many cycles: the members "cycles" and "cycle_counts", or in text how they
 * were shared out. Nothing if the trace had no counts.
 */
void tcsi_put_cycles(struct writer *out, uint64_t cycles, const struct cycle_totals *shared);

/* The same as a comment after a line of text, or else as members. */
void tcsi_put_cycles_comment(struct writer *out, uint64_t cycles,
			     const struct cycle_totals *shared);

/* The members "self_cycles" and "total_cycles". */
void tcsi_put_frame_cycles(struct writer *out, const struct tcs_frame *frame);

/* Its buffer and trace ID, in words. */
void tcsi_put_source_name(struct writer *out, const struct tcs_source *source);

/* The "id", "buffer" and "cpu" members, or the same in words. */
void tcsi_put_source(struct writer *out, const struct tcs_source *source);

/* The members "object" and "path". */
void tcsi_put_image_members(struct writer *out, const struct tcs_image *image);

/* The members "name", "address" and "origin". */
void tcsi_put_function_members(struct writer *out, const struct tcs_function *function);

#endif
