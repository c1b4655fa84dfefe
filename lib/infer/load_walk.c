// SPDX-License-Identifier: BSD-3-Clause
/* Decodes from one traced address with code at a supposed place, and weighs how well that goes. */
#include "infer/load_walk.h"

#include "image/instructions/isa.h"
#include "util/bytes.h"

#define LONGEST_BLOCK 1024
#define A64_BR_X30 0xd61f03c0

/* Each is rounded down from how rare the thing is in compiled code. */
enum {
	BITS_RETURN_SITE = 4,
	BITS_FUNCTION_START = 2,
	BITS_PROLOGUE = 2,
	BITS_INDIRECT_BRANCH = 3, /* just where the trace has an address */
	BITS_CALL_RETURNS = 3, /* a call that leaves the hop, to a traced return site */
	BITS_SYSTEM_CALL = 6,
	BITS_EXACT_TARGET = 8,
	BITS_IMPORT = 16, /* a module's call, to the very function that the trace names */
	MOST_BITS_FROM_ATOMS = 6,
};

struct walk {
	const struct trial *trial;
	const struct hop *hop;
	struct testimony says;
	uint64_t at;
	uint64_t calls[HOP_ATOMS];
	unsigned depth;
	unsigned forced, not_taken;
	bool met_patch; /* from there on, the kernel may have run other code than its file has */
};

/* Zero, which is no instruction, outside the code. */
static uint32_t word_at(const struct trial *trial, uint64_t address)
{
	for (size_t i = 0; i < trial->segment_count; i++) {
		const struct image_segment *segment = &trial->segments[i];
		uint64_t offset = address - trial->bias - segment->address;

		if (offset < segment->size && segment->size - offset >= 4)
			return load32(segment->bytes + offset);
	}
	return 0;
}

static bool is_system_call(uint32_t word)
{
	return (word & 0xffe0001c) == 0xd4000000;
}

/* STP X29, X30, [SP, #-N]!; PACIASP or PACIBSP; BTI C. */
static bool is_prologue(uint32_t word)
{
	return (word & 0xffe07fff) == 0xa9a07bfd || a64_signs_return(word) || word == A64_BTI_C;
}

/* The vote of the address itself: indirect branches lead to return sites and function starts. */
static unsigned landing_bits(const struct trial *trial, uint64_t address)
{
	uint32_t word = word_at(trial, address - 4);
	struct instruction before = tcsi_a64_classify(word, 0, false);
	unsigned bits = is_prologue(word_at(trial, address)) ? BITS_PROLOGUE : 0;

	if (branch_is_call(before.branch) || is_system_call(word))
		return BITS_RETURN_SITE;
	if (word == A64_NOP ? word_at(trial, address) != A64_NOP
			    : branch_can_leave(before.branch) && !before.conditional)
		bits += BITS_FUNCTION_START;
	return bits;
}

/* The steps of a walk return whether it can go on. */
static bool contradict(struct walk *walk)
{
	walk->says.contradicts = !walk->met_patch;
	walk->forced = 0;
	return false;
}

static void pass_sites(struct walk *walk, uint64_t start, uint64_t end)
{
	const struct patch_table *table = walk->trial->patches;

	for (size_t i = first_site_from(table, start - walk->trial->bias);
	     i < table->sites.count && table->sites.items[i].address < end - walk->trial->bias; i++)
		walk->met_patch |= table->sites.items[i].steers;
}

/*
 * Whether a module leaves its own code here. If the kernel was near, it did so without a stub, and
 * the trace does not say where to.
 */
static bool leave_module(struct walk *walk, unsigned atoms_left)
{
	const struct module_links *links = walk->trial->links;
	uint64_t offset = walk->at - walk->trial->bias;
	size_t count = links ? COUNT_UP_TO(&links->stubs, offset) : 0;

	if (!count || links->stubs.items[count - 1].offset != offset)
		return links && offset == links->hole;
	if (atoms_left == 1 && walk->hop->end == HOP_ADDRESS &&
	    walk->hop->target == links->stubs.items[count - 1].target)
		walk->says.bits += BITS_IMPORT;
	return true;
}

/* Moves past the next instruction that takes an atom. */
static bool reach_branch(struct walk *walk, struct instruction *branch)
{
	for (unsigned i = 0; i < LONGEST_BLOCK; i++) {
		uint32_t word = word_at(walk->trial, walk->at);

		if (!word)
			return contradict(walk);
		*branch = tcsi_a64_classify(word, walk->at, true);
		walk->at += 4;
		if (word == A64_BR_X30)
			branch->branch = TCS_BRANCH_RETURN;
		/* Whether WFI and WFE take one is not known yet. */
		if (branch->branch == TCS_BRANCH_BARRIER)
			return tcsi_a64_classify(word, 0, false).branch == TCS_BRANCH_BARRIER;
		if (branch->branch)
			return true;
	}
	return false;
}

