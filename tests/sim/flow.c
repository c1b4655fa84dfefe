// SPDX-License-Identifier: BSD-3-Clause
#include "flow.h"

#include <inttypes.h>

#define KERNEL_VECTORS UINT64_C(0xffff800008010800)
#define VECTOR_FROM_AARCH64 0x400
#define VECTOR_FROM_AARCH32 0x600
#define VECTOR_IRQ 0x80
/* The stacks of two tasks must be further apart. */
#define LARGEST_FRAME 256

struct flow {
	const struct program *program;
	const struct mappings *mappings;
	bool bare_metal;
	bool words_logged;
	const struct entry *end;
	step_list steps;
	bool next_known;
	struct place next; /* where the last instruction leads */
};

void flow_enter_kernel(step_list *steps, struct place from, uint16_t exception)
{
	struct place handler = { KERNEL_VECTORS, ISA_A64, 1 };

	handler.address += from.isa == ISA_A64 ? VECTOR_FROM_AARCH64 : VECTOR_FROM_AARCH32;
	if (exception == EXCEPTION_IRQ)
		handler.address += VECTOR_IRQ;
	APPEND(steps,
	       (struct step){ .kind = STEP_EXCEPTION, .place = from, .exception = exception });
	APPEND(steps, (struct step){ .kind = STEP_UNTRACED, .place = handler });
}

static void take_exception(struct flow *flow, uint16_t exception)
{
	if (!flow->next_known)
		return;
	if (flow->bare_metal)
		APPEND(&flow->steps, (struct step){ .kind = STEP_EXCEPTION,
						    .place = flow->next,
						    .exception = exception });
	else
		flow_enter_kernel(&flow->steps, flow->next, exception);
	flow->next_known = false;
}

/*
 * The place that follows `entry` in its own flow, or NULL. QEMU does not log the return address
 * of a Cortex-M exception, so that is looked for after the matching return, on the same stack.
 */
static const struct place *successor(const struct flow *flow, const struct entry *entry)
{
	uint64_t stack = entry->stack_pointer;
	bool interrupted = false;
	size_t depth = 0;

	while (++entry < flow->end) {
		if (entry->kind == ENTRY_EXCEPTION) {
			interrupted = true;
			depth++;
		} else if (entry->kind == ENTRY_EXCEPTION_RETURN) {
			depth -= depth > 0;
		} else if (!depth &&
			   !(interrupted &&
			     (entry->place.address == M_TAIL_CHAIN_ADDRESS ||
			      entry->stack_pointer - stack + LARGEST_FRAME > 2 * LARGEST_FRAME))) {
			return &entry->place;
		}
	}
	return NULL;
}

/* Sets flow->next. False if the log ends too soon to show where a branch went. */
static bool resolve_branch(struct flow *flow, const struct entry *entry,
			   const struct instruction *insn, struct step *step)
{
	const struct place *seen = successor(flow, entry);

	if (!seen)
		return false;
	step->taken =
		!(insn->conditional || entry->in_it_block) || seen->address != flow->next.address;
	if (step->taken && insn->kind == INSN_DIRECT)
		flow->next = (struct place){ insn->target, insn->target_isa, entry->place.level };
	else if (step->taken)
		flow->next = *seen;
	return true;
}

/* A fault is ours if the thread did not go on to the next instruction. */
static bool faulted(const struct flow *flow, const struct entry *entry,
		    const struct instruction *insn)
{
	if (!entry->maybe_faulted || insn->kind != INSN_PLAIN)
		return false;
	return entry + 1 == flow->end ||
	       entry[1].place.address != entry->place.address + insn->size;
}

/* The branch runs, and the fault is at its target. Trace has no room for the lowest bits of that.
 */
static void branch_wildly(struct flow *flow, const struct entry *entry, struct step step)
{
	uint64_t ignored = entry->place.isa == ISA_T32 ? 1 : 3;

	step.taken = true;
	APPEND(&flow->steps, step);
	flow->next.address = entry->wild_target & ~ignored;
	take_exception(flow, entry->wild_target & ignored ? EXCEPTION_ALIGNMENT
							  : EXCEPTION_INSTRUCTION_FAULT);
}

