// SPDX-License-Identifier: BSD-3-Clause
#include "patches/reading.h"

#include <stdlib.h>

#include "infer/register_traits.h"

/* Loops that depend on data make stretches that never come again, so the tables start over here. */
#define MOST_EFFECTS (1 << 18)
#define DEEPEST_KEPT_STACK 64
/* How many failures are tried under the loosest regime, and from how many explorations back. */
#define MOST_RETRIALS 256
#define LOOK_BACK 16

struct known_stretch {
	struct stretch_key {
		struct stretch stretch;
		uint64_t pc;
		uint64_t state;
	} key;
	unsigned entries_read; /* the most of any stack */
};

/* What a stretch does to a position whose stack has these entries on top. */
struct effect {
	struct effect_key {
		uint64_t stretch; /* its index */
		uint64_t stack; /* a digest */
	} key;
	struct position after; /* its stack is STACK_EMPTIED, or else comes from the rest */
	uint32_t pops;
	uint32_t first_push, pushes;
};

struct waypoint {
	size_t index; /* in the batch */
	struct position position;
};

struct evidence_reader {
	struct evidence *evidence;
	struct walks *walks;
	struct reading reading;
	struct table stretches, effects;
	ARRAY(uint64_t) pushes;
	uint8_t *open_values; /* for trials under the loosest regime */
	struct position position;
	struct waypoint recent[LOOK_BACK];
	size_t recent_count;
	struct stretch_reader trace;
};

struct unit_variables tcsi_unit_variables(const struct settlement *settlement, size_t source)
{
	uint32_t first = settlement->code.variable_count + 2 * (uint32_t)source;
	bool is_open = source_is_inferred(settlement->sources[source]) &&
		       tcsi_trait_is_open(settlement->capture, TRAIT_RETURN_STACK);

	return (struct unit_variables){ first, first + 1, !is_open };
}

static struct stretch_key key_of(const struct evidence_reader *reader,
				 const struct stretch *stretch)
{
	const struct position *position = &reader->position;
	const struct unit_variables *unit = &reader->walks->unit;
	const uint8_t *known = reader->evidence->known;

	return (struct stretch_key){ *stretch, position->pc,
				     position->state | (unsigned)position->misses_calls << 3 |
					     (unsigned)position->in_leaf << 4 |
					     (unsigned)unit->given << 5 |
					     (unsigned)known[unit->return_stack] << 6 |
					     (unsigned)known[unit->waits] << 8 };
}

static struct effect_key effect_key_of(const struct evidence_reader *reader,
				       const struct known_stretch *known, uint32_t stack)
{
	return (struct effect_key){ table_index(&reader->stretches, known),
				    stack_digest(&reader->walks->stacks, stack,
						 known->entries_read) };
}

static bool recall(struct evidence_reader *reader, const struct stretch_key *key)
{
	const struct known_stretch *known = tcsi_table_find(&reader->stretches, key);
	struct call_stacks *stacks = &reader->walks->stacks;
	uint32_t stack = reader->position.stack;
	const struct effect *effect;
	struct effect_key wanted;

	if (!known)
		return false;
	wanted = effect_key_of(reader, known, stack);
	effect = tcsi_table_find(&reader->effects, &wanted);
	if (!effect)
		return false;
	reader->position = effect->after;
	if (effect->after.stack == STACK_EMPTIED)
		return true;
	for (uint32_t i = 0; i < effect->pops; i++)
		stack = stack_top(stacks, stack)->below;
	reader->position.stack = stack_with_all(
		stacks, stack, reader->pushes.items + effect->first_push, effect->pushes);
	return true;
}

/* `before` is the stack that the stretch began with. False when memory runs out. */
static bool remember(struct evidence_reader *reader, const struct stretch_key *key, uint32_t before)
{
	const struct call_stacks *stacks = &reader->walks->stacks;
	struct effect effect = { .after = reader->position,
				 .first_push = (uint32_t)reader->pushes.count };
	struct known_stretch *known = tcsi_table_get(&reader->stretches, key);
	uint32_t after = effect.after.stack;
	struct effect *slot;

	if (!known)
		return false;
	known->entries_read = MAX(known->entries_read, reader->walks->entries_read);
	effect.key = effect_key_of(reader, known, before);
	while (effect.after.stack != STACK_EMPTIED &&
	       stack_top(stacks, before)->digest != stack_top(stacks, after)->digest) {
		if (stack_top(stacks, before)->depth > stack_top(stacks, after)->depth) {
			before = stack_top(stacks, before)->below;
			effect.pops++;
		} else {
			after = stack_top(stacks, after)->below;
			effect.pushes++;
		}
	}
	slot = ARRAY_RESERVE(&reader->pushes, effect.pushes + 1)
		       ? tcsi_table_get(&reader->effects, &effect.key)
		       : NULL;
	if (!slot)
		return false;
	reader->pushes.count += stack_copy(stacks, effect.after.stack, effect.pushes,
					   reader->pushes.items + reader->pushes.count);
	*slot = effect;
	return true;
}

/* Whether the trace up to a failure can be walked if nothing is known and all may change. */
static bool is_explicable(struct evidence_reader *reader, size_t end)
{
	struct waypoint from =
		reader->recent[reader->recent_count < LOOK_BACK ? 0
								: reader->recent_count % LOOK_BACK];
	struct walks *walks = reader->walks;
	enum exploration outcome = WALKS_MEET;

	walks->regime = LOOSEST_REGIME;
	walks->values = reader->open_values;
	for (size_t used; outcome == WALKS_MEET && from.index < end; from.index += used) {
		outcome = tcsi_walks_explore(walks, from.position, reader->trace.batch + from.index,
					     end - from.index, &used);
		if (outcome == WALKS_MEET)
			from.position = walks_end(walks)->position;
	}
	walks->regime = reader->evidence->regime;
	walks->values = reader->evidence->known;
	return outcome != WALKS_DIE;
}