static bool end_at_indirect(struct walk *walk, enum tcs_branch branch)
{
	const struct hop *hop = walk->hop;

	if (hop->end != HOP_ADDRESS)
		return false;
	if (branch == TCS_BRANCH_RETURN && walk->depth) {
		if (walk->calls[walk->depth - 1] != hop->target)
			return contradict(walk);
		walk->says.denies_return_stack = true;
		walk->says.bits += BITS_EXACT_TARGET;
	} else if (walk->depth &&
		   tcsi_table_find(walk->trial->sites, &walk->calls[walk->depth - 1])) {
		walk->says.bits += BITS_CALL_RETURNS;
	}
	/* Any address in a PLT leads straight to a jump. */
	if (hop->count > 1 || branch != TCS_BRANCH_INDIRECT_JUMP)
		walk->says.bits += BITS_INDIRECT_BRANCH;
	return false;
}

static bool follow_atom(struct walk *walk, bool taken, bool last)
{
	uint64_t start = walk->at;
	struct instruction branch;

	if (!reach_branch(walk, &branch))
		return false;
	pass_sites(walk, start, walk->at);
	if (branch.branch == TCS_BRANCH_BARRIER)
		return true;
	if (!taken) {
		walk->not_taken++;
		/* Some cores trace a branch to the next instruction as not taken. */
		return branch.conditional || branch.target == walk->at || contradict(walk);
	}
	walk->forced += !branch.conditional;
	if (branch_is_call(branch.branch))
		walk->calls[walk->depth++] = walk->at;
	if (branch_is_direct(branch.branch)) {
		walk->at = branch.target;
		return true;
	}
	if (last)
		return end_at_indirect(walk, branch.branch);
	if (branch.branch != TCS_BRANCH_RETURN)
		return contradict(walk);
	walk->says.needs_return_stack = true;
	if (!walk->depth)
		return false;
	walk->at = walk->calls[--walk->depth];
	return true;
}

static void end_at_exception(struct walk *walk)
{
	uint64_t target = walk->hop->target;
	uint32_t word = 0;

	for (unsigned i = 0; walk->at != target; i++, walk->at += 4) {
		word = word_at(walk->trial, walk->at);
		if (!word || target < walk->at ||
		    branch_can_leave(tcsi_a64_classify(word, 0, false).branch)) {
			contradict(walk);
			return;
		}
		if (i == LONGEST_BLOCK)
			return;
	}
	if (is_system_call(word))
		walk->says.bits += BITS_SYSTEM_CALL;
}

static struct testimony walk_hop(const struct trial *trial, uint64_t start, const struct hop *hop)
{
	struct walk walk = { .trial = trial, .hop = hop, .at = start };
	bool going = true;

	for (unsigned i = 0; going && i < hop->count; i++)
		going = !leave_module(&walk, hop->count - i) &&
			follow_atom(&walk, hop->atoms >> i & 1, i + 1 == hop->count);
	if (going && hop->end == HOP_EXCEPTION && hop->target - walk.at < 4 * LONGEST_BLOCK)
		pass_sites(&walk, walk.at, hop->target);
	if (going && hop->end == HOP_EXCEPTION)
		end_at_exception(&walk);
	else if (going && hop->end == HOP_ADDRESS && walk.at != hop->target)
		contradict(&walk);
	else if (going && hop->end == HOP_ADDRESS) /* branch broadcast */
		walk.says.bits += BITS_EXACT_TARGET;
	/* In unrelated code, not-taken atoms would soon meet unconditional branches. */
	walk.says.bits += MIN(MIN(walk.forced, walk.not_taken), (unsigned)MOST_BITS_FROM_ATOMS);
	return walk.says;
}

struct testimony tcsi_load_walk(const struct trial *trial, const struct site *site)
{
	struct testimony all = { 0 };

	for (unsigned i = 0; i < site->count; i++) {
		struct testimony one = walk_hop(trial, site->address, &site->hops[i]);

		if (one.contradicts)
			return (struct testimony){ .contradicts = true };
		/* Hops from one address share most of their way, so only the best counts. */
		all.bits = MAX(all.bits, one.bits);
		all.needs_return_stack |= one.needs_return_stack;
		all.denies_return_stack |= one.denies_return_stack;
	}
	all.agrees = all.bits > 0;
	all.bits += landing_bits(trial, site->address);
	return all;
}
