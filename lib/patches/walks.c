// SPDX-License-Identifier: BSD-3-Clause
#include "patches/walks.h"

#include <stdlib.h>

#include "image/instructions/isa.h"

#define MOST_POSITIONS 256 /* after one atom */
#define MOST_EDGES (1 << 20)
#define MOST_FORKS 4096 /* on the way to one atom */
#define CONTRADICTION UINT32_MAX

/* A walk on its way to the next atom or exception. */
struct walk_fork {
	uint64_t pc;
	uint32_t assumed;
	uint32_t word;
	bool has_word; /* that at `pc` has been chosen */
};

/* One walk during one step. */
struct move {
	uint32_t from;
	struct position position;
	uint32_t assumed;
	uint64_t start, end;
	bool runs_on;
};

static enum truth value_of(const struct walks *walks, uint32_t assumed, uint32_t variable)
{
	const struct assumption *all = walks->assumptions.items;

	if (walks->values[variable] != TRUTH_OPEN)
		return walks->values[variable];
	while (assumed && all[assumed].variable != variable)
		assumed = all[assumed].earlier;
	return assumed ? all[assumed].value : TRUTH_OPEN;
}

/* The list with one more assumption, or CONTRADICTION. */
static uint32_t assume(struct walks *walks, uint32_t assumed, uint32_t variable, bool value)
{
	const struct patch_table *vmlinux = walks->code->files.items[0].table;
	enum truth present = value_of(walks, assumed, variable);

	if (present != TRUTH_OPEN)
		return present == truth_of(value) ? assumed : CONTRADICTION;
	if (value && walks->regime.uses_hints && variable < vmlinux->required_count &&
	    vmlinux->required[variable] &&
	    value_of(walks, assumed, vmlinux->required[variable]) == TRUTH_FALSE)
		return CONTRADICTION;
	if (ARRAY_PUSH(&walks->assumptions,
		       (struct assumption){ variable, assumed, truth_of(value) }))
		return (uint32_t)walks->assumptions.count - 1;
	walks->out_of_memory = true;
	return CONTRADICTION;
}

static uint32_t common_assumptions(struct walks *walks, uint32_t a, uint32_t b)
{
	uint32_t common = 0;

	if (a == b)
		return a;
	for (; a && common != CONTRADICTION; a = walks->assumptions.items[a].earlier) {
		struct assumption one = walks->assumptions.items[a];

		if (value_of(walks, b, one.variable) == one.value)
			common = assume(walks, common, one.variable, one.value == TRUTH_TRUE);
	}
	return common == CONTRADICTION ? 0 : common;
}

static bool same_position(const struct walks *walks, const struct position *a,
			  const struct position *b)
{
	return a->pc == b->pc && a->state == b->state && a->misses_calls == b->misses_calls &&
	       a->in_leaf == b->in_leaf &&
	       stack_top(&walks->stacks, a->stack)->digest ==
		       stack_top(&walks->stacks, b->stack)->digest;
}

/* Ends a move, unless it has assumed a contradiction. */
static void arrive(struct walks *walks, struct move move)
{
	size_t to = walks->newest;

	if (move.assumed == CONTRADICTION)
		return;
	if (move.position.state == WALK_LOST)
		move.position.pc = 0;
	while (to < walks->nodes.count &&
	       !same_position(walks, &walks->nodes.items[to].position, &move.position))
		to++;
	if (to < walks->nodes.count)
		walks->nodes.items[to].assumed =
			common_assumptions(walks, walks->nodes.items[to].assumed, move.assumed);
	else if (!ARRAY_PUSH(&walks->nodes,
			     (struct walk_node){ move.position, move.assumed, false }))
		walks->out_of_memory = true;
	if (!walks->out_of_memory &&
	    !ARRAY_PUSH(&walks->edges,
			(struct walk_edge){ move.start, move.end, move.from, (uint32_t)to,
					    move.assumed, walks->step, move.runs_on }))
		walks->out_of_memory = true;
}

/* The top of a stack; its address is 0 if the stack is empty. */
static struct call_frame read_top(struct walks *walks, uint32_t stack)
{
	struct call_frame top = *stack_top(&walks->stacks, stack);

	if (stack != STACK_EMPTIED && top.depth <= walks->first_depth)
		walks->entries_read = MAX(walks->entries_read, walks->first_depth - top.depth + 1);
	return top;
}

