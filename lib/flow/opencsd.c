// SPDX-License-Identifier: BSD-3-Clause
#include "flow/opencsd.h"

#include <stdlib.h>

#include "code/walk.h"
#include "flow/opencsd_code.h"
#include "flow/opencsd_tree.h"
#include "image/instructions/isa.h"

struct opencsd {
	struct tree tree;
	struct emitter *emitter;
	bool old;
	bool starting; /* its first element says that it is not synchronised yet */
	bool failed;
	struct walk *walk; /* where ranges go while a packet is walked */
	uint64_t limit;

	unsigned ranges; /* for PTM: since they were last expected */

	/* These are for ETMv3. */
	unsigned cancelled; /* counts down to the element that is left out */
	enum {
		PLACE_UNKNOWN,
		PLACE_AT_START,
		PLACE_AFTER
	} place; /* of the next instruction */
	struct tcs_range last;
};

/* OpenCSD hands back as const the pointer that it was given. */
static struct opencsd *self(const void *data)
{
	union {
		const void *given;
		struct opencsd *opencsd;
	} pointer = { data };

	return pointer.opencsd;
}

static uint32_t read_code(const void *data, const ocsd_vaddr_t address,
			  const ocsd_mem_space_acc_t space, const uint32_t size, uint8_t *bytes)
{
	const struct opencsd *opencsd = data;

	(void)space;
	if (address >= opencsd->limit)
		return 0;
	return (uint32_t)tcsi_opencsd_code(opencsd->emitter->state.context,
					   opencsd->emitter->source->config.profile, opencsd->old,
					   address, bytes, size);
}

static enum tcs_branch branch_of(const ocsd_generic_trace_elem *element)
{
	bool link = element->last_i_subtype == OCSD_S_INSTR_BR_LINK;

	if (element->last_i_type == OCSD_INSTR_OTHER)
		return TCS_BRANCH_NONE;
	if (element->last_i_type == OCSD_INSTR_BR)
		return link ? TCS_BRANCH_CALL : TCS_BRANCH_JUMP;
	if (element->last_i_type != OCSD_INSTR_BR_INDIRECT)
		return TCS_BRANCH_BARRIER;
	if (element->last_i_subtype == OCSD_S_INSTR_V8_ERET)
		return TCS_BRANCH_EXCEPTION_RETURN;
	if (element->last_i_subtype == OCSD_S_INSTR_V8_RET ||
	    element->last_i_subtype == OCSD_S_INSTR_V7_IMPLIED_RET)
		return TCS_BRANCH_RETURN;
	return link ? TCS_BRANCH_INDIRECT_CALL : TCS_BRANCH_INDIRECT_JUMP;
}

/* No release gets this right for all of IT blocks, loop branches and compare-and-branch. */
static bool is_conditional(const struct space *space, const struct tcs_range *range, bool claimed)
{
	uint64_t address = range->end - range->last_size;
	struct instruction last;

	if (range->isa == TCS_ISA_A32 || (range->isa == TCS_ISA_A64 && claimed))
		return claimed;
	tcsi_instruction_at(space, range->isa, address, &last);
	return last.conditional ||
	       (range->isa == TCS_ISA_T32 && tcsi_t32_condition(space, range->start, address) >= 0);
}

static struct tcs_range range_of(const struct opencsd *opencsd,
				 const ocsd_generic_trace_elem *element)
{
	struct instruction last = { .branch = branch_of(element) };
	struct tcs_range range = {
		.start = element->st_addr,
		.end = element->en_addr,
		.count = element->num_instr_range,
		.isa = element->isa == ocsd_isa_aarch64 ? TCS_ISA_A64
		       : element->isa == ocsd_isa_arm   ? TCS_ISA_A32
							: TCS_ISA_T32,
		.branch = (uint8_t)last.branch,
		.last_size = element->last_instr_sz,
	};

	if (branch_can_leave(last.branch))
		last.conditional = is_conditional(opencsd->emitter->state.context->space, &range,
						  element->last_instr_cond);
	range.flags = range_flags(&last, element->last_instr_exec);
	return range;
}

