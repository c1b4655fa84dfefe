// SPDX-License-Identifier: BSD-3-Clause
#include "flow/run.h"

#include "code/walk.h"
#include "flow/clock.h"
#include "image/instructions/isa.h"
#include "protocol/quick.h"

#define CONTEXT_WITHOUT_IDS 0x3f

static enum run_status start_engine(struct run *run)
{
	const struct etm4_parser *parser = &run->state.parser;

	run->pc = (struct program_counter){ .needs_address = true };
	if (!run->on_opencsd) {
		block_engine_start(&run->blocks, run->emitter, run->counters, parser, &run->pc);
		return RUN_GOING;
	}
	if (!run->opencsd)
		run->error = tcsi_opencsd_new(run->emitter, &run->opencsd);
	if (run->error)
		return RUN_ERROR;
	if (config_is_etm4(&run->source->config)) {
		run->reference = (struct opencsd_engine){
			run->opencsd, run->emitter,
			parser->speculation_depth ? &run->speculation.committed_parser : parser,
			.pc = &run->pc
		};
	} else if (run->emitter->contexts->code->capture->changes.count) {
		run->error = tcsi_error(TCS_ERROR_UNSUPPORTED,
					"%s: code can change only in ETMv4 and ETE trace; decode "
					"this in parts, each with its own code",
					run->source->public.buffer);
		return RUN_ERROR;
	} else {
		tcsi_older_parser_init(&run->older, &run->source->config);
	}
	tcsi_opencsd_start(run->opencsd, run->state.offset);
	return RUN_GOING;
}

enum run_status tcsi_run_start(struct run *run)
{
	tcsi_etm4_parser_init(&run->state.parser, &run->source->config);
	tcsi_speculation_start(&run->speculation, &run->source->config, &run->state.parser);
	tcsi_emit_restart(run->emitter,
			  run->state.parser.return_stack && config_is_etm4(&run->source->config));
	run->state.offset = stream_offset(run->stream, run->stream->next);
	run->search = (struct cut_search){ 0 };
	run->cuts += !tcsi_has_cut_points(&run->source->config);
	run->certain = run->examined = 0;
	run->state.has_context = run->state.has_address = false;
	return start_engine(run);
}

enum run_status tcsi_run_resume(struct run *run)
{
	if (!tcsi_has_cut_points(&run->source->config))
		return tcsi_run_start(run);
	if (start_engine(run) != RUN_GOING)
		return RUN_ERROR;
	if (run->on_opencsd)
		tcsi_opencsd_engine_resume(&run->reference, run->state.context_info);
	else
		pc_go(&run->pc, run->state.parser.history.recent[0]);
	return RUN_GOING;
}

void tcsi_run_free(struct run *run)
{
	tcsi_opencsd_free(run->opencsd);
	tcsi_speculation_free(&run->speculation);
}

/* Damage often turns atoms into a packet of one byte that this trace unit would never send. */
static bool is_foreign_packet(const struct run *run, const struct etm4_packet *packet)
{
	if (packet->kind == ETM4_CYCLES)
		return !run->state.parser.counts_cycles;
	/* A raw dump's version is inferred from a sample, which may have had no such packet. */
	return packet->bytes[0] == ETM4_HEADER_IGNORE && !run->state.parser.has_ignore &&
	       !run->source->index->buffer->raw;
}

static bool has_whole_packet(const struct run *run, size_t size)
{
	struct etm4_parser parser = run->state.parser;
	struct etm4_packet packet;

	if (size)
		tcsi_etm4_parse(&parser, run->stream->next, size, &packet);
	return size && packet.kind != ETM4_INCOMPLETE;
}

static enum run_status next_packet(struct run *run, struct etm4_packet *packet)
{
	struct stream *stream = run->stream;
	size_t size = stream_need(stream, ETM4_LONGEST_PACKET);

