// SPDX-License-Identifier: BSD-3-Clause
#include "encoder.h"

#include "packet.h"

#include <stdlib.h>
#include <string.h>

#define RETURN_STACK_DEPTH 15
#define MAX_CYCLES 4095 /* a 12-bit counter */
#define TIMESTAMP_PERIOD 2000 /* cycles */
#define OVERFLOW_LENGTH 200 /* steps */
#define BURST_BYTES 12
#define SYNC_PATIENCE 32 /* bytes for which a sync waits for the chance of its shape */

enum sync_shape {
	SYNC_AT_BLOCK, /* Trace Info, then address with context */
	SYNC_BEFORE_ATOM, /* an atom comes between those */
	SYNC_BEFORE_TARGET, /* the address is also the target of an indirect branch */
	SYNC_SHAPES,
};

/* What a decoder still needs in order to know where the last atom or exception led. */
enum target {
	TARGET_KNOWN,
	TARGET_ADDRESS,
	TARGET_ADDRESS_OR_STACK,
	TARGET_SYNC_ADDRESS,
};

struct encoder {
	const struct options *options;
	const struct unit *unit;
	struct packet_writer writer;
	struct stream stream;
	uint64_t random;

	bool tracing;
	bool at_block_start;
	size_t traced; /* instructions that an atom or exception has accounted for */
	uint64_t time; /* of that atom or exception */
	enum target target;
	bool target_was_popped;
	bool exception_return_due;
	bool context_known;
	struct trace_context context;
	struct place stack[RETURN_STACK_DEPTH]; /* the newest is first */
	size_t stack_depth;

	bool synchronised;
	size_t sync_due_at;
	size_t sync_offset;
	enum sync_shape sync_shape;
	bool timestamp_due;
	uint64_t last_timestamp;
	uint32_t last_cycles;
	uint64_t last_cycle_count; /* its time; 0 makes the next count unknown */
	size_t overflow_due_at;
	uint64_t steps_to_lose;
};

/* Call it after writing the packet. */
static void note(struct encoder *encoder, enum event_kind kind, uint64_t value, uint64_t detail)
{
	size_t offset = encoder->writer.bytes.count - 1;

	APPEND(&encoder->stream.events,
	       (struct event){ kind, offset, encoder->traced, value, detail });
}

static struct trace_address address_of(const struct step *step)
{
	return (struct trace_address){ step->place.address, step->place.isa == ISA_T32 };
}

/* A booted kernel has its real level. One that is only supposed is at EL1, unless it has VMIDs. */
static uint8_t level_of(const struct step *step, const struct options *options)
{
	return options->vmids && !options->linux_run && step->place.level ? 2 : step->place.level;
}

/* With the context, if the decoder does not have it. */
static void send_address(struct encoder *encoder, const struct step *step)
{
	struct trace_context *sent = &encoder->context;
	struct trace_context context = {
		.level = level_of(step, encoder->options),
		.aarch64 = step->place.isa == ISA_A64,
		.non_secure = !encoder->unit->m_profile,
		.id_is_vmid = encoder->options->vmids,
		.id = encoder->options->context_ids ? step->thread_id : 0,
	};

	context.has_id = encoder->options->context_ids &&
			 (!encoder->context_known || context.id != sent->id);
	if (encoder->context_known && !context.has_id && context.level == sent->level &&
	    context.aarch64 == sent->aarch64) {
		packet_address(&encoder->writer, address_of(step), ADDRESS_SHORTEST);
		return;
	}
	packet_address_context(&encoder->writer, address_of(step),
			       encoder->unit->m_profile ? ADDRESS_32 : ADDRESS_64, &context);
	note(encoder, EVENT_CONTEXT, context.level, context.id);
	*sent = context;
	encoder->context_known = true;
}

static bool sync_is_due(const struct encoder *encoder)
{
	return encoder->options->sync_period && encoder->writer.bytes.count >= encoder->sync_due_at;
}

