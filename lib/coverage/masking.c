// SPDX-License-Identifier: BSD-3-Clause
/*
 * Masking MC/DC. A condition decides the result if its other way could have led to the other exit,
 * with all the conditions that were evaluated staying as they were.
 */
#include "coverage/decisions.h"

bool tcsi_decision_is_tree(const struct condition *conditions, unsigned count)
{
	unsigned inner_edges = 0;

	for (unsigned i = 0; i < 2 * count; i++)
		inner_edges += conditions[i / 2].next[i % 2] < FIRST_EXIT;
	return inner_edges < count;
}

static void credit(struct condition *conditions, unsigned count, const struct vector *vector,
		   uint64_t times)
{
	bool can_differ[FIRST_EXIT + 2] = { false };

	can_differ[FIRST_EXIT + !vector->exit] = true;
	for (unsigned i = count; i-- > 0;) {
		const uint8_t *next = conditions[i].next;
		bool way = vector->ways[i] > 0;

		if (vector->ways[i] < 0)
			can_differ[i] = can_differ[next[0]] || can_differ[next[1]];
		else if (can_differ[next[!way]])
			conditions[i].decided[way] += times;
	}
}

/* Clears the vector, and gives it a path that leads to a condition. */
static void lead_to(const struct condition *conditions, unsigned index, struct vector *vector)
{
	memset(vector->ways, -1, sizeof(vector->ways));
	for (unsigned i = index; i-- > 0;) {
		if (conditions[i].next[0] != index && conditions[i].next[1] != index)
			continue;
		vector->ways[i] = (int8_t)(conditions[i].next[1] == index);
		index = i;
	}
}

void tcsi_credit_counts(struct condition *conditions, unsigned count)
{
	for (unsigned i = 0; i < 2 * count; i++) {
		struct vector vector;

		if (conditions[i / 2].next[i % 2] < FIRST_EXIT)
			continue;
		lead_to(conditions, i / 2, &vector);
		vector.ways[i / 2] = (int8_t)(i % 2);
		vector.exit = conditions[i / 2].next[i % 2] - FIRST_EXIT;
		credit(conditions, count, &vector, conditions[i / 2].count[i % 2]);
	}
}

bool tcsi_credit_path(struct condition *conditions, unsigned count, uint64_t path, uint64_t times)
{
	unsigned left = 63, now = 0;
	struct vector vector;

	while (left && !(path >> left))
		left--;
	memset(vector.ways, -1, sizeof(vector.ways));
	while (left && now < FIRST_EXIT) {
		vector.ways[now] = (int8_t)(path >> --left & 1);
		now = conditions[now].next[path >> left & 1];
	}
	if (left || now < FIRST_EXIT)
		return false;
	vector.exit = now - FIRST_EXIT;
	credit(conditions, count, &vector, times);
	return true;
}

/* Of a vector's own path and that with one condition flipped, the one that is behind moves on. */
static void advance(const struct condition *conditions, unsigned *own, unsigned *flipped,
		    unsigned way)
{
	unsigned *behind = *own < *flipped ? own : flipped;

	*behind = conditions[*behind].next[way];
}

bool tcsi_find_vector(const struct condition *conditions, unsigned count, unsigned index,
		      unsigned way, struct vector *vector)
{
	/* For each pair of places, the way on which the two paths never meet, plus one; or 0. */
	uint8_t apart[FIRST_EXIT + 2][FIRST_EXIT + 2] = { { 0 } };
	unsigned own, flipped;

	apart[FIRST_EXIT][FIRST_EXIT + 1] = apart[FIRST_EXIT + 1][FIRST_EXIT] = 1;
	for (unsigned behind = count; --behind > index;)
		for (unsigned ahead = behind + 1; ahead < FIRST_EXIT + 2; ahead++)
			for (uint8_t step = 0; step < 2; step++)
				if (apart[conditions[behind].next[step]][ahead])
					apart[behind][ahead] = apart[ahead][behind] = step + 1;
	own = conditions[index].next[way];
	flipped = conditions[index].next[!way];
	if (!apart[own][flipped])
		return false;
	lead_to(conditions, index, vector);
	vector->ways[index] = (int8_t)way;
	while (own < FIRST_EXIT) {
		unsigned step = apart[own][flipped] - 1U;

		if (own < flipped)
			vector->ways[own] = (int8_t)step;
		advance(conditions, &own, &flipped, step);
	}
	vector->exit = own - FIRST_EXIT;
	return true;
}