	/* Only a context looks further, which is costly in a shared buffer. Any packet may commit
	 * one. */
	if (size && (run->state.parser.speculation_depth ||
		     (*stream->next < ETM4_HEADER_FIRST_ATOM && !is_plain_address(*stream->next))))
		size = stream_need(stream, STREAM_LOOKAHEAD);
	if (size < ETM4_LONGEST_PACKET && stream_may_go_on(stream) && !has_whole_packet(run, size))
		return RUN_STARVED;
	run->state.offset = stream_offset(stream, stream->next);
	if (!size)
		return RUN_ENDED;
	tcsi_etm4_parse(&run->state.parser, stream->next, size, packet);
	if (packet->kind == ETM4_BAD || is_foreign_packet(run, packet))
		return RUN_BAD_PACKET;
	if (packet->kind == ETM4_INCOMPLETE)
		return RUN_TRUNCATED;
	stream->next += packet->size;
	if (packet->kind == ETM4_OVERFLOW)
		return RUN_OVERFLOW;
	return packet->kind == ETM4_DISCARD ? RUN_DISCARD : RUN_GOING;
}

/* For a context that may have changed without a packet. Only one makes OpenCSD forget old code. */
static void follow_code(struct run *run, const struct context *before)
{
	if (run->on_opencsd && run->emitter->state.context != before)
		tcsi_opencsd_engine_pass_over(
			&run->reference,
			&(struct etm4_packet){ .context_bytes = &run->state.context_info,
					       .context_size = 1 });
}

static void take_timestamp(struct run *run, const struct etm4_packet *packet)
{
	const struct context *before = run->emitter->state.context;

	tcsi_emit_timestamp(run->emitter, run->state.offset, packet->value, packet->has_cycles,
			    packet->cycles);
	follow_code(run, before);
}

static void take_changes(struct run *run)
{
	const struct context *before = run->emitter->state.context;

	tcsi_emit_changes(run->emitter, run->state.offset, TCS_POINT_OFFSET, run->state.offset);
	follow_code(run, before);
}

static void take_context(struct run *run, const struct etm4_packet *packet)
{
	struct emitter *emitter = run->emitter;
	struct processor_state state = packet->state;
	struct moment moment = emitter->state.moment;
	uint64_t time;

	/* next_packet() has made these bytes visible. */
	if (tcsi_clock_recorded(run->source, 1, &time))
		tcsi_clock_look_ahead(run->source, &run->state.parser, run->stream->next,
				      MIN((size_t)(run->stream->end - run->stream->next),
					  STREAM_LOOKAHEAD - packet->size),
				      &emitter->state.moment);
	state.in_guest = source_is_in_guest(run->source, run->state.offset);
	state.address = packet->has_address ? packet->address : 0;
	tcsi_emit_context(emitter, run->state.offset, state);
	emitter->state.moment = moment;
	run->state.context_info = packet->context_bytes[0] & CONTEXT_WITHOUT_IDS;
	run->state.has_context = true;
}

static void take_side_packet(struct run *run, const struct etm4_packet *packet)
{
	struct emitter *emitter = run->emitter;

	switch (packet->kind) {
	case ETM4_ADDRESS:
		pc_go(&run->pc, packet->address);
		break;
	case ETM4_TRACE_ON:
		return_stack_empty(&run->pc.stack, false);
		tcsi_emit_trace_on(emitter, run->state.offset);
		tcsi_emit_expect_address(emitter, ADDRESS_MUST_COME);
		break;
	case ETM4_TIMESTAMP:
		take_timestamp(run, packet);
		break;
	case ETM4_CYCLES:
		tcsi_emit_event(emitter, TCS_EVENT_CYCLES, run->state.offset)->cycles =
			packet->cycles;
		break;
	case ETM4_EVENT:
		tcsi_emit_event(emitter, TCS_EVENT_TRIGGER, run->state.offset)->trigger =
			(uint32_t)packet->value;
		break;
	case ETM4_EXCEPTION_RETURN:
		tcsi_emit_event(emitter, TCS_EVENT_EXCEPTION_RETURN, run->state.offset);
		tcsi_emit_expect_address(emitter, ADDRESS_MAY_COME);
		break;
	case ETM4_TRANSACTION:
		tcsi_emit_event(emitter, TCS_EVENT_TRANSACTION, run->state.offset)->transaction =
			(enum tcs_transaction)packet->value;
		tcsi_emit_expect_address(emitter, ADDRESS_MAY_COME);
		break;
	default:
		break;
	}
}