static void begin_sync(struct encoder *encoder)
{
	packet_flush_atoms(&encoder->writer);
	encoder->sync_offset = encoder->writer.bytes.count;
	packet_async(&encoder->writer);
	packet_trace_info(&encoder->writer, (uint32_t)encoder->options->cycle_threshold);
	encoder->sync_due_at = encoder->writer.bytes.count + (size_t)encoder->options->sync_period;
	encoder->sync_shape = (enum sync_shape)random_below(&encoder->random, SYNC_SHAPES);
	encoder->synchronised = true;
	encoder->context_known = false;
	encoder->target = TARGET_SYNC_ADDRESS;
}

static void end_sync(struct encoder *encoder)
{
	APPEND(&encoder->stream.syncs,
	       (struct sync_point){ encoder->sync_offset, encoder->traced });
	encoder->stack_depth = 0;
	encoder->timestamp_due = true;
}

static void start_tracing(struct encoder *encoder, const struct step *step)
{
	if (!encoder->synchronised || sync_is_due(encoder)) {
		begin_sync(encoder);
		packet_address(&encoder->writer, address_of(step),
			       encoder->unit->m_profile ? ADDRESS_32 : ADDRESS_64);
		end_sync(encoder);
	}
	packet_trace_on(&encoder->writer);
	note(encoder, EVENT_TRACE_ON, 0, 0);
	encoder->context_known = false;
	send_address(encoder, step);
	encoder->tracing = true;
	encoder->at_block_start = false;
	encoder->target = TARGET_KNOWN;
	encoder->target_was_popped = false;
	encoder->stack_depth = 0;
	encoder->timestamp_due = true;
}

static uint32_t cycles_since_count(const struct encoder *encoder)
{
	uint64_t cycles = encoder->time - encoder->last_cycle_count;

	return encoder->options->cycle_threshold && cycles <= MAX_CYCLES ? (uint32_t)cycles
									 : CYCLES_UNKNOWN;
}

static void send_timestamp(struct encoder *encoder)
{
	uint64_t period = encoder->options->timestamp_period ? encoder->options->timestamp_period
							     : TIMESTAMP_PERIOD;
	uint32_t cycles = cycles_since_count(encoder);

	if (!encoder->options->timestamps ||
	    (!encoder->timestamp_due && encoder->time - encoder->last_timestamp < period))
		return;
	/* A real Cortex-M7 repeats the count of the same element. */
	if (encoder->options->speculation && !cycles)
		cycles = encoder->last_cycles;
	packet_timestamp(&encoder->writer, encoder->time, cycles);
	note(encoder, EVENT_TIMESTAMP, encoder->time, 0);
	encoder->last_timestamp = encoder->time;
	encoder->timestamp_due = false;
}

/* ETE has no packet for it: a decoder sees the ERET. */
static void send_exception_return(struct encoder *encoder)
{
	if (encoder->exception_return_due && !encoder->unit->ete) {
		packet_exception_return(&encoder->writer);
		note(encoder, EVENT_EXCEPTION_RETURN, 0, 0);
	}
	encoder->exception_return_due = false;
}

static void push_return(struct encoder *encoder, const struct step *call)
{
	memmove(&encoder->stack[1], &encoder->stack[0],
		(RETURN_STACK_DEPTH - 1) * sizeof(encoder->stack[0]));
	encoder->stack[0] = call->place;
	encoder->stack[0].address = address_after_lead(call->place, call->lead) + call->size;
	if (encoder->stack_depth < RETURN_STACK_DEPTH)
		encoder->stack_depth++;
}

static bool pop_return(struct encoder *encoder, const struct step *step)
{
	if (!encoder->stack_depth || step->kind == STEP_UNTRACED ||
	    encoder->stack[0].address != step->place.address ||
	    encoder->stack[0].isa != step->place.isa)
		return false;
	memmove(&encoder->stack[0], &encoder->stack[1],
		--encoder->stack_depth * sizeof(encoder->stack[0]));
	return true;
}

static bool sync_fits_block_start(const struct encoder *encoder, const struct step *step)
{
	if (step->kind != STEP_INSTRUCTION || encoder->exception_return_due ||
	    encoder->target == TARGET_SYNC_ADDRESS)
		return false;
	if (encoder->sync_shape == SYNC_BEFORE_TARGET && encoder->target != TARGET_KNOWN)
		return true;
	return encoder->sync_shape == SYNC_AT_BLOCK ||
	       encoder->writer.bytes.count >= encoder->sync_due_at + SYNC_PATIENCE;
}