static void run_instruction(struct flow *flow, const struct entry *entry, uint32_t word)
{
	uint64_t address = address_after_lead(entry->place, entry->lead);
	struct instruction insn = classify(entry->place.isa, address, word);
	struct step step = {
		.kind = STEP_INSTRUCTION,
		.place = entry->place,
		.instruction = insn.kind,
		.word = word,
		.thread_id = entry->context_id,
		.size = insn.size,
		.link = insn.link,
		.lead = entry->lead,
		.mapping = entry->mapping,
		.new_mapping = entry->new_mapping,
		.exception_return =
			entry + 1 < flow->end && entry[1].kind == ENTRY_EXCEPTION_RETURN,
	};

	if (entry->maybe_faulted && entry->lead.bytes)
		fail("the program faulted, and --fast cannot tell at which instruction");
	if (faulted(flow, entry, &insn)) {
		take_exception(flow, entry->fault);
		return;
	}
	if (entry->has_wild_target &&
	    (insn.kind == INSN_INDIRECT ||
	     (insn.kind == INSN_DIRECT && insn.target == entry->wild_target))) {
		branch_wildly(flow, entry, step);
		return;
	}
	flow->next.address = address + insn.size;
	if ((insn.kind == INSN_DIRECT || insn.kind == INSN_INDIRECT) &&
	    !resolve_branch(flow, entry, &insn, &step)) {
		flow->next = entry->place;
		flow->end = entry + 1;
		return;
	}
	APPEND(&flow->steps, step);
	if (insn.kind == INSN_SYSTEM_CALL && !flow->bare_metal)
		take_exception(flow, EXCEPTION_CALL);
}

static bool fetch(const struct flow *flow, const struct entry *entry, uint32_t *word)
{
	uint64_t address = address_after_lead(entry->place, entry->lead);

	*word = entry->word;
	if (flow->words_logged)
		return true;
	if (flow->mappings)
		return mappings_fetch(flow->mappings, entry->mapping, address, word);
	return program_fetch(flow->program, address, word);
}

static void arrive(struct flow *flow, const struct entry *entry)
{
	uint32_t word;

	if (flow->next_known && flow->next.address != entry->place.address) {
		if (flow->bare_metal)
			fail("QEMU went to %#" PRIx64 ", but the program leads to %#" PRIx64,
			     entry->place.address, flow->next.address);
		/* A signal from outside the thread. */
		take_exception(flow, EXCEPTION_IRQ);
	}
	flow->next = entry->place;
	flow->next_known = true;
	if (entry->kind == ENTRY_REACHED)
		return;
	if (fetch(flow, entry, &word)) {
		run_instruction(flow, entry, word);
		return;
	}
	if (flow->steps.count && LAST(&flow->steps)->kind != STEP_UNTRACED)
		APPEND(&flow->steps, (struct step){ .kind = STEP_UNTRACED, .place = entry->place });
	flow->next_known = false;
}

step_list flow_follow(const struct thread_log *thread, const struct options *options,
		      const struct program *program, const struct mappings *mappings)
{
	struct flow flow = {
		.program = program,
		.mappings = mappings,
		.bare_metal = options->bare_metal,
		.words_logged = options->self_modifying,
		.end = thread->entries.items + thread->entries.count,
	};

	for (const struct entry *entry = thread->entries.items; entry < flow.end; entry++) {
		if (entry->kind == ENTRY_EXCEPTION)
			take_exception(&flow, entry->exception);
		else if (entry->kind != ENTRY_EXCEPTION_RETURN)
			arrive(&flow, entry);
	}
	/* Trace shows instructions only when a branch or an exception follows them. */
	if (!options->bare_metal)
		take_exception(&flow, EXCEPTION_IRQ);
	else
		take_exception(&flow,
			       program->aarch64 ? EXCEPTION_DEBUG_HALT : M_EXCEPTION_DEBUG_HALT);
	return flow.steps;
}
