// SPDX-License-Identifier: BSD-3-Clause
#include "flow/paths.h"

#include "image/instructions/isa.h"
#include "protocol/quick.h"
#include "util/pages.h"

#define FIRST_SLOT_BITS 6
/* A loop over random data would fill the table with paths that never come again. */
#define MOST_LONGER 96

static size_t slot_count(const struct path_table *table)
{
	return table->slots ? (size_t)1 << (64 - table->shift) : 0;
}

static bool has_room(const struct path_cache *cache)
{
	return cache->pool.size + cache->unpooled < cache->limit;
}

static bool slots_are_pooled(size_t count)
{
	return count * sizeof(struct path_slot) < HUGE_PAGE;
}

static struct path_slot *new_slots(struct path_cache *cache, size_t count)
{
	size_t size = count * sizeof(struct path_slot);
	struct path_slot *slots = slots_are_pooled(count)
					  ? pool_take(&cache->pool, size, CACHE_LINE)
					  : allocate_pages(size);

	cache->unpooled += slots && !slots_are_pooled(count) ? size : 0;
	return slots ? memset(slots, 0xff, size) : NULL;
}

static void free_slots(struct path_cache *cache, struct path_slot *slots, size_t count)
{
	if (slots_are_pooled(count))
		return;
	cache->unpooled -= count * sizeof(*slots);
	free(slots);
}

void tcsi_path_cache_clear(struct path_cache *cache)
{
	for (size_t i = 0; i < cache->tables.count; i++) {
		struct path_table *table =
			((struct path_cache_entry *)table_entry(&cache->tables, i))->table;

		if (table) {
			free_slots(cache, table->slots, slot_count(table));
			free(table->paths.items);
			free(table->compact.items);
			free(table->range_numbers.items);
			free(table->first_numbers.items);
		}
		free(table);
	}
	tcsi_pool_clear(&cache->pool);
	tcsi_table_clear(&cache->tables);
	*cache = PATH_CACHE_EMPTY;
}

/* The slot that has the key, or the free one where it belongs. */
static struct path_slot *probe(const struct path_table *table, uint32_t start, uint64_t atoms)
{
	size_t mask = slot_count(table) - 1, i = path_hash(start, atoms, table->shift);

	while (table->slots[i].atoms != FREE_SLOT &&
	       (table->slots[i].atoms != atoms || table->slots[i].start != start))
		i = (i + 1) & mask;
	return &table->slots[i];
}

static struct path *short_path_at(const struct path_table *table, uint32_t start, uint64_t atoms)
{
	const struct path_slot *slot = probe(table, start, short_key(atoms));

	return slot->atoms == FREE_SLOT ? NULL : slot->path;
}

static bool resize(struct path_table *table, unsigned shift)
{
	size_t before = slot_count(table);
	struct path_slot *old = table->slots,
			 *slots = new_slots(table->cache, (size_t)1 << (64 - shift));

	if (!slots)
		return false;
	table->slots = slots;
	table->shift = shift;
	for (size_t i = 0; i < before; i++)
		if (old[i].atoms != FREE_SLOT)
			*probe(table, old[i].start, old[i].atoms) = old[i];
	free_slots(table->cache, old, before);
	return true;
}

struct path_table *tcsi_path_table(struct path_cache *cache, struct code_span span)
{
	struct path_cache_entry *entry = tcsi_table_get(&cache->tables, &span);
	struct path_table *table;

	if (!entry || entry->table)
		return entry ? entry->table : NULL;
	table = malloc(sizeof(*table));
	if (!table)
		return NULL;
	*table = (struct path_table){ .cache = cache, .size = span.size };
	if (resize(table, 64 - FIRST_SLOT_BITS))
		return entry->table = table;
	free(table);
	return NULL;
}

static const struct path_slot *find(struct path_table *table, uint32_t start, uint64_t atoms)
{
	return path_find(table->slots, table->shift, start, atoms);
}

static const struct path_slot *add_slot(struct path_table *table, uint32_t start, uint64_t atoms,
					struct path *path)
{
	/* Slots in a pool are not freed, so they grow in larger steps. */
	unsigned growth = slots_are_pooled(slot_count(table)) ? 2 : 1;
	struct path_slot *slot;

	if (!path ||
	    (2 * table->used >= slot_count(table) && !resize(table, table->shift - growth)))
		return NULL;
	table->used++;
	slot = probe(table, start, atoms);
	*slot = (struct path_slot){
		atoms,
		start,
		path->next,
		{ path->joined->number,
		  path->instructions <= UINT16_MAX ? (uint16_t)path->instructions : 0,
		  path->range_count, path->calls },
		path
	};
	return slot;
}

/* What lies behind a path of one atom, to make longer ones quickly. */
struct links {
	struct path *after[2]; /* the next of one atom, by its outcome; NULL until it is needed */
	size_t longer; /* how many paths for whole packets begin with it */
};

static struct links *links_of(struct path *path)
{
	return (void *)((uint8_t *)(path->joined + 1) + sizeof(struct path_range *));
}

static struct path *allocate(struct path_table *table, unsigned joined, unsigned ranges)
{
	size_t size = sizeof(struct path) + joined * sizeof(struct path_range) +
		      ranges * sizeof(struct path_range *) +
		      (ranges == 1 ? sizeof(struct links) : 0);
	struct path *path = pool_take(&table->cache->pool, size, _Alignof(struct path));