/* Tells the decoder that the last atom or exception led to `step`. */
static void start_block(struct encoder *encoder, const struct step *step)
{
	if (sync_is_due(encoder) && sync_fits_block_start(encoder, step))
		begin_sync(encoder);
	encoder->target_was_popped =
		encoder->target == TARGET_ADDRESS_OR_STACK && pop_return(encoder, step);
	/* A kernel changes the context ID with no exception or Trace On to carry the new one. */
	if ((encoder->target != TARGET_KNOWN && !encoder->target_was_popped) ||
	    (encoder->options->context_ids && step->thread_id != encoder->context.id))
		send_address(encoder, step);
	if (encoder->target == TARGET_SYNC_ADDRESS)
		end_sync(encoder);
	encoder->target = TARGET_KNOWN;
	encoder->at_block_start = false;
	send_exception_return(encoder);
	send_timestamp(encoder);
}

static void count_cycles(struct encoder *encoder)
{
	uint32_t cycles = cycles_since_count(encoder);

	if (!encoder->options->cycle_threshold || cycles < encoder->options->cycle_threshold)
		return;
	packet_cycle_count(&encoder->writer, cycles);
	note(encoder, EVENT_CYCLES, cycles, 0);
	encoder->last_cycle_count = encoder->time;
	encoder->last_cycles = cycles;
}

static void end_block(struct encoder *encoder, const struct step *step)
{
	struct stream *stream = &encoder->stream;
	size_t sent = stream->bursts.count ? LAST(&stream->bursts)->end : 0;

	encoder->traced = stream->addresses.count;
	encoder->time = step->time;
	encoder->at_block_start = true;
	if (encoder->writer.bytes.count - sent >= BURST_BYTES)
		APPEND(&stream->bursts, (struct burst){ encoder->writer.bytes.count, step->time });
}

static void plan_overflow(struct encoder *encoder)
{
	uint64_t period = encoder->options->overflow_period;

	encoder->overflow_due_at =
		period ? encoder->traced + (size_t)random_around(&encoder->random, period)
		       : SIZE_MAX;
}

static void overflow(struct encoder *encoder)
{
	packet_overflow(&encoder->writer);
	note(encoder, EVENT_OVERFLOW, 0, 0);
	encoder->tracing = false;
	encoder->synchronised = false;
	encoder->exception_return_due = false;
	encoder->last_cycle_count = 0;
	encoder->steps_to_lose = random_around(&encoder->random, OVERFLOW_LENGTH);
	plan_overflow(encoder);
}

static enum target target_of(const struct options *options, const struct step *step)
{
	if (!step->taken)
		return TARGET_KNOWN;
	if (options->branch_broadcast)
		return TARGET_ADDRESS;
	if (step->instruction == INSN_DIRECT)
		return TARGET_KNOWN;
	return options->return_stack && !step->link && !step->exception_return
		       ? TARGET_ADDRESS_OR_STACK
		       : TARGET_ADDRESS;
}

static void trace_atom(struct encoder *encoder, const struct step *step)
{
	bool branch = step->instruction == INSN_DIRECT || step->instruction == INSN_INDIRECT;

	encoder->target = target_of(encoder->options, step);
	/* OpenCSD would empty its return stack before it has taken the last return's target. */
	if (sync_is_due(encoder) && encoder->sync_shape == SYNC_BEFORE_ATOM &&
	    (!encoder->target_was_popped || encoder->options->sync_after_return) &&
	    !step->exception_return)
		begin_sync(encoder);
	packet_atom(&encoder->writer, step->taken || !branch);
	if (step->taken && step->link)
		push_return(encoder, step);
	end_block(encoder, step);
	count_cycles(encoder);
	if (step->exception_return) {
		encoder->exception_return_due = true;
		encoder->timestamp_due = true;
		/* A Cortex-M learns the target only as it unstacks; others trace it first. */
		if (encoder->unit->m_profile)
			send_exception_return(encoder);
	}
	if (encoder->traced >= encoder->overflow_due_at && encoder->target != TARGET_SYNC_ADDRESS)
		overflow(encoder);
}