static void collect(struct opencsd *opencsd, const ocsd_generic_trace_elem *element)
{
	struct walk *walk = opencsd->walk;

	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE &&
	    walk->range_count < COUNT_OF(walk->ranges)) {
		walk->ranges[walk->range_count++] = range_of(opencsd, element);
	} else if (element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
		walk->missing = true;
		walk->address = element->st_addr;
	} else if (element->elem_type == OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH) {
		walk->no_path = true;
		walk->address = element->st_addr;
		walk->instructions = element->num_instr_range;
	}
}

static struct processor_state state_of(const ocsd_pe_context *context)
{
	static const enum tcs_security security[] = {
		[ocsd_sec_secure] = TCS_SECURITY_SECURE,
		[ocsd_sec_nonsecure] = TCS_SECURITY_NON_SECURE,
		[ocsd_sec_root] = TCS_SECURITY_ROOT,
		[ocsd_sec_realm] = TCS_SECURITY_REALM,
	};

	return (struct processor_state){
		.context_id = context->ctxt_id_valid ? (int64_t)context->context_id : -1,
		.vmid = context->vmid_valid ? (int64_t)context->vmid : -1,
		.exception_level = context->el_valid ? context->exception_level : -1,
		.security = security[context->security_level & 3],
	};
}

static bool is_cancelled(struct opencsd *opencsd)
{
	return opencsd->cancelled && !--opencsd->cancelled;
}

/* OpenCSD makes empty ranges of some packets, and damage can leave one half filled in. */
static void report_range(struct opencsd *opencsd, uint64_t offset,
			 const ocsd_generic_trace_elem *element)
{
	struct tcs_range range = range_of(opencsd, element);

	if (opencsd->emitter->source->config.protocol == TCS_PROTOCOL_ETMV3 && range.count == 1 &&
	    !branch_can_leave(range.branch))
		range.flags |= TCS_RANGE_OUTCOME_TRACED |
			       (element->last_instr_exec ? 0 : TCS_RANGE_CONDITION_FAILED);
	opencsd->ranges++;
	opencsd->last = range;
	opencsd->place = is_cancelled(opencsd) ? PLACE_AT_START : PLACE_AFTER;
	if (opencsd->place == PLACE_AT_START)
		return;
	if (range.count && range.start < range.end)
		tcsi_emit_range(opencsd->emitter, offset, range, RANGE_BY_ATOM);
	else if (range.count)
		tcsi_emit_skipped(opencsd->emitter, offset, TCS_GAP_CORRUPT);
}

static void report_exception(struct opencsd *opencsd, uint64_t offset,
			     const ocsd_generic_trace_elem *element)
{
	struct emitter *emitter = opencsd->emitter;
	uint64_t address = element->excep_ret_addr ? element->en_addr : 0;

	if (emitter->source->config.protocol == TCS_PROTOCOL_ETMV3 && opencsd->place)
		address = opencsd->place == PLACE_AT_START
				  ? opencsd->last.start
				  : tcsi_range_leads_to(emitter->state.context->space,
							&opencsd->last);
	tcsi_emit_exception(emitter, offset, element->exception_number,
			    element->excep_ret_addr || address, address);
}

static void report_skipped(struct emitter *emitter, uint64_t offset)
{
	tcsi_emit_skipped(emitter, offset,
			  emitter->state.phase == FLOW_STARTING ? TCS_GAP_BEFORE_SYNC
								: TCS_GAP_CORRUPT);
}

/* For ETMv3 and PTM, where only OpenCSD knows what has happened so far. */
static void report(struct opencsd *opencsd, uint64_t offset, const ocsd_generic_trace_elem *element)
{
	struct emitter *emitter = opencsd->emitter;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		report_range(opencsd, offset, element);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		opencsd->place = PLACE_UNKNOWN;
		tcsi_emit_missing(emitter, offset, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
		opencsd->place = PLACE_UNKNOWN;
		report_skipped(emitter, offset);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW)
			tcsi_emit_gap(emitter, offset, TCS_GAP_LOST, 0);
		tcsi_emit_trace_on(emitter, offset);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		tcsi_emit_context(emitter, offset, state_of(&element->context));
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		if (!element->excep_data_marker)
			report_exception(opencsd, offset, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		if (!is_cancelled(opencsd))
			tcsi_emit_event(emitter, TCS_EVENT_EXCEPTION_RETURN, offset);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		tcsi_emit_timestamp(emitter, offset, element->timestamp, element->has_cc,
				    element->cycle_count);
		return;
	case OCSD_GEN_TRC_ELEM_EVENT:
		tcsi_emit_event(emitter, TCS_EVENT_TRIGGER, offset)->trigger =
			element->trace_event.ev_number;
		break;
	default:
		break;
	}
	/* Counts are attached to other elements, zero ones too. */
	if (element->has_cc && element->cycle_count)
		tcsi_emit_event(emitter, TCS_EVENT_CYCLES, offset)->cycles = element->cycle_count;
}

