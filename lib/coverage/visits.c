// SPDX-License-Identifier: BSD-3-Clause
#include "coverage/visits.h"

#include <stdlib.h>

/* Beyond this many searches, the remaining loops are all cut in one. */
#define MOST_SEARCHES 16

static const struct block_edge *edge_of(const struct body *body, const struct visited_block *from,
					unsigned which)
{
	const struct body_block *block = &body->blocks.items[from->block];

	return which ? &block->jump : &block->fall;
}

static int compare_block(const void *key, const void *item)
{
	return COMPARE(*(const uint32_t *)key, ((const struct visited_block *)item)->block);
}

static struct visited_block *member(const struct block_set *set, uint32_t block)
{
	return bsearch(&block, set->items, set->count, sizeof(*set->items), compare_block);
}

static bool forks(const struct body *body, const struct visited_block *from)
{
	return edge_of(body, from, 0)->to != NO_BLOCK && edge_of(body, from, 1)->to != NO_BLOCK;
}

static void mark_entered(const struct body *body, struct block_set *set)
{
	for (uint32_t i = 0; i < body->blocks.count; i++) {
		const struct body_block *block = &body->blocks.items[i];
		struct visited_block *fall, *jump;

		if (member(set, i))
			continue;
		fall = member(set, block->fall.to);
		jump = member(set, block->jump.to);
		if (fall)
			fall->entered = true;
		if (jump)
			jump->entered = true;
	}
}

/*
 * The loop runs from `head` down the path to `tail`. A round that leaves the set and comes back is
 * counted where it comes back, so the edge to cut is one that such a round goes past.
 */
static struct visited_block *choose_cut(const struct body *body, struct visited_block *head,
					struct visited_block *tail)
{
	const struct visited_block *to = head;

	for (struct visited_block *from = tail;; to = from, from = from->parent) {
		if (to->entered && forks(body, from))
			return from;
		if (from == head)
			return tail;
	}
}

/* Cuts one loop and returns true; or with `all`, cuts every loop where it closes. */
static bool cut_loop(const struct body *body, struct block_set *set, bool all)
{
	for (size_t i = 0; i < set->count; i++) {
		set->items[i].state = UNSEEN;
		set->items[i].next_edge = 0;
		set->items[i].parent = NULL;
	}
	for (size_t i = 0; i < set->count; i++) {
		struct visited_block *now = set->items[i].state == UNSEEN ? &set->items[i] : NULL;

		while (now) {
			unsigned which = now->next_edge++;
			struct visited_block *next;

			now->state = which < 2 ? ON_PATH : DONE;
			if (now->state == DONE) {
				now = now->parent;
				continue;
			}
			next = now->cut[which] ? NULL : member(set, edge_of(body, now, which)->to);
			if (next && next->state == UNSEEN) {
				next->parent = now;
				now = next;
			} else if (next && next->state == ON_PATH && all) {
				now->cut[which] = true;
			} else if (next && next->state == ON_PATH) {
				mark_entered(body, set);
				now = choose_cut(body, next, now);
				now->cut[now->next_edge - 1] = true;
				return true;
			}
		}
	}
	return false;
}

uint64_t tcsi_count_visits(const struct body *body, struct block_set *set, bool loops)
{
	uint64_t visits = 0;

	for (unsigned search = 0; loops && cut_loop(body, set, search == MOST_SEARCHES); search++)
		;
	for (size_t i = 0; i < set->count; i++) {
		const struct visited_block *from = &set->items[i];

		for (unsigned which = 0; which < 2; which++) {
			const struct block_edge *edge = edge_of(body, from, which);
			struct visited_block *to = member(set, edge->to);

			if (to && !from->cut[which] && !(from->loops_outside && to <= from))
				to->from_inside += edge->count;
		}
	}
	for (size_t i = 0; i < set->count; i++)
		visits += set->items[i].count - MIN(set->items[i].count, set->items[i].from_inside);
	return visits;
}
