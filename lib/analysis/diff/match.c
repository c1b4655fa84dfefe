// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/diff/match.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "image/functions/namesakes.h"
#include "pass/pass.h"
#include "util/strings.h"

/* An image of one side. Objects of one family are compared with each other. */
struct object {
	struct object_key {
		const struct tcs_image *image;
		uintptr_t is_baseline;
	} key;
	const char *name;
	size_t family; /* the index of its first member */
	struct build build;
	struct namesakes namesakes;
	size_t same_build; /* the next current object of it, by index plus one */
	const struct tcs_image *images[SIDES]; /* of a family's first member: one of each side */
	bool is_left; /* the other side has none of its exact name */
	bool one_build; /* all of its family is */
	bool sides[2]; /* of a family's first member: whether it has a current one, and a baseline
			*/
};

struct entry {
	struct diff_item *item;
	const struct object *object;
	const char *name; /* NULL if it can be matched with nothing */
	size_t length; /* of the name, without a clone's suffix */
	const char *unit;
	bool has_namesake;
	bool lacks_unit; /* it is static, and after LTO no file is recorded for it */
};

struct matcher {
	struct tcs_diff *diff;
	struct table objects;
	ARRAY(struct entry) entries;
	struct string_set names; /* those that no function has */
};

static struct object *object_at(const struct matcher *matcher, size_t index)
{
	return table_entry(&matcher->objects, index);
}

static struct tcs_error *add_objects(struct matcher *matcher, const struct diff_items *items,
				     bool is_baseline)
{
	for (size_t i = 0; i < items->list.count; i++) {
		const struct diff_item *row = &items->list.items[i];
		struct object *object = tcsi_table_get(
			&matcher->objects, &(struct object_key){ row->image, is_baseline });
		/* A row's image is const for the library's callers only. */
		struct tcs_image *image = (struct tcs_image *)(uintptr_t)row->image; // NOLINT
		const struct portable_image *portable;
		struct tcs_error *error;

		if (!object)
			return tcsi_error_memory();
		if (object->name)
			continue;
		object->name = image ? tcs_image_name(image) : "-";
		object->family = matcher->objects.count - 1;
		if (!image)
			continue;
		error = tcsi_describe_image(items->decoder, image, &portable);
		if (error)
			return error;
		object->build = portable->build;
		if (!tcsi_namesakes_read(&object->namesakes, image))
			return tcsi_error_memory();
	}
	return NULL;
}

/* Of a library's name without its version; 0 for any other name. */
static size_t library_length(const char *name)
{
	for (const char *at = name; (at = strstr(at, ".so")); at++)
		if (!at[3] || at[3] == '.')
			return (size_t)(at - name) + 3;
	return 0;
}

static bool are_one_build(const struct object *a, const struct object *b)
{
	return !memcmp(&a->build.identity, &b->build.identity, sizeof(a->build.identity));
}

static bool is_unmatched(const struct matcher *matcher, const struct object *object)
{
	return object->key.image &&
	       !object_at(matcher, object->family)->sides[!object->key.is_baseline];
}

/*
 * The current side's objects come first, so a family takes its name from there. Only the first
 * member of the baseline's family learns of it; the others follow when all have been joined.
 */
static bool join(struct matcher *matcher, const struct object *current,
		 const struct object *baseline)
{
	struct object *first = object_at(matcher, baseline->family);

	first->family = current->family;
	first->sides[false] = object_at(matcher, current->family)->sides[true] = true;
	return ARRAY_PUSH(&matcher->diff->renamings,
			  (struct renaming){ baseline->name, current->name });
}

/* The one program of a side that has no counterpart; NULL if there is none, or several. */
static const struct object *lone_program(const struct matcher *matcher, bool is_baseline)
{
	const struct object *found = NULL;

	for (size_t i = 0; i < matcher->objects.count; i++) {
		const struct object *object = object_at(matcher, i);

		if (object->key.is_baseline != is_baseline || object->family != i ||
		    library_length(object->name) || object->build.kind == BUILD_MODULE ||
		    object->build.kind == BUILD_VDSO || !is_unmatched(matcher, object))
			continue;
		if (found)
			return NULL;
		found = object;
	}
	return found;
}