static bool source_is_missing(const struct run *run, const struct etm4_packet *packet)
{
	const struct space *space = run->emitter->state.context->space;
	uint64_t address = packet->address & ~UINT64_C(1);
	struct instruction instruction;
	unsigned size;

	if (packet->kind != ETM4_SOURCE_ADDRESS)
		return false;
	size = tcsi_instruction_at(space, packet->address & 1 ? TCS_ISA_T32 : TCS_ISA_A32, address,
				   &instruction);
	return !size || tcsi_walk_extent(space, address, address + size) != address + size;
}

/* Code ran, but it is not known where: wait for the next address. */
static void pass_over(struct run *run, const struct etm4_packet *packet)
{
	if (run->state.has_context && source_is_missing(run, packet))
		tcsi_emit_missing(run->emitter, run->state.offset, packet->address & ~UINT64_C(1));
	else
		tcsi_emit_skipped(run->emitter, run->state.offset,
				  index_may_have_wrapped(run->source->index) ? TCS_GAP_BEFORE_SYNC
									     : TCS_GAP_LOST);
	run->state.has_address = packet->kind == ETM4_Q;
	if (run->on_opencsd)
		tcsi_opencsd_engine_pass_over(&run->reference, packet);
	else if (packet->has_address)
		pc_go(&run->pc, packet->address);
}

/*
 * The return stack is empty, but the call may have been made in code that is missing or uncertain.
 * Then the trace is not at fault, and decoding can go on at its next address.
 */
static bool wait_for_address(struct run *run, const struct etm4_packet *packet)
{
	const struct check *check = &run->emitter->state.check;

	if (!check->doubt || !(run->source->patching || check->overlaid))
		return false;
	tcsi_emit_skipped(run->emitter, run->state.offset,
			  check->overlaid ? TCS_GAP_CORRUPT : TCS_GAP_MISSING_CODE);
	run->state.has_address = false;
	if (run->on_opencsd)
		tcsi_opencsd_engine_pass_over(&run->reference, packet);
	return true;
}

static uint64_t known_position(const struct run *run)
{
	if (!run->state.has_context || !run->state.has_address || run->pc.needs_address)
		return NO_POSITION;
	return run->pc.address & ~UINT64_C(1);
}

static enum run_status take_packet(struct run *run, const struct etm4_packet *packet)
{
	uint64_t address = packet->address & ~UINT64_C(1);
	/* Without an exception return before it, a branch has really gone to erased flash. */
	bool tail_chain = packet->kind == ETM4_EXCEPTION &&
			  etm4_is_tail_chain(&run->state.parser, packet) &&
			  (!packet->is_branch_target ||
			   run->emitter->state.next_address != ADDRESS_FOLLOWS_FROM_CODE);
	bool followed = true;

	if (run->state.offset >= emitter_next_change(run->emitter))
		take_changes(run);
	/* A gap that the address shows belongs to the context before it. */
	if (packet->kind == ETM4_ADDRESS || packet->is_branch_target) {
		tcsi_emit_address(run->emitter, run->state.offset, address, known_position(run));
		run->state.has_address = true;
	}
	if (packet->context_bytes && packet->kind != ETM4_Q)
		take_context(run, packet);
	take_side_packet(run, packet);
	if (etm4_runs_code(packet->kind) &&
	    (!run->state.has_context || !run->state.has_address || source_is_missing(run, packet)))
		pass_over(run, packet);
	else if (run->on_opencsd)
		followed = tcsi_opencsd_engine_packet(&run->reference, packet, run->state.offset);
	else
		followed = tcsi_block_engine_packet(&run->blocks, packet, run->state.offset);
	if (!followed && !wait_for_address(run, packet))
		return RUN_ASTRAY;
	/* The address after a Q element is that of the next instruction, and so is its context. */
	if (packet->context_bytes && packet->kind == ETM4_Q)
		take_context(run, packet);
	/* Only now, since the engine may have taken one last entry from the return stack. */
	if (packet->kind == ETM4_TRACE_INFO)
		tcsi_emit_trace_info(run->emitter);
	if (packet->kind == ETM4_EXCEPTION && run->state.has_context)
		tcsi_emit_exception(run->emitter, run->state.offset, (uint32_t)packet->value,
				    !tail_chain, address);
	return RUN_GOING;
}

