// SPDX-License-Identifier: BSD-3-Clause
/* Turns counts of ranges at run-time addresses into counts of each build's own instructions. */
#include "coverage/binaries.h"

#include <stdlib.h>

#include "coverage/kernel_text.h"
#include "flow/pieces.h"
#include "image/image_private.h"
#include "image/instructions/isa.h"
#include "image/kernel/patched.h"
#include "pass/pass.h"
#include "pass/restore.h"

struct known_image {
	const struct tcs_image *image;
	size_t number; /* of its object, plus one */
};

struct collector {
	struct binaries *objects;
	struct table images;
	const struct tcs_decoder *decoder;
};

bool tcsi_same_build(const struct tcs_image *a, const struct tcs_image *b)
{
	const struct build_id *first = tcsi_image_build_id(a), *second = tcsi_image_build_id(b);

	if (tcsi_build_id_known(first) || tcsi_build_id_known(second))
		return tcsi_build_id_equal(first, second);
	if (a->segments.count != b->segments.count || !a->code != !b->code)
		return false;
	for (size_t i = 0; i < a->segments.count; i++) {
		const struct image_segment *x = &a->segments.items[i], *y = &b->segments.items[i];

		if (x->address != y->address || x->size != y->size ||
		    memcmp(x->bytes, y->bytes, (size_t)x->size) != 0)
			return false;
	}
	return true;
}

/* The loader of another kernel may put a module's sections at other offsets. */
static bool same_layout(const struct tcs_image *a, const struct tcs_image *b)
{
	if (!a->code || a->code->header.e_type != ET_REL)
		return true;
	if (a->segments.count != b->segments.count)
		return false;
	for (size_t i = 0; i < a->segments.count; i++)
		if (a->segments.items[i].address != b->segments.items[i].address)
			return false;
	return true;
}

static int richness(const struct tcs_image *image)
{
	return image->code
		       ? 2 * tcsi_elf_has_lines(image->names) + tcsi_elf_has_symbols(image->code)
		       : 0;
}

/* Of two copies, one may be stripped. */
static bool is_better_copy(const struct tcs_image *a, const struct tcs_image *b)
{
	if (richness(a) != richness(b))
		return richness(a) > richness(b);
	return strcmp(a->path, b->path) < 0;
}

static struct binary *object_of(struct collector *collector, struct tcs_image *image)
{
	struct known_image *known = table_get_sized(&collector->images, &image, sizeof(void *));
	struct binaries *objects = collector->objects;

	if (!known)
		return NULL;
	for (size_t i = 0; !known->number && i < objects->list.count; i++) {
		struct binary *object = &objects->list.items[i];

		if (!tcsi_same_build(object->image, image) || !same_layout(object->image, image))
			continue;
		known->number = i + 1;
		if (is_better_copy(image, object->image))
			object->image = image;
	}
	if (!known->number) {
		if (!ARRAY_PUSH(
			    &objects->list,
			    (struct binary){ .image = image,
					     .taken = TABLE_OF(struct taken_branch, uint64_t) }))
			return NULL;
		known->number = objects->list.count;
	}
	return &objects->list.items[known->number - 1];
}

/* Until they are settled, levels hold the change in the count, modulo 2^64. */
static bool add_count(struct collector *collector, const struct tcs_count *count)
{
	const struct tcs_range *range = &count->range;
	struct pieces pieces = pieces_of(count->context, range);
	const char *test = tcsi_test_of(collector->decoder, count->context);

	while (pieces.mapping) {
		struct binary *object = object_of(collector, pieces.mapping->image);
		uint64_t bias = pieces.mapping->bias, start = pieces.address - bias;
		uint64_t last = range->end - range->last_size - bias;
		struct taken_branch *taken;

		if (!object)
			return false;
		object->ran = true;
		if (range->flags & TCS_RANGE_SUSPECT)
			return true;
		tcsi_pieces_take(&pieces, pieces.mapping->end);
		if (!ARRAY_PUSH(&object->levels,
				(struct level){ start, count->times, range->isa }) ||
		    !ARRAY_PUSH(&object->levels,
				(struct level){ pieces.address - bias, -count->times, range->isa }))
			return false;
		if (test &&
		    !ARRAY_PUSH(&object->tested,
				(struct tested_range){ start, pieces.address - bias, test }))
			return false;
		if (range->flags & TCS_RANGE_OUTCOME_TRACED)
			object->outcomes_traced = true;
		else if (range->count > 1 || !branch_can_leave(range->branch))
			object->outcomes_untraced = true;
		if (pieces.instructions ||
		    !(range->flags & (TCS_RANGE_TAKEN | TCS_RANGE_CONDITION_FAILED)))
			continue;
		taken = table_get_sized(&object->taken, &last, sizeof(last));
		if (!taken)
			return false;
		taken->count += count->times;
	}
	return true;
}