/* Objects are of one family if they have one name; those left, but for a library's version. */
static bool group_by_name(struct matcher *matcher, bool exactly)
{
	struct named_family {
		const char *name;
		size_t first; /* plus one */
	} *family = NULL;
	struct table families = TABLE_OF(struct named_family, const char *);
	struct string_set names = { 0 };
	size_t i;

	for (i = 0; i < matcher->objects.count; i++) {
		struct object *object = object_at(matcher, i);
		size_t length = exactly ? 0 : library_length(object->name);
		const char *name;

		if (!exactly && !object->is_left)
			continue;
		name = tcsi_intern(&names,
				   strndup(object->name, length ? length : strlen(object->name)));
		family = name ? tcsi_table_get(&families, &name) : NULL;
		if (!family)
			break;
		family->first = family->first ? family->first : i + 1;
		object->family = family->first - 1;
		object_at(matcher, object->family)->sides[object->key.is_baseline] = true;
	}
	for (size_t j = 0; exactly && j < i; j++)
		object_at(matcher, j)->is_left = is_unmatched(matcher, object_at(matcher, j));
	tcsi_table_clear(&families);
	tcsi_string_set_clear(&names);
	return i == matcher->objects.count;
}

/* Pairs the objects of one build that are still unmatched, each side's in their order. */
static bool join_same_builds(struct matcher *matcher)
{
	struct same_build {
		struct identity identity;
		size_t first; /* a list of current objects, by index plus one */
	} * build;
	struct table builds = TABLE_OF(struct same_build, struct identity);
	bool ok = true;

	for (size_t i = matcher->objects.count; ok && i--;) {
		struct object *object = object_at(matcher, i);

		ok = (build = tcsi_table_get(&builds, &object->build.identity)) != NULL;
		if (ok && !object->key.is_baseline && object->key.image) {
			object->same_build = build->first;
			build->first = i + 1;
		}
	}
	for (size_t i = 0; ok && i < matcher->objects.count; i++) {
		const struct object *baseline = object_at(matcher, i);

		if (!baseline->key.is_baseline || !is_unmatched(matcher, baseline))
			continue;
		build = tcsi_table_find(&builds, &baseline->build.identity);
		while (build->first && !is_unmatched(matcher, object_at(matcher, build->first - 1)))
			build->first = object_at(matcher, build->first - 1)->same_build;
		ok = !build->first || join(matcher, object_at(matcher, build->first - 1), baseline);
	}
	tcsi_table_clear(&builds);
	return ok;
}

static bool find_families(struct matcher *matcher)
{
	size_t count = matcher->objects.count;
	const struct object *current, *baseline;

	if (!group_by_name(matcher, true) || !group_by_name(matcher, false) ||
	    !join_same_builds(matcher))
		return false;
	current = lone_program(matcher, false);
	baseline = lone_program(matcher, true);
	if (current && baseline && current->build.kind == baseline->build.kind &&
	    !join(matcher, current, baseline))
		return false;
	for (size_t i = 0; i < count; i++) {
		struct object *object = object_at(matcher, i);
		struct object *first;

		object->family = object_at(matcher, object->family)->family;
		first = object_at(matcher, object->family);
		if (!first->images[object->key.is_baseline])
			first->images[object->key.is_baseline] = object->key.image;
		first->one_build =
			(first == object || first->one_build) && are_one_build(first, object);
	}
	return true;
}

/* A lambda that is named by its place moves with every edit, so those of a file are matched as one.
 */
static const char *matching_name(struct matcher *matcher, const char *name)
{
	static const char lead[] = "{lambda at ";
	const char *file;
	char *all;

	if (!starts_with(name, lead))
		return name;
	file = name + strlen(lead);
	if (asprintf(&all, "{lambdas in %.*s}", (int)strcspn(file, ":"), file) < 0)
		return NULL;
	return tcsi_intern(&matcher->names, all);
}

static bool add_entries(struct matcher *matcher, const struct diff_items *items, bool is_baseline)
{
	for (size_t i = 0; i < items->list.count; i++) {
		struct diff_item *item = &items->list.items[i];
		const struct tcs_function *function = item->function;
		const struct object *object = tcsi_table_find(
			&matcher->objects, &(struct object_key){ item->image, is_baseline });
		const struct named_function *named =
			function ? tcsi_namesakes_at(&object->namesakes, function->start) : NULL;
		struct entry entry = { .item = item, .object = object };

		/* An address is a name only within one build. */
		if (!function || function->origin == TCS_FUNCTION_SYMBOL ||
		    object_at(matcher, object->family)->one_build) {
			entry.name = matching_name(matcher, item->name);
			if (!entry.name)
				return false;
			entry.length = tcsi_uncloned_length(entry.name);
			entry.unit = named ? named->unit : NULL;
			entry.lacks_unit = named && named->is_local && !named->unit;
			entry.has_namesake = named && named->has_namesake;
		}
		if (!ARRAY_PUSH(&matcher->entries, entry))
			return false;
	}
	return true;
}