static void leave_task(struct walks *walks, struct position *position)
{
	position->in_leaf = false;
	if (walks->values[walks->unit.return_stack] == TRUTH_FALSE)
		position->stack = STACK_EMPTIED;
	else if (read_top(walks, position->stack).address > OTHER_TASK)
		position->stack = stack_with(&walks->stacks, position->stack, OTHER_TASK);
}

/*
 * Before an atom or an exception: only the return stack can tell where an indirect branch led.
 * False if the walk dies.
 */
static bool find_target(struct walks *walks, struct move *move)
{
	struct position *position = &move->position;
	struct call_frame top;
	bool other_task;

	if (position->state <= WALK_AT_CODE)
		return true;
	if (position->state != WALK_AFTER_RETURN)
		return false;
	move->assumed = assume(walks, move->assumed, walks->unit.return_stack, true);
	if (move->assumed == CONTRADICTION)
		return false;
	top = read_top(walks, position->stack);
	other_task = top.address == OTHER_TASK || tcsi_switches_task(walks->code, position->pc);
	if (top.address == OTHER_TASK)
		top = read_top(walks, top.below);
	*position =
		(struct position){ top.address, top.below, top.address ? WALK_AT_CODE : WALK_LOST,
				   position->misses_calls, false };
	if (other_task)
		leave_task(walks, position);
	return top.address || position->misses_calls;
}

static void take_branch(struct walks *walks, struct move move, struct instruction branch,
			bool taken)
{
	static const uint8_t states[] = {
		[TCS_BRANCH_INDIRECT_JUMP] = WALK_AFTER_JUMP,
		[TCS_BRANCH_INDIRECT_CALL] = WALK_AFTER_CALL,
		[TCS_BRANCH_RETURN] = WALK_AFTER_RETURN,
		[TCS_BRANCH_EXCEPTION_RETURN] = WALK_AFTER_EXCEPTION_RETURN,
	};
	struct position *position = &move.position;

	/* Some cores trace a branch to the next instruction as not taken. */
	if (!taken && !branch.conditional && branch.target != move.end)
		return;
	position->pc = taken && branch_is_direct(branch.branch) ? branch.target : move.end;
	if (branch_is_indirect(branch.branch)) {
		position->pc = move.end - 4;
		position->state = states[branch.branch];
	}
	move.runs_on =
		!branch.conditional && !branch_is_call(branch.branch) && position->pc == move.end;
	if (taken && branch_is_call(branch.branch)) {
		position->stack = stack_with(&walks->stacks, position->stack, move.end);
		position->in_leaf = true;
		walks->saw_key_writer |= tcsi_is_key_writer(walks->code, position->pc);
	}
	arrive(walks, move);
}

static void add_fork(struct walks *walks, struct walk_fork fork)
{
	if (fork.assumed != CONTRADICTION && !ARRAY_PUSH(&walks->forks, fork))
		walks->out_of_memory = true;
}

/* A fork for each word that can be at the end of the code. The file's own is taken first. */
static void choose_words(struct walks *walks, const struct straight_code *code, uint32_t assumed)
{
	uint32_t word = code->word;

	for (size_t i = code->site_count; assumed != CONTRADICTION && i--;) {
		const struct patch_site *site = &code->sites[i];
		uint32_t variable = site_variable(code->file, site, &walks->regime);

		if (site->cause == PATCH_ALWAYS) {
			word = site->word;
			break;
		}
		if (variable == NO_VARIABLE)
			continue;
		add_fork(walks, (struct walk_fork){ code->end,
						    assume(walks, assumed, variable, site->when),
						    site->word, true });
		assumed = assume(walks, assumed, variable, !site->when);
	}
	add_fork(walks, (struct walk_fork){ code->end, assumed, word, true });
}

/* What comes next in the trace: an atom, or else an exception that returns to `limit`. */
struct element_goal {
	bool is_atom;
	bool taken;
	uint64_t limit;
};

static void run_word(struct walks *walks, struct move move, struct walk_fork fork,
		     struct element_goal goal)
{
	struct instruction branch = tcsi_a64_classify(fork.word, fork.pc, true);
	bool waits = branch.branch == TCS_BRANCH_BARRIER &&
		     !tcsi_a64_classify(fork.word, 0, false).branch;