static void settle_levels(struct binary *object)
{
	struct level *levels = object->levels.items, now = { 0 };
	size_t kept = 0;

	SORT_BY_ADDRESS(&object->levels);
	for (size_t i = 0; i < object->levels.count; i++) {
		now.start = levels[i].start;
		now.count += levels[i].count;
		if (levels[i].count <= INT64_MAX)
			now.isa = levels[i].isa;
		if (i + 1 == object->levels.count || levels[i + 1].start != now.start)
			levels[kept++] = now;
	}
	object->levels.count = kept;
}

/* What the user gave, and what the traced processes had mapped, whether or not it ran. */
static bool add_idle_code(struct collector *collector, const struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = tcsi_pass_capture(decoder);
	struct table spaces = TABLE_OF(const void *, const void *);
	const struct tcs_count *count;
	bool ok = true;

	for (size_t i = 0; i < capture->given.count; i++) {
		const struct given_file *file = &capture->given.items[i];
		struct binary *object = file->image ? object_of(collector, file->image) : NULL;

		if (file->image && !object)
			return false;
		if (object)
			object->given = true;
	}
	for (size_t i = 0; ok && (count = tcs_decoder_count_at(decoder, i)); i++) {
		const struct space *space = context_of(count->context)->space;
		size_t known = spaces.count;

		ok = table_get_sized(&spaces, &space, sizeof(void *));
		if (spaces.count == known)
			continue;
		for (size_t j = 0; ok && j < space->mappings.count; j++)
			ok = object_of(collector, space->mappings.items[j].public.image);
	}
	tcsi_table_clear(&spaces);
	return ok;
}

static int compare_objects(const void *left, const void *right)
{
	const struct tcs_image *a = ((const struct binary *)left)->image;
	const struct tcs_image *b = ((const struct binary *)right)->image;
	int order = strcmp(tcs_image_name(a), tcs_image_name(b));

	if (!order)
		order = strcmp(a->path, b->path);
	return order ? order : COMPARE(a->segments.items[0].address, b->segments.items[0].address);
}

bool tcsi_binaries_collect(struct binaries *objects, const struct tcs_decoder *decoder)
{
	struct collector collector = { objects, TABLE_OF(struct known_image, const void *),
				       decoder };
	const struct tcs_count *count;
	bool ok = add_idle_code(&collector, decoder);

	for (size_t i = 0; ok && (count = tcs_decoder_count_at(decoder, i)); i++)
		ok = add_count(&collector, count);
	tcsi_table_clear(&collector.images);
	for (size_t i = 0; ok && i < objects->list.count; i++) {
		settle_levels(&objects->list.items[i]);
		ok = tcsi_binary_patch(&objects->list.items[i], decoder);
	}
	if (objects->list.count)
		qsort(objects->list.items, objects->list.count, sizeof(struct binary),
		      compare_objects);
	return ok;
}

void tcsi_binaries_clear(struct binaries *objects)
{
	for (size_t i = 0; i < objects->list.count; i++) {
		free(objects->list.items[i].levels.items);
		free(objects->list.items[i].tested.items);
		tcsi_table_clear(&objects->list.items[i].taken);
		tcsi_patched_text_free(objects->list.items[i].text);
	}
	free(objects->list.items);
}
