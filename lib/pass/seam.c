// SPDX-License-Identifier: BSD-3-Clause
#include "pass/seam.h"

#include <string.h>

/* Trace without cut points can be cut where the hardware started again, if that is often. */
#define FEWEST_FRAGMENTS 8

bool tcsi_source_can_be_cut(const struct source *source)
{
	return tcsi_has_cut_points(&source->config) ||
	       source->index->buffer->fragments.count >= FEWEST_FRAGMENTS;
}

static void take_seam(struct seam *seam, const struct source_decoder *track)
{
	*seam = (struct seam){
		.place = track_place(track),
		.next = stream_offset(track->run.stream, track->run.stream->next),
		.pc = track->run.on_opencsd ? 0 : tcsi_block_engine_position(&track->run.blocks),
		.emitter = track->emitter,
		.run = track->run,
	};
}

static bool is_at_seam(const struct source_decoder *track)
{
	return track->run.cuts >= SEAM_CUT;
}

bool tcsi_seam_reach(struct source_decoder *track, size_t window, size_t end, struct seam *seam)
{
	if (!tcsi_source_decoder_warm_up(track, window, end, is_at_seam))
		return false;
	take_seam(seam, track);
	return true;
}

static bool same_moment(const struct moment *a, const struct moment *b)
{
	return a->fragment == b->fragment && a->from == b->from && a->to == b->to;
}

static bool same_parser(const struct etm4_parser *a, const struct etm4_parser *b)
{
	return !memcmp(&a->history, &b->history, sizeof(a->history)) && a->aarch64 == b->aarch64 &&
	       a->has_timestamp == b->has_timestamp &&
	       (!a->has_timestamp || a->timestamp == b->timestamp) &&
	       a->cycle_threshold == b->cycle_threshold && a->counts_cycles == b->counts_cycles;
}

static bool same_rivals(const struct rivals *a, const struct rivals *b)
{
	return a->layouts[0] == b->layouts[0] && a->layouts[1] == b->layouts[1] &&
	       a->many == b->many;
}

/* What is known of missing code is read only while that or its doubt lasts. */
static bool same_sink(const struct emitter *a, const struct emitter *b)
{
	return a->context == b->context && a->reported == b->reported && a->state == b->state &&
	       !a->held && !b->held && same_rivals(&a->rivals, &b->rivals) &&
	       a->halted == b->halted && a->after_loss == b->after_loss &&
	       a->next_address == b->next_address && same_moment(&a->moment, &b->moment) &&
	       a->check.doubt == b->check.doubt && a->check.believed == b->check.believed &&
	       a->check.popping == b->check.popping && a->check.adrift == b->check.adrift &&
	       a->check.unsure == b->check.unsure &&
	       a->missed_kernel_code == b->missed_kernel_code &&
	       a->missing_reported == b->missing_reported &&
	       (!(a->missing_reported || a->check.doubt) ||
		(a->missing_address == b->missing_address &&
		 a->missing_mapping == b->missing_mapping && a->missing_blank == b->missing_blank));
}

/* Entries are never compared, since a Trace Info packet has just emptied both. */
static bool same_stack(const struct return_stack *a, const struct return_stack *b)
{
	return !a->depth && !b->depth && a->closed == b->closed && a->popping == b->popping;
}

static bool same_blocks(const struct block_engine *a, const struct block_engine *b)
{
	return a->context == b->context && a->needs_address == b->needs_address &&
	       same_stack(&a->stack, &b->stack);
}

/* OpenCSD's own state cannot be read, but a cut point is where that follows from the rest. */
static bool same_reference(const struct opencsd_engine *a, const struct opencsd_engine *b)
{
	return a->position == b->position && a->needs_address == b->needs_address &&
	       same_stack(&a->stack, &b->stack);
}

static bool same_run(const struct run *a, const struct run *b)
{
	return same_parser(&a->parser, &b->parser) && a->has_context == b->has_context &&
	       a->context_info == b->context_info && a->has_address == b->has_address &&
	       !a->search.active && !b->search.active && a->resume.offset == b->resume.offset &&
	       a->resume.context == b->resume.context &&
	       same_moment(&a->resume.moment, &b->resume.moment) &&
	       a->on_opencsd == b->on_opencsd &&
	       (a->on_opencsd ? same_reference(&a->reference, &b->reference)
			      : same_blocks(&a->blocks, &b->blocks));
}

bool tcsi_seam_fits(const struct seam *seam, const struct source_decoder *track)
{
	struct seam own;

	if (!track->running)
		return false;
	take_seam(&own, track);
	return own.place.fragment == seam->place.fragment &&
	       own.place.offset == seam->place.offset && own.next == seam->next &&
	       own.pc == seam->pc && same_sink(&own.emitter, &seam->emitter) &&
	       same_run(&own.run, &seam->run);
}