static ocsd_datapath_resp_t take_element(const void *data, const ocsd_trc_index_t index,
					 const uint8_t id, const ocsd_generic_trace_elem *element)
{
	struct opencsd *opencsd = self(data);

	(void)id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_NO_SYNC)
		opencsd->failed |= !opencsd->starting;
	else if (opencsd->walk)
		collect(opencsd, element);
	else if (!opencsd->failed)
		report(opencsd, tree_offset(&opencsd->tree, index), element);
	return OCSD_RESP_CONT;
}

struct tcs_error *tcsi_opencsd_new(struct emitter *emitter, struct opencsd **result)
{
	struct opencsd *opencsd = malloc(sizeof(*opencsd));
	struct tcs_error *error;

	if (!opencsd)
		return tcsi_error_memory();
	*opencsd = (struct opencsd){ .emitter = emitter,
				     .old = tcsi_opencsd_is_old(),
				     .limit = UINT64_MAX };
	error = tcsi_tree_open(&opencsd->tree, emitter->source,
			       &(struct tree_callbacks){ take_element, read_code, NULL, opencsd });
	if (error)
		free(opencsd);
	else
		*result = opencsd;
	return error;
}

void tcsi_opencsd_free(struct opencsd *opencsd)
{
	if (opencsd)
		tcsi_tree_close(&opencsd->tree);
	free(opencsd);
}

void tcsi_opencsd_start(struct opencsd *opencsd, uint64_t offset)
{
	static const uint8_t sync[] = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80 };
	size_t size = config_is_etm4(&opencsd->emitter->source->config) ? sizeof(sync) : 6;

	opencsd->failed = false;
	opencsd->starting = true;
	opencsd->cancelled = 0;
	opencsd->place = PLACE_UNKNOWN;
	tcsi_tree_order(&opencsd->tree, OCSD_OP_RESET);
	tcsi_opencsd_feed(opencsd, sync + sizeof(sync) - size, size, offset);
	opencsd->starting = false;
}

bool tcsi_opencsd_feed(struct opencsd *opencsd, const uint8_t *bytes, size_t size, uint64_t offset)
{
	if (!opencsd->failed && !tcsi_tree_feed(&opencsd->tree, bytes, size, offset))
		opencsd->failed = true;
	return !opencsd->failed;
}

void tcsi_opencsd_expect_ranges(struct opencsd *opencsd, unsigned count, uint64_t offset)
{
	if (opencsd->ranges < count)
		report_skipped(opencsd->emitter, offset);
	opencsd->ranges = 0;
}

void tcsi_opencsd_cancel(struct opencsd *opencsd, unsigned nth)
{
	opencsd->cancelled = nth;
}

void tcsi_opencsd_note_address(struct opencsd *opencsd, uint64_t address)
{
	opencsd->last.start = address;
	opencsd->place = PLACE_AT_START;
}

void tcsi_opencsd_finish(struct opencsd *opencsd)
{
	if (!opencsd->failed)
		tcsi_tree_order(&opencsd->tree, OCSD_OP_EOT);
}

bool tcsi_opencsd_walk(struct opencsd *opencsd, const uint8_t *bytes, size_t size, uint64_t limit,
		       struct walk *walk)
{
	bool ok;

	walk->range_count = 0;
	walk->missing = walk->no_path = false;
	opencsd->walk = walk;
	opencsd->limit = limit;
	ok = tcsi_opencsd_feed(opencsd, bytes, size, 0);
	opencsd->walk = NULL;
	opencsd->limit = UINT64_MAX;
	return ok;
}
