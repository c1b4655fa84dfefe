/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_PATHS_H
#define TCS_FLOW_PATHS_H

/* Tables of paths, by their start and their atoms. Each belongs to one thread. */

#include "flow/path.h"
#include "util/pool.h"
#include "util/table.h"

/*
 * A path's key is its start, and either whole packets of atoms, as packet_key() gives them, or a
 * few atoms, as short_key() does. Those are at most this value, so a start has few enough of them
 * for all to be kept.
 */
#define SHORT_PATH 511
#define FREE_SLOT UINT64_MAX

/* For atoms from bit 0, with a further 1 above the last. The hash adds a start to it. */
static inline uint64_t short_key(uint64_t atoms)
{
	return atoms << 32;
}

/* Offsets must leave room for AFTER_INDIRECT. */
#define LONGEST_SPAN (AFTER_INDIRECT - 4)

/* The same bytes are the same span wherever they were loaded. */
struct code_span {
	const uint8_t *bytes;
	const struct patching *patching; /* whose doubts keep some ranges out of paths */
	const struct space *overlaid; /* if it has overlays, whose disputes do the same */
	uint32_t size;
	uint16_t aarch64;
	uint16_t waits_are_branches;
};

/* What is needed most of a path. Slots repeat it, to save a cache miss. */
struct path_summary {
	uint32_t number;
	uint16_t instructions; /* 0 if they do not fit */
	uint8_t range_count;
	uint8_t calls;
};

struct path_slot {
	uint64_t atoms; /* a short path may end before they do */
	uint32_t start;
	uint32_t next;
	struct path_summary summary;
	struct path *path;
};

/* What an event needs of a range. */
struct compact_range {
	uint32_t offsets[2];
	uint32_t instructions;
	struct range_ending ending;
};

/* Vectors read so many of a path's range numbers, however few it has. */
#define RANGE_NUMBERS_SLACK 16

struct path_table {
	struct path_cache *cache;
	uint32_t size; /* of its span */
	struct path_slot *slots;
	unsigned shift; /* from a hash to a slot's index */
	size_t used;
	ARRAY(struct path *) paths; /* by number */

	/* These are filled only as paths are reported range by range. */
	ARRAY(struct compact_range) compact; /* by the number of the range's own path */
	ARRAY(uint32_t) range_numbers; /* of each path, behind a copy of its `packet_ends` */
	ARRAY(uint32_t) first_numbers; /* by path: where they begin, or 0 if it has none yet */
};

struct path_cache {
	struct table tables;
	struct pool pool; /* of the paths and of small tables */
	size_t unpooled; /* the bytes of the other tables */
	size_t limit; /* from so many bytes in all, only paths of one atom are added */
	bool passed_wait; /* a walk has gone through a WFI or WFE, as one that has no atom */
};

struct path_cache_entry {
	struct code_span span;
	struct path_table *table;
};

#define PATH_CACHE_EMPTY                                                                     \
	((struct path_cache){ .tables = TABLE_OF(struct path_cache_entry, struct code_span), \
			      .limit = (size_t)32 << 20 })

void tcsi_path_cache_clear(struct path_cache *cache);

/* NULL when memory runs out. */
struct path_table *tcsi_path_table(struct path_cache *cache, struct code_span span);

static inline size_t path_hash(uint64_t start, uint64_t atoms, unsigned shift)
{
	return (size_t)((atoms + start) * UINT64_C(0x9e3779b97f4a7c15) >> shift);
}

/* NULL if it is not there. What is sought often thus ends up where the first look finds it. */
static ALWAYS_INLINE const struct path_slot *path_find(struct path_slot *slots, unsigned shift,
						       uint64_t start, uint64_t atoms)
{
	size_t home = path_hash(start, atoms, shift), i = home;
	struct path_slot found;

	for (; slots[i].atoms != atoms || slots[i].start != start;
	     i = (i + 1) & (UINT64_MAX >> shift))
		if (slots[i].atoms == FREE_SLOT)
			return NULL;
	found = slots[i];
	slots[i] = slots[home];
	slots[home] = found;
	return &slots[home];
}

/* Adds the path of one atom, unless it is there. NULL when memory runs out. */
const struct path *tcsi_path_add_range(struct path_table *table, uint32_t start, bool taken,
				       const struct path_range *range, uint32_t next);

/*
 * These find a path, or make it of those of single atoms if all are there and there is room. They
 * leave it in the slot where its hash leads. NULL if there is none; but the second then gives the
 * path of the first atom, if it can. `is_new_code` is set if some atom has no path of its own.
 */
const struct path_slot *tcsi_path_get(struct path_table *table, uint32_t start, uint64_t key,
				      const uint8_t *packets, bool *is_new_code);
const struct path_slot *tcsi_path_get_short(struct path_table *table, uint32_t start,
					    uint64_t atoms);

#endif
