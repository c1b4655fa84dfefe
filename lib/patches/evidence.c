// SPDX-License-Identifier: BSD-3-Clause
#include "patches/evidence.h"

#include <stdlib.h>

#define MOST_DISPUTED_STRETCHES (1 << 20)

bool tcsi_evidence_init(struct evidence *evidence, struct regime regime, size_t variable_count)
{
	*evidence = (struct evidence){ .regime = regime,
				       .known = calloc(variable_count, 1),
				       .seen = calloc(variable_count, 1),
				       .chosen = calloc(variable_count, 1),
				       .variable_count = variable_count,
				       .doubts = TABLE_OF(struct doubt, uint64_t),
				       .disputes = TABLE_OF(struct dispute, uint64_t) };
	return evidence->known && evidence->seen && evidence->chosen;
}

void tcsi_evidence_restart(struct evidence *evidence)
{
	tcsi_table_clear(&evidence->doubts);
	tcsi_table_clear(&evidence->disputes);
	evidence->entries.count = evidence->stretches.count = 0;
	evidence->failures = evidence->explicable = evidence->cuts = 0;
}

void tcsi_evidence_clear(struct evidence *evidence)
{
	tcsi_evidence_restart(evidence);
	free(evidence->known);
	free(evidence->seen);
	free(evidence->chosen);
	free(evidence->entries.items);
	free(evidence->stretches.items);
	*evidence = (struct evidence){ 0 };
}

void tcsi_evidence_doubt(struct evidence *evidence, uint64_t address, uint32_t reach)
{
	struct doubt *doubt = address ? tcsi_table_get(&evidence->doubts, &address) : NULL;

	evidence->out_of_memory |= address && !doubt;
	if (doubt)
		doubt->reach = MAX(doubt->reach, reach);
}

static bool may_change(const struct walks *walks, uint32_t variable)
{
	return variable >= walks->code->first_changing && variable < walks->code->variable_count;
}

/* What all walks assumed is so. */
static void learn(struct evidence *evidence, const struct walks *walks)
{
	const struct assumption *all = walks->assumptions.items;

	for (uint32_t i = walks_end(walks)->assumed; i; i = all[i].earlier) {
		evidence->seen[all[i].variable] |= all[i].value;
		if (may_change(walks, all[i].variable))
			continue;
		evidence->known[all[i].variable] = all[i].value;
		evidence->learned++;
	}
}

/*
 * For pruned walks. Wherever they part, doubts the range that they begin with, and those up to the
 * last in which they differ. Without `bounded`, the decoder may follow none of them. Walks that
 * differ only in where they meet an ISB run the same addresses.
 */
static void doubt_differences(struct evidence *evidence, const struct walks *walks, bool bounded)
{
	const struct walk_edge *edges = walks->edges.items;
	const struct walk_node *nodes = walks->nodes.items;
	uint32_t ranges = 0;
	uint64_t parting = 0;
	bool same_addresses = false;

	for (size_t first = 0, end; first < walks->edges.count; first = end) {
		const struct walk_edge *edge = &edges[first];
		bool one_start = true, differ = false, runs = false, run_on = true;

		for (end = first; end < walks->edges.count && edges[end].step == edge->step;
		     end++) {
			one_start &= edges[end].start == edge->start;
			differ |= edges[end].end != edge->end ||
				  nodes[edges[end].to].position.pc != nodes[edge->to].position.pc;
			run_on &= edges[end].runs_on;
			runs |= edges[end].start != edges[end].end;
		}
		if (one_start && edge->start && end - first > 1 && (differ || !bounded)) {
			parting = edge->start;
			ranges = 0;
			same_addresses = bounded;
		}
		ranges += runs;
		same_addresses &= run_on || !differ;
		if (!same_addresses && (differ || !one_start || (!bounded && end - first > 1)))
			tcsi_evidence_doubt(evidence, parting,
					    bounded ? MAX(ranges, 1) : REACH_NEXT_ADDRESS);
	}
}

static void give_up(struct evidence *evidence, const struct walks *walks, struct position start)
{
	tcsi_evidence_doubt(evidence, start.pc, REACH_NEXT_ADDRESS);
	tcsi_evidence_doubt(evidence, walks->last_start, REACH_NEXT_ADDRESS);
}

static uint64_t digest_of(const struct walks *walks, struct position start,
			  const struct stretch *stretches, size_t count)
{
	uint64_t digest = mix_digest(stack_digest(&walks->stacks, start.stack, walks->entries_read),
				     start.pc);

	digest = mix_digest(digest, (uint64_t)walks->unit.waits << 16 | (uint64_t)start.state << 8 |
					    (uint64_t)start.misses_calls << 1 | start.in_leaf);
	for (size_t i = 0; i < count; i++)
		digest = mix_digest(
			mix_digest(mix_digest(digest, stretches[i].atoms), stretches[i].target),
			stretches[i].end);
	return digest;
}

static void keep_dispute(struct evidence *evidence, const struct walks *walks,
			 struct position start, const struct stretch *stretches, size_t count)
{
	uint64_t digest = digest_of(walks, start, stretches, count);
	struct dispute *dispute;