static void trace_exception(struct encoder *encoder, const struct step *step)
{
	/* With a return stack, OpenCSD pops it for any target that has no packet of its own. */
	bool at_target = encoder->at_block_start && encoder->target == TARGET_ADDRESS &&
			 !encoder->options->return_stack;

	if (at_target)
		send_exception_return(encoder);
	else if (encoder->at_block_start)
		start_block(encoder, step);
	packet_exception(&encoder->writer, step->exception, at_target);
	end_block(encoder, step);
	send_address(encoder, step);
	note(encoder, EVENT_EXCEPTION, step->exception, step->place.address);
	count_cycles(encoder);
	encoder->target = TARGET_ADDRESS;
	encoder->timestamp_due = true;
}

static bool takes_atom(const struct unit *unit, enum instruction_kind kind)
{
	return kind == INSN_DIRECT || kind == INSN_INDIRECT || kind == INSN_ISB ||
	       (kind == INSN_WAIT && unit->waits_take_atoms);
}

/* As the first instruction after a signal's handler does, if that has not mended the cause. */
static bool faults_again(const struct encoder *encoder, const struct step *step)
{
	return !encoder->options->bare_metal && !encoder->options->linux_run &&
	       step->kind == STEP_EXCEPTION && step->exception == EXCEPTION_DATA_FAULT;
}

void encoder_step(struct encoder *encoder, const struct step *step)
{
	if (encoder->steps_to_lose) {
		encoder->steps_to_lose--;
		return;
	}
	/* perf turns the trace unit off and on at each switch. */
	if (step->switched_in && encoder->options->perf)
		encoder->synchronised = false;
	if (!encoder->tracing) {
		if (step->kind != STEP_INSTRUCTION && !faults_again(encoder, step))
			return;
		start_tracing(encoder, step);
	}
	if (step->kind == STEP_EXCEPTION) {
		trace_exception(encoder, step);
		return;
	}
	if (encoder->at_block_start)
		start_block(encoder, step);
	if (step->kind == STEP_UNTRACED) {
		encoder->tracing = false;
		encoder->stream.addresses.count = encoder->traced;
		/* The unit drains before the thread can run on another CPU. */
		if (encoder->options->perf)
			APPEND(&encoder->stream.bursts,
			       (struct burst){ encoder->writer.bytes.count, step->time });
		return;
	}
	APPEND(&encoder->stream.addresses, step->place.address);
	if (takes_atom(encoder->unit, step->instruction))
		trace_atom(encoder, step);
}

struct encoder *encoder_start(uint8_t id, const struct unit *unit, const struct options *options)
{
	struct encoder *encoder = malloc(sizeof(*encoder));

	if (!encoder)
		fail("out of memory");
	*encoder = (struct encoder){
		.options = options,
		.unit = unit,
		.writer.speculates = unit->idr8,
		.stream.id = id,
		.random = options->seed << 8 | id,
	};
	plan_overflow(encoder);
	return encoder;
}

void encoder_synchronise(struct encoder *encoder)
{
	begin_sync(encoder);
}

const byte_list *encoder_bytes(const struct encoder *encoder)
{
	return &encoder->writer.bytes;
}

struct stream encoder_finish(struct encoder *encoder)
{
	struct stream stream;

	if (encoder->tracing)
		send_timestamp(encoder);
	packet_commit(&encoder->writer);
	packet_flush_atoms(&encoder->writer);
	stream = encoder->stream;
	stream.bytes = encoder->writer.bytes;
	stream.addresses.count = encoder->traced;
	APPEND(&stream.bursts, (struct burst){ stream.bytes.count, encoder->time });
	free(encoder);
	return stream;
}

struct stream encode(const step_list *steps, uint8_t id, const struct unit *unit,
		     const struct options *options)
{
	struct encoder *encoder = encoder_start(id, unit, options);

	for (size_t i = 0; i < steps->count; i++)
		encoder_step(encoder, &steps->items[i]);
	return encoder_finish(encoder);
}
