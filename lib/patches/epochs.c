// SPDX-License-Identifier: BSD-3-Clause
#include "patches/epochs.h"

#include <stdlib.h>

/* Each costs a copy of the kernel's code. */
#define MOST_VERSIONS 16

static uint8_t *copy_chosen(const struct evidence *settled)
{
	uint8_t *values = malloc(settled->variable_count);

	return values ? memcpy(values, settled->chosen, settled->variable_count) : NULL;
}

static bool add_version(struct epochs *epochs)
{
	uint8_t *values = copy_chosen(epochs->settled);

	if (values && ARRAY_PUSH(&epochs->versions, values))
		return true;
	free(values);
	epochs->out_of_memory = true;
	return false;
}

bool tcsi_epochs_init(struct epochs *epochs, struct evidence *settled)
{
	*epochs = (struct epochs){ .settled = settled,
				   .misplaced = calloc(settled->variable_count, sizeof(bool)),
				   .values = copy_chosen(settled) };
	return epochs->misplaced && epochs->values && add_version(epochs);
}

void tcsi_epochs_clear(struct epochs *epochs)
{
	for (size_t i = 0; i < epochs->versions.count; i++)
		free(epochs->versions.items[i]);
	free(epochs->versions.items);
	free(epochs->list.items);
	free(epochs->assigned.items);
	free(epochs->misplaced);
	free(epochs->values);
}

void tcsi_epochs_begin(struct epochs *epochs, struct source *source, struct packet_place start)
{
	epochs->out_of_memory |= !ARRAY_PUSH(&epochs->list, (struct epoch){ source, start, 0 });
}

static size_t count_conflicts(const struct epochs *epochs, const uint8_t *version)
{
	size_t conflicts = 0;

	for (size_t i = 0; i < epochs->assigned.count; i++) {
		uint32_t variable = epochs->assigned.items[i];

		conflicts += (version[variable] | epochs->values[variable]) == TRUTH_BOTH;
	}
	return conflicts;
}

/* The first that agrees with the last epoch, or else a new one, or else the closest. */
static size_t find_version(struct epochs *epochs)
{
	size_t closest = 0, fewest = SIZE_MAX;

	for (size_t i = 0; fewest && i < epochs->versions.count; i++) {
		size_t conflicts = count_conflicts(epochs, epochs->versions.items[i]);

		closest = conflicts < fewest ? i : closest;
		fewest = MIN(fewest, conflicts);
	}
	return fewest && epochs->versions.count < MOST_VERSIONS && add_version(epochs)
		       ? epochs->versions.count - 1
		       : closest;
}

void tcsi_epochs_end(struct epochs *epochs)
{
	size_t index = find_version(epochs);
	uint8_t *version = epochs->versions.items[index];

	if (!epochs->out_of_memory)
		epochs->list.items[epochs->list.count - 1].version = index;
	while (epochs->assigned.count) {
		uint32_t variable = epochs->assigned.items[--epochs->assigned.count];

		if (version[variable] == TRUTH_OPEN)
			version[variable] = epochs->values[variable];
		epochs->misplaced[variable] |= version[variable] != epochs->values[variable];
		epochs->values[variable] = TRUTH_OPEN;
	}
}

/* Takes over a walk's assumptions. False if the epoch contradicts one. */
static bool assign(struct epochs *epochs, const struct walks *walks, uint32_t assumed)
{
	for (const struct assumption *all = walks->assumptions.items; assumed;
	     assumed = all[assumed].earlier) {
		uint32_t variable = all[assumed].variable;

		if (epochs->values[variable] == TRUTH_OPEN) {
			epochs->values[variable] = all[assumed].value;
			epochs->out_of_memory |= !ARRAY_PUSH(&epochs->assigned, variable);
		}
		if (epochs->values[variable] != all[assumed].value)
			return false;
	}
	return true;
}

/* Fills in the epoch's values until they leave one walk. False if they leave none. */
static bool fit(struct epochs *epochs, struct walks *walks, struct explored rest)
{
	const uint8_t *known = walks->values;
	size_t used;

	/* What all walks need comes first, so that no free choice gets in its way. */
	if (tcsi_walks_explore(walks, rest.start, rest.stretches, rest.count, &used) !=
		    WALKS_MEET ||
	    !assign(epochs, walks, walks_end(walks)->assumed))
		return false;
	walks->values = epochs->values;
	while (rest.count && tcsi_walks_explore(walks, rest.start, rest.stretches, rest.count,
						&used) == WALKS_MEET) {
		uint32_t first = 0;

		tcsi_walks_prune(walks);
		for (size_t i = 0; !first && i < walks->edges.count; i++)
			first = walks->edges.items[i].assumed;
		if (first) {
			assign(epochs, walks, first);
			continue;
		}
		rest.start = walks_end(walks)->position;
		rest.stretches += used;
		rest.count -= used;
	}
	walks->values = known;
	return !rest.count;
}

/* Whether any walk, even one that died, met a switched site. */
static bool met_switched(const struct epochs *epochs, const struct walks *walks)
{
	for (size_t i = 1; i < walks->assumptions.count; i++)
		if (is_switched(epochs->settled, walks->assumptions.items[i].variable))
			return true;
	return false;
}

/* The decoder may go wrong anywhere in these stretches. */
static void doubt_all(struct evidence *evidence, const struct explored *explored)
{
	tcsi_evidence_doubt(evidence, explored->start.pc, REACH_NEXT_ADDRESS);
	for (size_t i = 0; i + 1 < explored->count; i++)
		tcsi_evidence_doubt(evidence, tcsi_position_after(&explored->stretches[i]).pc,
				    REACH_NEXT_ADDRESS);
}

bool tcsi_epochs_take(struct epochs *epochs, struct walks *walks, const struct explored *explored)
{
	if (epochs->out_of_memory || !met_switched(epochs, walks))
		return false;
	if (explored->outcome != WALKS_MEET) {
		doubt_all(epochs->settled, explored);
		return false;
	}
	if (fit(epochs, walks, *explored))
		return false;
	tcsi_epochs_end(epochs);
	tcsi_epochs_begin(epochs, epochs->list.items[epochs->list.count - 1].source,
			  explored->place);
	if (!fit(epochs, walks, *explored))
		doubt_all(epochs->settled, explored);
	return true;
}
