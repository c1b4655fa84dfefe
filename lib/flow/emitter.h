/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_EMITTER_H
#define TCS_FLOW_EMITTER_H

#include "flow/check.h"
#include "flow/context.h"
#include "flow/diagnostics.h"

enum emitter_mode {
	EMIT_EVENTS,
	EMIT_PATHS, /* the same, but one EVENT_PATH may stand for many ranges */
	EMIT_COUNTS, /* ranges go to the count table, and other events only to the diagnostics */
};

struct event_list {
	struct tcs_event *items;
	size_t count;
	size_t capacity;
};

enum flow_phase {
	FLOW_STARTING, /* nothing yet since the decoder synchronised */
	FLOW_RUNNING,
	FLOW_IN_MISSING_CODE,
	FLOW_IN_GAP,
};

/* Whether the trace, and not the code, says where execution goes on. */
enum next_address {
	ADDRESS_FOLLOWS_FROM_CODE,
	ADDRESS_MAY_COME, /* after an exception or its return, a sync, or a transaction's packet */
	ADDRESS_MUST_COME, /* after Trace On */
};

/* For an engine that does not know where execution is. */
#define NO_POSITION 0

/* What an emitter carries from one packet to the next. It is part of a checkpoint: no padding. */
struct emitter_state {
	struct moment moment;
	const struct context *context;
	const struct context *reported; /* in the last context event */
	struct rivals rivals; /* of the context's code */
	uint64_t missing_address;
	const struct wanted_code *missing_mapping;
	const struct tcs_mapping *missing_blank; /* if that address is in a blank piece of one */
	struct check check;
	enum flow_phase phase;
	enum next_address next_address;
	bool return_stack;
	bool missing_reported;
	bool missed_kernel_code; /* since the return stack was last emptied */
	bool contested; /* a rival has other code where the last range ran */
	bool uncommitted; /* the trace ended before it said whether this code ran */
	bool halted; /* no code has run since the core entered debug state */
	bool after_loss; /* nor since a gap for lost trace */
	uint8_t unused[5];
};

/*
 * Turns what an engine finds in one source into events. Both engines use it, so contexts,
 * checks and gaps are the same whichever runs. Whatever else can change a
 * later result belongs in `state`.
 */
struct emitter {
	enum emitter_mode mode;
	const struct source *source;
	struct contexts *contexts;
	struct diagnostics *diagnostics;
	struct table *count_table;

	/* While this is false, an engine may leave out addresses and report plain ranges itself. */
	bool watching;
	bool out_of_memory;
	struct tcs_error *error; /* from finding code; the source's decoder takes it over */
	struct event_list events;
	uint64_t events_saved; /* how many more there would have been so far, without paths */
	size_t last_ranges; /* at least so many of the latest events are ranges */
	size_t held; /* an exception that waits for its target, as its index plus one; or 0 */
	const struct tcs_mapping *judged; /* the last that was compared with the rivals */
	uint64_t entered_until; /* as tcsi_context_get() gave it */
	/* A timestamp from the latest up to this time leaves the context as it is. It may be 0. */
	uint64_t steady_until;
	struct emitter_state state;
	struct tcs_event discarded;
};

/* Decoding starts again, knowing nothing. */
void tcsi_emit_restart(struct emitter *emitter, bool return_stack);

/* What follows, up to the next start, was neither committed nor cancelled. */
void tcsi_emit_doubt_rest(struct emitter *emitter);

/* An event with its payload zeroed, to be filled in at once. */
struct tcs_event *tcsi_emit_event(struct emitter *emitter, enum tcs_event_type type,
				  uint64_t offset);

/* IDs that are -1 keep their values. The context is that of `moment`. */
void tcsi_emit_context(struct emitter *emitter, uint64_t offset, struct processor_state state);
void tcsi_emit_timestamp(struct emitter *emitter, uint64_t offset, uint64_t ticks, bool has_cycles,
			 uint64_t cycles);

/*
 * An engine may report timestamps itself, if they do not fall and the first of these holds for the
 * last. It then gives that to the second.
 */
bool tcsi_time_changes_nothing(const struct emitter *emitter, uint64_t ticks);
void tcsi_emit_time_reached(struct emitter *emitter, uint64_t ticks);