static int compare_names(const struct entry *a, const struct entry *b)
{
	int order = COMPARE(a->object->family, b->object->family);

	if (!order && a->name && b->name)
		order = strncmp(a->name, b->name, MIN(a->length, b->length));
	return order ? order : COMPARE(a->length, b->length);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = compare_names(a, b);

	return order ? order : compare_texts(a->unit, b->unit);
}

static bool add_row(struct matcher *matcher, const struct entry *entry, const struct entry *end,
		    const char *unit)
{
	const struct object *family = object_at(matcher, entry->object->family);
	struct tcs_diff_row row = { .object = family->name, .unit = unit };
	const struct tcs_image *images[SIDES] = { family->images[CURRENT],
						  family->images[BASELINE] };
	char *name = entry->name ? strndup(entry->name, entry->length) : NULL;
	bool is_inlined = true;

	if (entry->name && (!name || !ARRAY_PUSH(&matcher->diff->names, name))) {
		free(name);
		return false;
	}
	row.name = name;
	for (; entry < end; entry++) {
		entry->item->row = matcher->diff->rows.count;
		images[entry->object->key.is_baseline] = entry->item->image;
		is_inlined &= entry->item->image && !entry->item->function;
		if (entry->object->key.is_baseline) {
			row.baseline_instructions += entry->item->self;
			row.baseline_suspect += entry->item->suspect;
			row.baseline_functions += entry->item->function != NULL;
		} else {
			row.instructions += entry->item->self;
			row.suspect += entry->item->suspect;
			row.functions += entry->item->function != NULL;
		}
	}
	return ARRAY_PUSH(&matcher->diff->rows,
			  (struct diff_row){ row,
					     { images[CURRENT], images[BASELINE] },
					     .is_inlined = is_inlined });
}

/* Namesakes get a row each if both sides can say which is which, and else share one. */
static bool add_rows_of_name(struct matcher *matcher, const struct entry *first,
			     const struct entry *end)
{
	bool namesakes = false, units = true;

	for (const struct entry *entry = first; entry < end; entry++) {
		namesakes |= entry->has_namesake;
		units &= entry->object->namesakes.has_units && !entry->lacks_unit;
	}
	if (!namesakes || !units)
		return add_row(matcher, first, end, NULL);
	for (const struct entry *next = first; first < end; first = next) {
		while (next < end && !compare_entries(first, next))
			next++;
		if (!add_row(matcher, first, next, first->unit))
			return false;
	}
	return true;
}

static bool add_rows(struct matcher *matcher)
{
	struct entry *first = matcher->entries.items, *end = first + matcher->entries.count;

	if (!first)
		return true;
	qsort(first, matcher->entries.count, sizeof(*first), compare_entries);
	for (struct entry *next = first; first < end; first = next) {
		while (next < end && !compare_names(first, next))
			next++;
		if (!add_rows_of_name(matcher, first, next))
			return false;
	}
	return true;
}

struct tcs_error *tcsi_diff_match(struct tcs_diff *diff, struct diff_items *sides)
{
	struct matcher matcher = { diff, .objects = TABLE_OF(struct object, struct object_key) };
	struct tcs_error *error = add_objects(&matcher, &sides[CURRENT], false);

	if (!error)
		error = add_objects(&matcher, &sides[BASELINE], true);
	if (!error && !(find_families(&matcher) && add_entries(&matcher, &sides[CURRENT], false) &&
			add_entries(&matcher, &sides[BASELINE], true) && add_rows(&matcher)))
		error = tcsi_error_memory();
	for (size_t i = 0; i < matcher.objects.count; i++)
		free(object_at(&matcher, i)->namesakes.functions.items);
	tcsi_table_clear(&matcher.objects);
	tcsi_string_set_clear(&matcher.names);
	free(matcher.entries.items);
	return error;
}