	if (!branch.branch || waits)
		add_fork(walks,
			 (struct walk_fork){ .pc = fork.pc + 4,
					     .assumed = waits ? assume(walks, fork.assumed,
								       walks->unit.waits, false)
							      : fork.assumed });
	if (!branch.branch || !goal.is_atom)
		return;
	move.assumed = waits ? assume(walks, fork.assumed, walks->unit.waits, true) : fork.assumed;
	move.end = fork.pc + 4;
	take_branch(walks, move, branch, goal.taken);
}

static void run_straight(struct walks *walks, struct move move, struct walk_fork fork,
			 struct element_goal goal)
{
	const struct straight_code *code = tcsi_straight_code(walks->code, fork.pc);

	move.assumed = fork.assumed;
	if (!code) {
		walks->out_of_memory = true;
	} else if (!goal.is_atom && goal.limit >= fork.pc && goal.limit <= code->end) {
		move.end = goal.limit;
		move.position.state = WALK_LOST;
		arrive(walks, move);
	} else if (code->ending == STRAIGHT_TO_NOTHING) {
		move.end = code->end;
		move.position = (struct position){ .stack = STACK_EMPTIED, .misses_calls = true };
		arrive(walks, move);
	} else if (code->ending == STRAIGHT_TO_WORD) {
		choose_words(walks, code, fork.assumed);
	}
}

/* False if there are too many ways. */
static bool run_code(struct walks *walks, struct move move, struct element_goal goal)
{
	if (!find_target(walks, &move))
		return true;
	if (move.position.state == WALK_LOST) {
		arrive(walks, move);
		return true;
	}
	move.start = move.end = move.position.pc;
	walks->forks.count = 0;
	add_fork(walks, (struct walk_fork){ .pc = move.start, .assumed = move.assumed });
	for (unsigned i = 0; walks->forks.count && i < MOST_FORKS; i++) {
		struct walk_fork fork = walks->forks.items[--walks->forks.count];

		if (fork.has_word)
			run_word(walks, move, fork, goal);
		else
			run_straight(walks, move, fork, goal);
	}
	return !walks->forks.count;
}

static bool return_to(struct walks *walks, struct move *move, const struct stretch *stretch)
{
	struct position *position = &move->position;
	struct call_frame top = read_top(walks, position->stack);

	if (top.address == stretch->target) {
		/* A return stack of any depth would have foreseen this one. */
		if (position->in_leaf && !walks->unit.given && stretch->end != STRETCH_SYNC)
			move->assumed =
				assume(walks, move->assumed, walks->unit.return_stack, false);
		position->stack = top.below;
		position->in_leaf = false;
		if (tcsi_switches_task(walks->code, position->pc))
			leave_task(walks, position);
		return true;
	}
	if ((top.address > OTHER_TASK || !tcsi_may_follow_call(walks->code, stretch->target)) &&
	    !tcsi_returns_freely(walks->code, position->pc, stretch->target))
		return false;
	leave_task(walks, position);
	return true;
}

static bool reach_address(struct walks *walks, struct move *move, const struct stretch *stretch)
{
	const struct position *position = &move->position;

	switch (position->state) {
	case WALK_AT_CODE:
		if (position->pc == stretch->target ||
		    tcsi_space_find(walks->code->space, position->pc))
			return position->pc == stretch->target;
		move->position = (struct position){ .stack = STACK_EMPTIED, .misses_calls = true };
		return true;
	case WALK_AFTER_RETURN:
		return return_to(walks, move, stretch);
	case WALK_AFTER_CALL:
	case WALK_AFTER_JUMP:
		return tcsi_may_branch_to(walks->code, position->pc, stretch->target,
					  position->state == WALK_AFTER_CALL);
	default:
		return true;
	}
}

static void end_stretch(struct walks *walks, struct move move, const struct stretch *stretch)
{
	struct position *position = &move.position;

	if (stretch->end == STRETCH_LEAVES) {
		if (position->state != WALK_LOST && position->state != WALK_AFTER_EXCEPTION_RETURN)
			return;
		leave_task(walks, position);
		position->state = WALK_LOST;
	} else if (stretch->end != STRETCH_BREAK) {
		if (!reach_address(walks, &move, stretch))
			return;
		position->pc = stretch->target;
		position->state = WALK_AT_CODE;
	}
	if (stretch->end == STRETCH_SYNC || stretch->end == STRETCH_BREAK)
		*position =
			(struct position){ stretch->target, STACK_EMPTIED,
					   stretch->end == STRETCH_SYNC ? WALK_AT_CODE : WALK_LOST,
					   false, false };
	arrive(walks, move);
}

