// SPDX-License-Identifier: BSD-3-Clause
#include "flow/run.h"

#include "code/walk.h"
#include "flow/clock.h"
#include "image/instructions/isa.h"

#define CONTEXT_WITHOUT_IDS 0x3f

static bool open_opencsd(struct run *run)
{
	if (!run->opencsd)
		run->error = tcsi_opencsd_new(run->source, &run->opencsd);
	return !run->error;
}

static bool blocks_can_follow(const struct run *run)
{
	return run->policy != POLICY_OPENCSD_ONLY && config_is_etm4(&run->source->config) &&
	       !run->state.parser.speculation_depth && !run->state.parser.m_profile;
}

enum run_status tcsi_run_start(struct run *run)
{
	bool etm4 = config_is_etm4(&run->source->config);

	tcsi_etm4_parser_init(&run->state.parser, &run->source->config);
	run->committed = run->state.parser;
	tcsi_speculation_start(&run->speculation, &run->source->config);
	tcsi_emit_restart(run->emitter, run->state.parser.return_stack && etm4);
	run->state.offset = stream_offset(run->stream, run->stream->next);
	run->state.resume = (struct resume_point){ run->state.offset, run->emitter->state.context,
						   run->emitter->state.moment };
	run->search = (struct cut_search){ 0 };
	run->cuts += !tcsi_has_cut_points(&run->source->config);
	run->state.has_context = run->state.has_address = false;
	run->state.on_opencsd =
		!blocks_can_follow(run) || run->policy == POLICY_ALTERNATE_FROM_OPENCSD;
	if (!run->state.on_opencsd) {
		tcsi_block_engine_start(&run->blocks, run->emitter, run->counters,
					&run->state.parser);
	} else if (!open_opencsd(run)) {
		return RUN_ERROR;
	} else if (!etm4) {
		tcsi_opencsd_attach(run->opencsd, run->emitter);
		tcsi_opencsd_start(run->opencsd, run->state.offset);
	} else {
		tcsi_opencsd_engine_start(&run->reference, run->opencsd, run->emitter,
					  run->state.parser.speculation_depth ? &run->committed
									      : &run->state.parser);
	}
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
	size_t size = stream_need(stream, STREAM_LOOKAHEAD);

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

static void take_timestamp(struct run *run, const struct etm4_packet *packet)
{
	const struct context *before = run->emitter->state.context;
	uint8_t info = run->state.context_info;

	tcsi_emit_timestamp(run->emitter, run->state.offset, packet->value, packet->has_cycles,
			    packet->cycles);
	/* Only a context packet makes OpenCSD forget the code that it has read. */
	if (run->state.on_opencsd && run->emitter->state.context != before)
		tcsi_opencsd_engine_pass_over(
			&run->reference,
			&(struct etm4_packet){ .context_bytes = &info, .context_size = 1 });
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

static void report_side_packet(struct run *run, const struct etm4_packet *packet)
{
	struct emitter *emitter = run->emitter;

	switch (packet->kind) {
	case ETM4_TRACE_INFO:
		tcsi_emit_return_stack_emptied(emitter);
		/* A unit that is enabled again gives its new address before Trace On. */
		tcsi_emit_expect_address(emitter, ADDRESS_MAY_COME);
		break;
	case ETM4_TRACE_ON:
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
	if (run->state.on_opencsd)
		tcsi_opencsd_engine_pass_over(&run->reference, packet);
}

/*
 * The return stack is empty, but the call may have been made in code that is missing or uncertain.
 * Then the trace is not at fault, and decoding can go on at its next address.
 */
static bool wait_for_address(struct run *run, const struct etm4_packet *packet)
{
	if (!run->emitter->state.check.doubt || !run->source->patching)
		return false;
	tcsi_emit_skipped(run->emitter, run->state.offset, TCS_GAP_MISSING_CODE);
	run->state.has_address = false;
	if (run->state.on_opencsd)
		tcsi_opencsd_engine_pass_over(&run->reference, packet);
	return true;
}

/* A core that speculates may give a branch's target, and then correct it. */
static uint64_t known_position(const struct run *run)
{
	if (!run->state.has_context || !run->state.has_address ||
	    run->state.parser.speculation_depth)
		return NO_POSITION;
	if (!run->state.on_opencsd)
		return block_engine_known_position(&run->blocks);
	return run->reference.needs_address ? NO_POSITION : run->reference.position;
}

static enum run_status take_packet(struct run *run, const struct etm4_packet *packet)
{
	uint64_t address = packet->address & ~UINT64_C(1);
	bool followed = true;

	/* A gap that the address shows belongs to the context before it. */
	if (packet->kind == ETM4_ADDRESS || packet->is_branch_target) {
		tcsi_emit_address(run->emitter, run->state.offset, address, known_position(run));
		run->state.has_address = true;
	}
	if (packet->context_bytes)
		take_context(run, packet);
	report_side_packet(run, packet);
	if (etm4_runs_code(packet->kind) &&
	    (!run->state.has_context || !run->state.has_address || source_is_missing(run, packet)))
		pass_over(run, packet);
	else if (run->state.on_opencsd)
		followed = tcsi_opencsd_engine_packet(&run->reference, packet, run->state.offset);
	else
		followed = tcsi_block_engine_packet(&run->blocks, packet, run->state.offset);
	if (!followed && !wait_for_address(run, packet))
		return RUN_ASTRAY;
	if (packet->kind == ETM4_EXCEPTION && run->state.has_context)
		tcsi_emit_exception(run->emitter, run->state.offset, (uint32_t)packet->value,
				    !etm4_is_tail_chain(&run->state.parser, packet), address);
	return RUN_GOING;
}

/* Has OpenCSD go over the trace from the last cut point's sync up to `end`, without a word. */
static enum run_status hand_to_opencsd(struct run *run, uint64_t end)
{
	struct diagnostics diagnostics = DIAGNOSTICS_EMPTY;
	struct emitter emitter = {
		.mode = EMIT_SILENT,
		.source = run->source,
		.contexts = run->emitter->contexts,
		.diagnostics = &diagnostics,
		.state = { .context = run->state.resume.context,
			   .moment = run->state.resume.moment },
	};
	struct run replay = { .source = run->source,
			      .emitter = &emitter,
			      .state.on_opencsd = true };
	enum run_status status = RUN_GOING;
	struct etm4_packet packet;

	if (!open_opencsd(run))
		return RUN_ERROR;
	replay.stream = tcsi_stream_new(run->source->index, run->source->stream_id);
	if (!replay.stream) {
		run->error = tcsi_error_memory();
		return RUN_ERROR;
	}
	tcsi_stream_seek(replay.stream, run->stream->fragment, run->state.resume.offset);
	/* A stream may have dropped the start of a sync whose rest came much later. */
	if (stream_offset(replay.stream, replay.stream->next) != run->state.resume.offset)
		status = RUN_ASTRAY;
	tcsi_etm4_parser_init(&replay.state.parser, &run->source->config);
	tcsi_opencsd_engine_start(&replay.reference, run->opencsd, &emitter, &replay.state.parser);
	while (status == RUN_GOING && stream_need(replay.stream, 1) &&
	       stream_offset(replay.stream, replay.stream->next) < end) {
		status = next_packet(&replay, &packet);
		if (status == RUN_GOING)
			status = take_packet(&replay, &packet);
	}
	run->reference = replay.reference;
	run->reference.emitter = run->emitter;
	run->reference.parser = &run->state.parser;
	tcsi_opencsd_attach(run->opencsd, run->emitter);
	run->state.on_opencsd = true;
	run->emitter->diagnostics->hand_overs++;
	run->emitter->out_of_memory |= emitter.out_of_memory;
	run->error = emitter.error ? emitter.error : stream_take_error(replay.stream);
	tcsi_stream_free(replay.stream);
	diagnostics_clear(&diagnostics);
	if (run->error)
		return RUN_ERROR;
	return status == RUN_GOING ? RUN_GOING : RUN_ASTRAY;
}

enum run_status tcsi_run_leave_blocks(struct run *run)
{
	run->search = (struct cut_search){ 0 };
	return run->state.on_opencsd
		       ? RUN_GOING
		       : hand_to_opencsd(run, stream_offset(run->stream, run->stream->next));
}

static bool needs_opencsd(const struct etm4_packet *packet)
{
	return packet->kind == ETM4_Q || (packet->address & 1) ||
	       (packet->context_bytes && !packet->state.aarch64);
}

static void hand_to_blocks(struct run *run)
{
	tcsi_block_engine_start(&run->blocks, run->emitter, run->counters, &run->state.parser);
	tcsi_block_engine_go(&run->blocks, run->state.parser.history.recent[0]);
	run->state.on_opencsd = false;
}

enum run_status tcsi_run_resume(struct run *run)
{
	if (!tcsi_has_cut_points(&run->source->config))
		return tcsi_run_start(run);
	if (run->state.on_opencsd)
		return hand_to_opencsd(run, run->state.offset + 1);
	hand_to_blocks(run);
	return RUN_GOING;
}

static enum run_status reach_cut_point(struct run *run)
{
	uint64_t address = run->state.parser.history.recent[0];

	run->cuts++;
	run->state.resume = run->candidate;
	if (!run->state.on_opencsd)
		return run->policy == POLICY_BLOCKS_FIRST
			       ? RUN_GOING
			       : hand_to_opencsd(run, run->state.offset + 1);
	if (blocks_can_follow(run) && run->state.parser.aarch64 && !(address & 1)) {
		hand_to_blocks(run);
		run->emitter->diagnostics->hand_overs++;
	}
	return RUN_GOING;
}

static enum run_status step_committed(struct run *run)
{
	enum run_status status;
	struct etm4_packet packet;

	if (!run->state.on_opencsd && run->state.has_context && run->state.has_address &&
	    !run->search.active) {
		enum loop_end end = tcsi_block_engine_run(&run->blocks, &run->state.parser.history,
							  run->stream, &run->state.offset);

		if (end != LOOP_AT_PACKET)
			return end == LOOP_ASTRAY && !wait_for_address(run, NULL) ? RUN_ASTRAY
										  : RUN_GOING;
	}
	status = next_packet(run, &packet);
	if (status == RUN_GOING && !run->state.on_opencsd && needs_opencsd(&packet))
		status = hand_to_opencsd(run, run->state.offset);
	if (status != RUN_GOING)
		return status;
	if (packet.kind == ETM4_TRACE_INFO)
		run->candidate =
			(struct resume_point){ run->state.offset, run->emitter->state.context,
					       run->emitter->state.moment };
	status = take_packet(run, &packet);
	if (status == RUN_GOING && tcsi_cut_search_step(&run->search, &run->state.parser, &packet))
		status = reach_cut_point(run);
	return status;
}

static enum run_status take_committed(struct run *run)
{
	enum run_status status = RUN_GOING;
	uint64_t offset = run->state.offset;
	const struct element *element;
	struct etm4_packet packet;

	while (status == RUN_GOING && (element = tcsi_speculation_take(&run->speculation))) {
		tcsi_etm4_parse(&run->committed, element->bytes, element->size, &packet);
		run->state.offset = element->offset;
		status = take_packet(run, &packet);
	}
	run->state.offset = offset;
	return status;
}

static enum run_status step_speculative(struct run *run)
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

static enum run_status step_older_protocol(struct run *run)
{
	struct stream *stream = run->stream;
	size_t size = stream_need(stream, 1);

	if (!size && stream_may_go_on(stream))
		return RUN_STARVED;
	run->state.offset = stream_offset(stream, stream->next);
	if (!size)
		return RUN_ENDED;
	return tcsi_opencsd_feed(run->opencsd, stream->next++, 1, run->state.offset) ? RUN_GOING
										     : RUN_ASTRAY;
}

void tcsi_run_finish(struct run *run)
{
	if (!config_is_etm4(&run->source->config) && run->opencsd)
		tcsi_opencsd_finish(run->opencsd);
	tcsi_emit_stop(run->emitter);
}

enum run_status tcsi_run_step(struct run *run)
{
	if (!config_is_etm4(&run->source->config))
		return step_older_protocol(run);
	return run->state.parser.speculation_depth ? step_speculative(run) : step_committed(run);
}
