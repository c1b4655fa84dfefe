// SPDX-License-Identifier: BSD-3-Clause
#include "flow/check.h"

#include "code/walk.h"
#include "image/instructions/isa.h"
#include "image/kernel/patched.h"
#include "util/bytes.h"

void tcsi_check_step(struct check *check)
{
	if (check->popping && check->believed)
		check->believed--;
	else if (check->popping)
		check->adrift = true;
	check->popping = false;
}

static unsigned check_return_stack(struct check *check, const struct tcs_range *range)
{
	tcsi_check_step(check);
	if (check->doubt && (range->flags & TCS_RANGE_TAKEN)) {
		if (branch_is_call(range->branch) && check->believed < RETURN_STACK_DEPTH)
			check->believed++;
		check->popping = branch_is_indirect(range->branch);
	}
	return check->adrift ? TCS_RANGE_SUSPECT : 0;
}

static unsigned check_last_branch(const struct space *space, const struct tcs_range *range)
{
	uint64_t target;

	if (!branch_can_leave(range->branch) ||
	    (range->flags & (TCS_RANGE_TAKEN | TCS_RANGE_CONDITIONAL)))
		return 0;
	/* Some cores trace a branch to the next instruction as not taken. */
	return tcsi_range_target(space, range, &target) && target == range->end ? 0
										: TCS_RANGE_SUSPECT;
}

/* Only a source address may pass branches, and only those that have a condition. */
static unsigned check_passed_branches(const struct space *space, const struct tcs_range *range,
				      enum range_cause cause)
{
	uint64_t end = range->end - (cause == RANGE_BY_EXCEPTION ? 0 : range->last_size);
	struct instruction instruction;
	unsigned flags = 0, size = 1;

	for (uint64_t address = range->start; size && address < end; address += size) {
		size = tcsi_instruction_at(space, range->isa, address, &instruction);
		if (!branch_can_leave(instruction.branch))
			continue;
		flags = TCS_RANGE_PASSES_BRANCHES;
		if (cause != RANGE_BY_SOURCE_ADDRESS)
			return flags | TCS_RANGE_SUSPECT;
		if (!instruction.conditional &&
		    (range->isa != TCS_ISA_T32 ||
		     tcsi_t32_condition(space, range->start, address) < 0))
			return flags | TCS_RANGE_SUSPECT;
	}
	return flags;
}

/* Zeros are instructions in A32 and T32, but no program has two words of them in a row. */
static unsigned check_for_data(const struct tcs_range *range)
{
	const struct tcs_mapping *mapping = range->mapping;
	const uint8_t *bytes = mapping->bytes + (range->start - mapping->start);
	uint64_t size = MIN(range->end, mapping->end) - range->start;
	bool a64 = range->isa == TCS_ISA_A64;

	for (uint64_t i = 0; i + (a64 ? 4 : 8) <= size; i += 4)
		if (a64 ? a64_is_data(load32(bytes + i)) : !load64(bytes + i))
			return TCS_RANGE_SUSPECT;
	return 0;
}

/* A copy of memory may end anywhere, but code does not run off the end of an ELF file. */
static unsigned check_open_end(const struct space *space, const struct tcs_range *range)
{
	if (tcsi_space_find(space, range->end))
		return tcsi_walk_extent(space, range->end, range->end + 1) == range->end
			       ? TCS_RANGE_SUSPECT
			       : 0;
	return tcsi_image_machine(range->mapping->image) == IMAGE_MACHINE_UNKNOWN
		       ? 0
		       : TCS_RANGE_SUSPECT;
}

static unsigned check_patches(struct check *check, const struct space *space,
			      const struct tcs_range *range, bool return_stack)
{
	uint32_t reach = tcsi_patching_reach(space, range);

	if (reach == REACH_NEXT_ADDRESS) {
		check->adrift = true;
		check->doubt |= return_stack;
	} else {
		check->unsure = MAX(check->unsure, reach);
	}
	/* What is pushed on a way that may be wrong is no better than that way. */
	if (check->adrift && (space->patching || check->overlaid))
		check->believed = 0;
	if (!check->unsure)
		return check->adrift ? TCS_RANGE_SUSPECT : 0;
	check->unsure--;
	return TCS_RANGE_SUSPECT;
}

void tcsi_check_range(struct check *check, const struct space *space, struct tcs_range *range,
		      enum range_cause cause, bool return_stack)
{
	unsigned flags = check_return_stack(check, range) | check_last_branch(space, range);

	flags |= check_for_data(range) | check_patches(check, space, range, return_stack);
	if (cause != RANGE_BY_ATOM)
		flags |= check_passed_branches(space, range, cause);
	else if (range->branch == TCS_BRANCH_NONE)
		flags |= check_open_end(space, range);
	range->flags |= (uint8_t)flags;
}

bool tcsi_range_contradicts(const struct space *space, struct tcs_range range)
{
	struct space unpatched = *space;
	bool passes = range.flags & TCS_RANGE_PASSES_BRANCHES;
	struct check check = { 0 };

	if (passes && range.branch == TCS_BRANCH_NONE)
		return true;
	unpatched.patching = NULL;
	range.flags &= (uint8_t)~TCS_RANGE_SUSPECT;
	tcsi_check_range(&check, &unpatched, &range,
			 passes ? RANGE_BY_SOURCE_ADDRESS : RANGE_BY_ATOM, false);
	return range.flags & TCS_RANGE_SUSPECT;
}