/* Takes the lowest of `atoms`, or the stretch's end if there is none. False if walks are too many.
 */
static bool take_step(struct walks *walks, const struct stretch *stretch, uint64_t atoms)
{
	size_t first = walks->newest, end = walks->nodes.count;
	struct element_goal goal = { atoms != 1, atoms & 1, stretch->target };
	bool ok = true;

	walks->newest = end;
	for (size_t i = first; ok && i < end; i++) {
		struct move move = { .from = (uint32_t)i,
				     .position = walks->nodes.items[i].position,
				     .assumed = walks->nodes.items[i].assumed };

		if (goal.is_atom || stretch->end == STRETCH_EXCEPTION)
			ok = run_code(walks, move, goal);
		else
			end_stretch(walks, move, stretch);
	}
	walks->step++;
	return ok && walks->nodes.count - walks->newest <= MOST_POSITIONS &&
	       walks->edges.count <= MOST_EDGES;
}

static bool take_stretch(struct walks *walks, const struct stretch *stretch)
{
	uint64_t atoms = stretch->atoms;

	walks->last_start = walks_end(walks)->position.pc;
	for (; atoms != 1; atoms >>= 1)
		if (!take_step(walks, stretch, atoms))
			return false;
	return stretch->end == STRETCH_GOES_ON || take_step(walks, stretch, atoms);
}

enum exploration tcsi_walks_explore(struct walks *walks, struct position start,
				    const struct stretch *stretches, size_t count, size_t *used)
{
	walks->nodes.count = walks->edges.count = walks->assumptions.count = walks->newest = 0;
	walks->step = walks->entries_read = 0;
	walks->first_depth = stack_top(&walks->stacks, start.stack)->depth;
	if (start.stack == STACK_EMPTIED)
		start.stack = STACK_EMPTY;
	walks->out_of_memory |= !ARRAY_PUSH(&walks->nodes, (struct walk_node){ start, 0, false }) ||
				!ARRAY_PUSH(&walks->assumptions, (struct assumption){ 0 });
	for (*used = 0; !walks->out_of_memory && *used < count;) {
		if (!take_stretch(walks, &stretches[(*used)++]))
			return WALKS_STAY_APART;
		if (walks->nodes.count - walks->newest <= 1)
			return walks->nodes.count > walks->newest ? WALKS_MEET : WALKS_DIE;
	}
	*used = count;
	return walks->out_of_memory ? WALKS_DIE : WALKS_STAY_APART;
}

bool tcsi_walks_prune(struct walks *walks)
{
	struct walk_node *nodes = walks->nodes.items;
	struct walk_edge *edges = walks->edges.items;
	bool several = false;
	size_t kept = 0;

	for (size_t i = walks->newest; i < walks->nodes.count; i++)
		nodes[i].live = true;
	for (size_t i = walks->edges.count; i--;)
		nodes[edges[i].from].live |= nodes[edges[i].to].live;
	for (size_t i = 0; i < walks->edges.count; i++) {
		if (!nodes[edges[i].to].live)
			continue;
		several |= kept && edges[kept - 1].step == edges[i].step;
		edges[kept++] = edges[i];
	}
	walks->edges.count = kept;
	return several;
}

struct position tcsi_position_after(const struct stretch *stretch)
{
	bool has_address = stretch->end == STRETCH_ADDRESS || stretch->end == STRETCH_SYNC;

	return (struct position){ .pc = has_address ? stretch->target : 0,
				  .state = has_address ? WALK_AT_CODE : WALK_LOST,
				  .misses_calls = stretch->end != STRETCH_SYNC &&
						  stretch->end != STRETCH_BREAK };
}

void tcsi_walks_clear(struct walks *walks)
{
	free(walks->stacks.frames.items);
	free(walks->nodes.items);
	free(walks->edges.items);
	free(walks->assumptions.items);
	free(walks->forks.items);
}