/* Where the capture's next change of code comes, as a point of that kind; UINT64_MAX if nowhere. */
static inline uint64_t next_given_change(const struct emitter *emitter, enum tcs_point kind)
{
	const struct tcs_capture *capture = emitter->contexts->code->capture;
	uint64_t made = emitter->state.moment.changes.given;

	return made < capture->changes.count && capture->change_kind == kind
		       ? capture->changes.items[made].point
		       : UINT64_MAX;
}

/* The offset in this fragment at which the kernel's code changes next, or UINT64_MAX. */
static inline uint64_t next_patch_change(const struct emitter *emitter)
{
	const struct moment *moment = &emitter->state.moment;
	struct packet_place place;

	if (moment->changes.patches >= emitter->source->patch_changes.count)
		return UINT64_MAX;
	place = emitter->source->patch_changes.items[moment->changes.patches].place;
	if (place.fragment != moment->fragment->order)
		return place.fragment < moment->fragment->order ? 0 : UINT64_MAX;
	return place.offset;
}

/* The offset of the next change of either kind, or UINT64_MAX. */
static inline uint64_t emitter_next_change(const struct emitter *emitter)
{
	uint64_t given = next_given_change(emitter, TCS_POINT_OFFSET),
		 patch = next_patch_change(emitter);

	return MIN(given, patch);
}

/* Makes the changes of code up to a point, which gives a new context. */
void tcsi_emit_changes(struct emitter *emitter, uint64_t offset, enum tcs_point kind,
		       uint64_t point);

void tcsi_emit_trace_info(struct emitter *emitter);

/* The trace gives `address`. If the code has led to another `position`, one of them is wrong. */
void tcsi_emit_address(struct emitter *emitter, uint64_t offset, uint64_t address,
		       uint64_t position);

/* Execution may go on anywhere, without a branch. */
void tcsi_emit_expect_address(struct emitter *emitter, enum next_address how);

/* Finds the mapping if it is NULL. False if the range is suspect, or has become a gap. */
bool tcsi_emit_range(struct emitter *emitter, uint64_t offset, struct tcs_range range,
		     enum range_cause cause);

/* The same for a range that an atom ends. With EMIT_COUNTS the caller must count it, if this is
 * true. */
bool tcsi_emit_uncounted_range(struct emitter *emitter, uint64_t offset, struct tcs_range range);

void tcsi_emit_exception(struct emitter *emitter, uint64_t offset, uint32_t number,
			 bool has_return_address, uint64_t return_address);

void tcsi_emit_gap(struct emitter *emitter, uint64_t offset, enum tcs_gap_reason reason,
		   uint64_t bytes);
void tcsi_emit_missing(struct emitter *emitter, uint64_t offset, uint64_t address);
void tcsi_emit_no_path(struct emitter *emitter, uint64_t offset, uint64_t address,
		       uint64_t instructions);
void tcsi_emit_trace_on(struct emitter *emitter, uint64_t offset);

/* Counts a suspect range in the diagnostics. tcsi_emit_range() does that itself. */
void tcsi_emit_suspect(struct emitter *emitter, const struct tcs_range *range);

/* The code led to `address`, but an exception says that execution had not come so far. */
void tcsi_emit_overshot(struct emitter *emitter, uint64_t offset, uint64_t address);

/* Branches were passed over for want of an address: a gap, unless one explains it already. */
void tcsi_emit_skipped(struct emitter *emitter, uint64_t offset, enum tcs_gap_reason reason);

/*
 * Whether the top of the return stack is from before a kernel ran code that is missing. Such code,
 * as a module's, calls back into the kernel all the time, so the entry is nearly always wrong.
 */
static inline bool emitter_refuses_return(const struct emitter *emitter)
{
	return emitter->state.check.doubt && !emitter->state.check.believed &&
	       emitter->source->patching && emitter->state.missed_kernel_code;
}

/* How many events from the start of the queue are final. */
static inline size_t emitter_ready(const struct emitter *emitter)
{
	return emitter->held ? emitter->held - 1 : emitter->events.count;
}

/* After an error: forgets all but the events that were ready before it. */
static inline void emitter_keep_only(struct emitter *emitter, size_t ready)
{
	emitter->events.count = ready;
	emitter->last_ranges = emitter->held = 0;
}

#endif