/* How many of the stream's next bytes, up to `size`, come before the code changes. */
static size_t bytes_before_change(const struct run *run, size_t size)
{
	uint64_t change = emitter_next_change(run->emitter);
	size_t before = change == UINT64_MAX ? size : 0;

	while (before < size) {
		size_t middle = before + (size - before) / 2;

		if (stream_offset(run->stream, run->stream->next + middle) < change)
			before = middle + 1;
		else
			size = middle;
	}
	return before;
}

/* For packets that are certain, of which the block engine's loop may take `size` bytes. */
static enum run_status step_committed(struct run *run, size_t size)
{
	enum run_status status;
	struct etm4_packet packet;

	if (!run->on_opencsd && run->state.has_context && run->state.has_address &&
	    !run->search.active) {
		enum loop_end end =
			tcsi_block_engine_run(&run->blocks, &run->state.parser, run->stream,
					      bytes_before_change(run, size), &run->state.offset);

		if (end == LOOP_ASTRAY && !wait_for_address(run, NULL))
			return RUN_ASTRAY;
		if (end != LOOP_AT_PACKET)
			return RUN_GOING;
	}
	status = next_packet(run, &packet);
	if (status == RUN_GOING)
		status = take_packet(run, &packet);
	if (status == RUN_GOING && !run->state.parser.speculation_depth)
		run->cuts += tcsi_cut_search_step(&run->search, &run->state.parser, &packet);
	return status;
}

static enum run_status take_committed(struct run *run)
{
	enum run_status status = RUN_GOING;
	uint64_t offset = run->state.offset;
	struct etm4_packet packet;

	while (status == RUN_GOING &&
	       tcsi_speculation_take(&run->speculation, &packet, &run->state.offset))
		status = take_packet(run, &packet);
	run->state.offset = offset;
	return status;
}

static enum run_status step_through_queue(struct run *run)
{
	struct etm4_packet packet;
	enum run_status status = next_packet(run, &packet);

	if (status == RUN_STARVED)
		return status;
	if (status == RUN_GOING &&
	    !tcsi_speculation_add(&run->speculation, &packet, run->state.offset))
		status = RUN_ASTRAY;
	run->emitter->out_of_memory |= run->speculation.out_of_memory;
	/* A core that faults or hangs may never commit its last instructions. */
	if ((status == RUN_ENDED || status == RUN_TRUNCATED) &&
	    tcsi_speculation_commit_rest(&run->speculation))
		tcsi_emit_doubt_rest(run->emitter);
	else if (status != RUN_GOING)
		tcsi_speculation_end(&run->speculation);
	return take_committed(run) == RUN_GOING ? status : RUN_ASTRAY;
}

/* Most speculative trace cancels nothing for long stretches, and those need no queue. */
static enum run_status step_speculative(struct run *run)
{
	struct stream *stream = run->stream;
	uint64_t taken = stream_taken(stream);
	struct certainty certain;
	enum run_status status;

	if (taken < run->certain) {
		status = step_committed(run, (size_t)(run->certain - taken));
		run->speculation.committed_parser = run->state.parser;
		return status;
	}
	/* With a return stack the engine may stop at any packet, and must do so where the queue
	 * would. */
	if (run->on_opencsd || run->state.parser.return_stack || !run->speculation.begun ||
	    taken < run->examined)
		return step_through_queue(run);
	certain = tcsi_speculation_look_ahead(&run->speculation, run->state.parser, stream->next,
					      (size_t)(stream->end - stream->next));
	run->examined = taken + certain.examined + 1;
	if (!certain.size)
		return RUN_GOING;
	run->certain = taken + certain.size;
	tcsi_speculation_commit_rest(&run->speculation);
	status = take_committed(run);
	tcsi_speculation_skip(&run->speculation, &certain);
	return status;
}

void tcsi_run_finish(struct run *run)
{
	if (!config_is_etm4(&run->source->config) && run->opencsd)
		tcsi_opencsd_finish(run->opencsd);
	run->emitter->held = 0;
}

enum run_status tcsi_run_step(struct run *run)
{
	if (!config_is_etm4(&run->source->config))
		return tcsi_older_engine_step(&run->older, run->opencsd, run->stream,
					      &run->source->config, &run->state.offset);
	if (run->state.parser.speculation_depth)
		return step_speculative(run);
	return step_committed(run, stream_need(run->stream, QUICK_LOOKAHEAD + 1));
}
