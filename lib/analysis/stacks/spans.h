/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_SPANS_H
#define TCS_ANALYSIS_STACKS_SPANS_H

#include "analysis/stacks/matched_calls.h"
#include "image/source/inlines.h"
#include "input/recording/recording.h"

/*
 * Single calls in order, for the reports that do not sum them: the frames of the stack machine,
 * with inlined functions among them, where each lies in the trace, and only inside one function.
 */

struct call_span {
	const char *name;
	enum tcs_frame_kind kind;
	const struct routine *routine; /* if it is inlined, the one that it is in */
	const struct inline_scope *scope; /* NULL unless it is inlined */
	enum frame_entry entry;
	uint64_t from; /* the position of its first instruction */
	uint64_t work;
	uint32_t level; /* 1 for a root or an outermost wanted function; 0 outside those */
	bool wanted; /* the observer named it */
	bool kept;
};

/* Of one CPU, so far. */
struct clock_counts {
	uint64_t cycles, lost_counts, timestamps;
};

/* A thread. A waypoint is what the trace can time: the end of a range, or an exception. */
struct strand {
	const struct thread *thread;
	const struct tcs_context *context;
	ARRAY(struct call_span) spans;
	uint32_t depth; /* how many of them are kept */
	uint64_t position; /* of the next instruction of any thread */
	uint64_t end; /* the position after its last instruction */
	uint64_t instructions, interrupted;
	uint64_t waypoints;
	uint64_t pauses; /* gaps, and switches */
	uint64_t switches; /* times it took a CPU */
	uint64_t cycle_breaks; /* times that its next cycle count did not follow on from its last */
	struct clock_counts clocks; /* of its CPU, as far as it has been told */
	unsigned awaits; /* a bit for each clock of which it is to get another task's reading */
	uint64_t holes; /* stretches of its own code that were filtered out or are missing */
	uint64_t interrupts;
	bool paused; /* since its last waypoint */
	bool returned; /* that waypoint was a return */
	bool late; /* the span being told of began or ended after the pause, in untraced code */
	bool in_hole; /* one that is not counted yet */
	struct call_span left; /* the last root that ended */
	void *data; /* the observer's: `data_size` bytes, zero at first */
};

/* As struct stack_observer. Spans that are not kept are not told. */
struct span_observer {
	void *data;
	size_t data_size;
	const char *function; /* NULL to keep all */
	unsigned max_depth; /* the deepest level that is kept; 0 for all */
	bool inlines;
	bool (*enter)(void *data, struct strand *strand, const struct call_span *span);
	bool (*leave)(void *data, struct strand *strand, const struct call_span *span,
		      enum frame_exit how);
	/* Only where all spans are kept. The strand is before them, and not paused. */
	bool (*calls)(void *data, struct strand *strand, const struct matched_calls *calls);
	/* Any event but a range, kept or not; but no time from a CPU that the thread has left. */
	bool (*event)(void *data, struct strand *strand, const struct tcs_event *event);
	/* A cycle count or a timestamp from another task's time on the CPU, while this one is
	 * paused. */
	bool (*reading)(void *data, struct strand *strand, const struct tcs_event *event);
	/* A pause ends: its next waypoint follows. */
	bool (*resume)(void *data, struct strand *strand);
	bool (*stop)(void *data);
	/* For each strand when the pass has ended, well or not. */
	void (*forget)(void *data, struct strand *strand);
	finish_function *finish;
};

/* It copies the observer. NULL as its `data` means that memory ran out, as for a consumer. */
struct consumer tcsi_spans_consumer(struct tcs_decoder *decoder,
				    const struct span_observer *observer);

/* The same in a pass of its own. */
struct tcs_error *tcsi_spans_follow(struct tcs_decoder *decoder,
				    const struct span_observer *observer);

static inline void pause_strand(struct strand *strand)
{
	strand->pauses += !strand->paused;
	strand->paused = true;
}

static inline const struct tcs_image *span_image(const struct call_span *span)
{
	return routine_image(span->routine);
}

static inline bool span_was_called(const struct call_span *span)
{
	return span->entry <= ENTRY_TAIL;
}

/* So far, as the call graph counts them. */
static inline uint64_t span_instructions(const struct strand *strand, const struct call_span *span)
{
	return strand->instructions - strand->interrupted - span->work;
}

struct positions {
	uint64_t from, to;
};

/* Of a span that is ending. One without instructions gets the two around it. */
static inline struct positions span_positions(const struct strand *strand,
					      const struct call_span *span)
{
	if (strand->end > span->from)
		return (struct positions){ span->from, strand->end };
	return (struct positions){ strand->end ? strand->end - 1 : span->from,
				   strand->position + 1 };
}

/* Of a matched call, as the observer is told of it. */
static inline struct positions matched_positions(const struct strand *strand,
						 const struct matched_calls *run, size_t index)
{
	return (struct positions){
		strand->position + point_instructions(run->calls[index].entry - run->from),
		strand->position + point_instructions(run->exits[index] - run->from)
	};
}

/* As tcsi_recording_blocked(), for the thread of a context. */
bool tcsi_context_blocked(const struct tcs_context *context, uint64_t ticks,
			  struct time_away *away);

#endif
