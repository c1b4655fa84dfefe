/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_PART_H
#define TCS_PASS_PART_H

#include "pass/merge.h"
#include "util/amount.h"

/* From `from` up to but not including `to`. */
struct interval {
	uint64_t from;
	uint64_t to;
};

/* Keeps the events of the selected threads that lie between the selection's bounds. */
struct part {
	struct interval places; /* in selected instructions */
	struct interval times; /* in the nanoseconds of the timestamps */
	bool timed;
	uint64_t origin; /* the first timestamp */
	bool skips; /* some source is not decoded from its start */

	uint64_t place; /* of the next instruction */
	uint64_t latest; /* the latest time so far */
	uint64_t skipped; /* selected instructions that are neither kept nor lead up to the part */
	uint64_t lead_up_instructions;
	bool has_begun; /* an instruction has been kept */
	bool ended; /* nothing more will be kept */
	struct table sources;
	struct diagnostics diagnostics; /* the gaps and suspects among what was kept */
	ARRAY(struct tcs_event) lead_up, kept; /* of the latest batch, unless it passes whole */
	enum {
		BATCH_SIFTED,
		BATCH_LEADS_UP,
		BATCH_KEPT
	} verdict;
};

/* Works out where the bounds lie, and where each source can begin. */
struct tcs_error *tcsi_part_locate(struct part *part, struct tcs_decoder *decoder);
void tcsi_part_clear(struct part *part);

/* Judges the batch that the decoder's merge has just given, and sifts it if need be. */
struct tcs_error *tcsi_part_sift(struct part *part, struct tcs_decoder *decoder,
				 const struct tcs_event *events, size_t count);

/* Makes the diagnostics tell of the part alone. Fails if it had no instruction. */
struct tcs_error *tcsi_part_conclude(struct part *part, struct tcs_decoder *decoder);

struct tcs_error *tcsi_error_untimed(const struct source *source);

#endif