	if (!path)
		return NULL;
	*path = (struct path){ .range_count = (uint8_t)ranges, .joined_count = (uint8_t)joined };
	if (ranges == 1)
		*links_of(path) = (struct links){ 0 };
	return ARRAY_PUSH(&table->paths, path) ? path : NULL;
}

/* It has no branch on how a range ends, since the processor could not predict that. */
static void join_ranges(struct path *path, const struct path_range *const *ranges, unsigned count,
			uint32_t number)
{
	struct path_range *joined = path->joined, sum = { .number = number };
	uint32_t kept = 0; /* a mask: all ones if the next range joins the sum */
	uint32_t instructions = 0;
	unsigned calls = 0;

	for (unsigned i = 0; i < count; i++) {
		const struct path_range *range = ranges[i];

		sum.first = (sum.first & kept) | (range->first & ~kept);
		sum.end = range->end;
		sum.instructions = (sum.instructions & kept) + range->instructions;
		sum.ending = range->ending;
		sum.low = MIN(sum.low | ~kept, range->first);
		sum.high = MAX(sum.high & kept, range->end);
		sum.ranges = (sum.ranges & kept) + 1;
		*joined = sum;
		joined += ends_joining(range);
		kept = ends_joining(range) - 1;
		instructions += range->instructions;
		calls += taken_bit(range) & branch_is_call(range->ending.branch);
	}
	path->instructions = instructions;
	path->calls = (uint8_t)calls;
}

static struct path *make_path(struct path_table *table, const struct path_range *const *ranges,
			      unsigned count, uint32_t next)
{
	unsigned joined_count = 1;
	struct path *path;

	for (unsigned i = 0; i + 1 < count; i++)
		joined_count += ends_joining(ranges[i]);
	path = allocate(table, joined_count, count);
	if (!path)
		return NULL;
	path->next = next;
	join_ranges(path, ranges, count, (uint32_t)table->paths.count - 1);
	/* The one range of a path is also its one joined range, and longer paths point to that. */
	memcpy(path->joined + joined_count,
	       count > 1 ? ranges : (const struct path_range *[]){ path->joined },
	       count * sizeof(struct path_range *));
	return path;
}

const struct path *tcsi_path_add_range(struct path_table *table, uint32_t start, bool taken,
				       const struct path_range *range, uint32_t next)
{
	struct path *path = short_path_at(table, start, 2U | taken);

	if (path)
		return path;
	path = make_path(table, &range, 1, next);
	return add_slot(table, start, short_key(2U | taken), path) ? path : NULL;
}

struct chain {
	const struct path_range *ranges[GROUP_ATOMS];
	unsigned count;
	uint32_t next;
};

/* Follows single atoms up to an indirect branch at most. False if one has no path. */
static bool follow(const struct path_table *table, struct path *path, uint64_t atoms,
		   struct chain *chain)
{
	for (unsigned count = 0; path; path = links_of(path)->after[atoms & 1]) {
		chain->ranges[count++] = path->joined;
		atoms >>= 1;
		if (atoms == 1 || path->next >= AFTER_INDIRECT) {
			chain->count = count;
			chain->next = path->next;
			return true;
		}
		if (!links_of(path)->after[atoms & 1])
			links_of(path)->after[atoms & 1] =
				short_path_at(table, path->next, 2 | (atoms & 1));
	}
	return false;
}

const struct path_slot *tcsi_path_get(struct path_table *table, uint32_t start, uint64_t key,
				      const uint8_t *packets, bool *is_new_code)
{
	const struct path_slot *slot = find(table, start, key);
	struct path *first, *path;
	struct group group;
	struct chain chain;

	if (slot || !has_room(table->cache))
		return slot;
	group = read_group(packets);
	if (key != packet_key(packets, group.size))
		return NULL;
	first = short_path_at(table, start, 2 | (group.atoms & 1));
	if (first && links_of(first)->longer == MOST_LONGER)
		return NULL;
	*is_new_code = !follow(table, first, group.atoms, &chain);
	if (*is_new_code || group.atoms >> chain.count != 1)
		return NULL;
	links_of(first)->longer++;
	path = make_path(table, chain.ranges, chain.count, chain.next);
	if (path)
		path->packet_ends = group.ends;
	return add_slot(table, start, key, path);
}

const struct path_slot *tcsi_path_get_short(struct path_table *table, uint32_t start,
					    uint64_t atoms)
{
	const struct path_slot *slot = find(table, start, short_key(atoms)), *first;
	struct chain chain;
	struct path *path;
	uint64_t own;

	if (slot)
		return slot;
	first = find(table, start, short_key(2 | (atoms & 1)));
	if (!first || !has_room(table->cache) || !follow(table, first->path, atoms, &chain))
		return first;
	/* With a return stack, atoms go on after a return. All that differ only there share a path.
	 */
	own = (atoms & ~(UINT64_MAX << chain.count)) | UINT64_C(1) << chain.count;
	path = short_path_at(table, start, own);
	if (!path) {
		path = make_path(table, chain.ranges, chain.count, chain.next);
		slot = add_slot(table, start, short_key(own), path);
	}
	return own == atoms ? slot : add_slot(table, start, short_key(atoms), path);
}