	if (tcsi_table_find(&evidence->disputes, &digest))
		return;
	if (evidence->stretches.count > MOST_DISPUTED_STRETCHES) {
		evidence->cuts++;
		doubt_differences(evidence, walks, false);
		return;
	}
	if (!ARRAY_RESERVE(&evidence->entries, walks->entries_read + 1) ||
	    !ARRAY_RESERVE(&evidence->stretches, count) ||
	    !(dispute = tcsi_table_get(&evidence->disputes, &digest))) {
		evidence->out_of_memory = true;
		return;
	}
	*dispute = (struct dispute){ digest,      start,
				     walks->unit, evidence->entries.count,
				     0,           evidence->stretches.count,
				     count };
	dispute->entry_count = stack_copy(&walks->stacks, start.stack, walks->entries_read,
					  evidence->entries.items + evidence->entries.count);
	evidence->entries.count += dispute->entry_count;
	memcpy(evidence->stretches.items + evidence->stretches.count, stretches,
	       count * sizeof(*stretches));
	evidence->stretches.count += count;
}

struct position tcsi_evidence_take(struct evidence *evidence, struct walks *walks,
				   enum exploration outcome, struct position start,
				   const struct stretch *stretches, size_t used)
{
	evidence->explorations++;
	if (outcome == WALKS_MEET) {
		learn(evidence, walks);
		if (tcsi_walks_prune(walks))
			keep_dispute(evidence, walks, start, stretches, used);
		return walks_end(walks)->position;
	}
	if (outcome == WALKS_STAY_APART && tcsi_walks_prune(walks))
		doubt_differences(evidence, walks, false);
	evidence->cuts += outcome == WALKS_STAY_APART;
	evidence->failures += outcome == WALKS_DIE;
	give_up(evidence, walks, start);
	return tcsi_position_after(&stretches[used - 1]);
}

/*
 * Explores a dispute again, which may now fall into several parts, and calls `visit` for each
 * whose walks meet. False if some do not.
 */
static bool revisit(struct evidence *evidence, struct walks *walks, const struct dispute *dispute,
		    bool (*visit)(struct evidence *evidence, struct walks *walks))
{
	const struct stretch *stretches = evidence->stretches.items + dispute->first_stretch;
	struct position position = dispute->start;

	walks->out_of_memory |= !call_stacks_reset(&walks->stacks);
	if (walks->out_of_memory)
		return false;
	walks->unit = dispute->unit;
	position.stack = stack_with_all(&walks->stacks, STACK_EMPTY,
					evidence->entries.items + dispute->first_entry,
					dispute->entry_count);
	for (size_t left = dispute->stretch_count, used; left; left -= used, stretches += used) {
		if (tcsi_walks_explore(walks, position, stretches, left, &used) != WALKS_MEET)
			return false;
		position = walks_end(walks)->position;
		if (!visit(evidence, walks))
			break;
	}
	return true;
}

static bool visit_to_learn(struct evidence *evidence, struct walks *walks)
{
	learn(evidence, walks);
	return true;
}

void tcsi_evidence_refine(struct evidence *evidence, struct walks *walks)
{
	size_t before;

	walks->values = evidence->known;
	do {
		before = evidence->learned;
		for (size_t i = 0; i < evidence->disputes.count; i++)
			revisit(evidence, walks, table_entry(&evidence->disputes, i),
				visit_to_learn);
	} while (evidence->learned != before);
}

/* Chooses what the first of the walks first assumed, but for switched variables. False once it has.
 */
static bool visit_to_choose(struct evidence *evidence, struct walks *walks)
{
	const struct assumption *all = walks->assumptions.items;
	size_t before = evidence->learned;

	tcsi_walks_prune(walks);
	for (size_t edge = 0; evidence->learned == before && edge < walks->edges.count; edge++) {
		for (uint32_t i = walks->edges.items[edge].assumed; i; i = all[i].earlier) {
			if (is_switched(evidence, all[i].variable))
				continue;
			evidence->chosen[all[i].variable] = all[i].value;
			evidence->learned++;
		}
	}
	return evidence->learned == before;
}

static bool visit_to_doubt(struct evidence *evidence, struct walks *walks)
{
	if (tcsi_walks_prune(walks))
		doubt_differences(evidence, walks, true);
	return true;
}

static bool visit_to_doubt_all(struct evidence *evidence, struct walks *walks)
{
	if (tcsi_walks_prune(walks))
		doubt_differences(evidence, walks, false);
	return true;
}

/* False if the values chosen before leave the dispute no walk. */
static bool choose(struct evidence *evidence, struct walks *walks, const struct dispute *dispute)
{
	size_t before;

	walks->values = evidence->chosen;
	do {
		before = evidence->learned;
		if (!revisit(evidence, walks, dispute, visit_to_choose))
			return false;
	} while (evidence->learned != before);
	return true;
}

void tcsi_evidence_conclude(struct evidence *evidence, struct walks *walks)
{
	for (size_t i = 0; i < evidence->variable_count; i++)
		evidence->chosen[i] = is_switched(evidence, i)
					      ? TRUTH_OPEN
					      : evidence->known[i] | evidence->seen[i];
	tcsi_choose_likely(walks->code->files.items[0].table, evidence->chosen);
	for (size_t i = 0; i < evidence->disputes.count; i++) {
		const struct dispute *dispute = table_entry(&evidence->disputes, i);
		bool has_walk = choose(evidence, walks, dispute);

		walks->values = evidence->known;
		if (revisit(evidence, walks, dispute,
			    has_walk ? visit_to_doubt : visit_to_doubt_all))
			continue;
		evidence->failures++;
		evidence->explicable++;
		give_up(evidence, walks, dispute->start);
	}
}