static void forget_effects(struct evidence_reader *reader)
{
	tcsi_table_empty(&reader->stretches);
	tcsi_table_empty(&reader->effects);
	reader->pushes.count = 0;
}

/* Returns how many stretches it took. */
static size_t explore(struct evidence_reader *reader, size_t index, const struct stretch_key *key)
{
	const struct stretch *stretches = reader->trace.batch + index;
	struct evidence *evidence = reader->evidence;
	struct position start = reader->position;
	size_t used;
	enum exploration outcome = tcsi_walks_explore(reader->walks, start, stretches,
						      reader->trace.count - index, &used);

	reader->position =
		tcsi_evidence_take(evidence, reader->walks, outcome, start, stretches, used);
	/* The key has what was known of the unit, and another source must learn that for itself. */
	if (outcome == WALKS_MEET && used == 1 &&
	    key->state >> 6 == key_of(reader, stretches).state >> 6)
		evidence->out_of_memory |= !remember(reader, key, start.stack);
	/* A stretch that has been met before fits only the epoch in which it was. */
	if (reader->reading.epochs &&
	    tcsi_epochs_take(reader->reading.epochs, reader->walks,
			     &(struct explored){ outcome, start, reader->trace.starts[index],
						 stretches, used }))
		forget_effects(reader);
	if (outcome == WALKS_DIE) {
		evidence->explicable +=
			evidence->failures <= MOST_RETRIALS && is_explicable(reader, index + used);
		reader->recent_count = 0;
	}
	return used;
}

/* Between batches, all but the present stack is dropped. False when memory runs out. */
static bool tidy(struct evidence_reader *reader)
{
	struct call_stacks *stacks = &reader->walks->stacks;
	uint64_t entries[DEEPEST_KEPT_STACK];
	unsigned count = stack_copy(stacks, reader->position.stack, DEEPEST_KEPT_STACK, entries);

	if (!call_stacks_reset(stacks))
		return false;
	reader->position.stack = stack_with_all(stacks, STACK_EMPTY, entries, count);
	reader->recent_count = 0;
	if (reader->effects.count > MOST_EFFECTS)
		forget_effects(reader);
	return true;
}

static void take_batch(struct evidence_reader *reader)
{
	for (size_t i = 0; i < reader->trace.count;) {
		struct stretch_key key = key_of(reader, &reader->trace.batch[i]);

		reader->recent[reader->recent_count++ % LOOK_BACK] =
			(struct waypoint){ i, reader->position };
		i += recall(reader, &key) ? 1 : explore(reader, i, &key);
	}
	reader->evidence->out_of_memory |= reader->walks->out_of_memory ||
					   reader->walks->stacks.out_of_memory || !tidy(reader);
}

static bool may_go_on(const struct evidence_reader *reader)
{
	const struct evidence *evidence = reader->evidence;

	return !evidence->out_of_memory && evidence->failures < reader->reading.failures &&
	       evidence->explicable < reader->reading.explicable &&
	       (!reader->walks->saw_key_writer || evidence->regime.changing);
}

static struct tcs_error *read_source(struct evidence_reader *reader, struct source *source)
{
	struct stretch_reader *trace = &reader->trace;

	memset(trace, 0, sizeof(*trace));
	trace->keeps_packets = reader->evidence->regime.changing;
	reader->position = (struct position){ 0 };
	reader->open_values[reader->walks->unit.return_stack] =
		reader->walks->unit.given
			? reader->evidence->known[reader->walks->unit.return_stack]
			: TRUTH_OPEN;
	if (reader->reading.epochs) {
		tcsi_epochs_begin(reader->reading.epochs, source, (struct packet_place){ 0 });
		forget_effects(reader);
	}
	if (tcsi_reader_open(&trace->packets, source))
		while (may_go_on(reader) && tcsi_stretches_read(trace))
			take_batch(reader);
	if (reader->reading.epochs)
		tcsi_epochs_end(reader->reading.epochs);
	reader->evidence->unchecked |= trace->has_other_elements;
	return tcsi_reader_close(&trace->packets);
}

struct tcs_error *tcsi_read_evidence(const struct settlement *settlement, struct evidence *evidence,
				     struct walks *walks, struct reading reading, bool *whole)
{
	struct evidence_reader *reader = calloc(1, sizeof(*reader));
	struct tcs_error *error = NULL;

	if (!reader)
		return tcsi_error_memory();
	reader->evidence = evidence;
	reader->walks = walks;
	reader->reading = reading;
	reader->stretches = TABLE_OF(struct known_stretch, struct stretch_key);
	reader->effects = TABLE_OF(struct effect, struct effect_key);
	reader->open_values = calloc(evidence->variable_count, 1);
	evidence->out_of_memory |= !reader->open_values || !call_stacks_reset(&walks->stacks);
	walks->regime = evidence->regime;
	walks->values = evidence->known;
	for (size_t i = 0; !error && i < settlement->source_count && may_go_on(reader); i++) {
		walks->unit = tcsi_unit_variables(settlement, i);
		error = read_source(reader, settlement->sources[i]);
	}
	*whole = may_go_on(reader);
	tcsi_table_clear(&reader->stretches);
	tcsi_table_clear(&reader->effects);
	free(reader->pushes.items);
	free(reader->open_values);
	free(reader);
	return error || !evidence->out_of_memory ? error : tcsi_error_memory();
}
