// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/objects.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "image/image_private.h"
#include "util/error.h"
#include "util/files.h"

#define MOST_LISTED 12

bool tcsi_same_object(const struct tcs_image *a, const struct tcs_image *b)
{
	return a == b || tcsi_build_id_equal(tcsi_image_build_id(a), tcsi_image_build_id(b)) ||
	       (a->code && b->code && !strcmp(a->path, b->path));
}

static bool has_name(const struct tcs_image *image, const char *start, size_t length)
{
	char name[PATH_MAX];

	snprintf(name, sizeof(name), "%.*s", (int)MIN(length, sizeof(name)), start);
	return !strcmp(name, tcs_image_name(image)) || !strcmp(name, image->path) ||
	       (image->board_path && !strcmp(name, image->board_path)) ||
	       (strchr(name, '/') && tcsi_same_file(name, image->path));
}

/* Commas part names as they do for perf, but a name may have some too. */
bool tcsi_object_is_named(const struct tcs_image *image, const char *names)
{
	for (const char *name = names;; name++) {
		if (has_name(image, name, strcspn(name, "\n")) ||
		    has_name(image, name, strcspn(name, ",\n")))
			return true;
		name = strpbrk(name, ",\n");
		if (!name)
			return false;
	}
}

bool tcsi_objects_add(struct objects *objects, struct tcs_image *image, uint64_t instructions)
{
	for (size_t i = 0; i < objects->list.count; i++) {
		if (objects->list.items[i].image == image) {
			objects->list.items[i].instructions += instructions;
			return true;
		}
	}
	return ARRAY_PUSH(&objects->list, (struct object){ image, instructions });
}

static int compare_objects(const void *left, const void *right)
{
	const struct object *a = left, *b = right;
	int order = COMPARE(b->instructions, a->instructions);

	return order ? order : strcmp(a->image->path, b->image->path);
}

static void sort(struct objects *objects)
{
	if (objects->list.count)
		qsort(objects->list.items, objects->list.count, sizeof(struct object),
		      compare_objects);
}

/* The shortest way to name it that means no other. */
static const char *label(const struct objects *objects, const struct tcs_image *image)
{
	for (size_t i = 0; i < objects->list.count; i++) {
		const struct tcs_image *other = objects->list.items[i].image;

		if (!tcsi_same_object(image, other) &&
		    !strcmp(tcs_image_name(image), tcs_image_name(other)))
			return image->path;
	}
	return tcs_image_name(image);
}

static bool is_candidate(const struct tcs_image *image, const char *name)
{
	return name ? tcsi_object_is_named(image, name) : image->code != NULL;
}

/* Drops copies, and with `filter` those that are no candidates. */
static void reduce(struct objects *objects, bool filter, const char *name)
{
	size_t kept = 0;

	for (size_t i = 0; i < objects->list.count; i++) {
		struct object object = objects->list.items[i];
		size_t earlier = 0;

		while (earlier < kept &&
		       !tcsi_same_object(objects->list.items[earlier].image, object.image))
			earlier++;
		if (earlier < kept)
			objects->list.items[earlier].instructions += object.instructions;
		else if (!filter || is_candidate(object.image, name))
			objects->list.items[kept++] = object;
	}
	objects->list.count = kept;
	sort(objects);
}

static struct tcs_error *ask(const struct objects *objects, const char *name, const char *problem)
{
	struct tcs_error *error;
	char *names = NULL;
	size_t size;
	FILE *text = open_memstream(&names, &size);

	if (!text)
		return tcsi_error_memory();
	for (size_t i = 0; i < MIN(objects->list.count, MOST_LISTED); i++)
		fprintf(text, "%s%s", i ? ", " : "", label(objects, objects->list.items[i].image));
	if (objects->list.count > MOST_LISTED)
		fprintf(text, ", or the %zu others that csreport --sort object lists",
			objects->list.count - MOST_LISTED);
	error = fclose(text) ? tcsi_error_memory()
			     : tcsi_error(TCS_ERROR_ARGUMENT, "%s%s%s; give --object one of: %s",
					  name ? name : "", name ? ": " : "", problem, names);
	free(names);
	return error;
}

static bool any_has_name(const struct objects *objects, const char *name, size_t length)
{
	for (size_t i = 0; i < objects->list.count; i++)
		if (has_name(objects->list.items[i].image, name, length))
			return true;
	return false;
}

struct tcs_error *tcsi_objects_check(struct objects *objects, const char *names)
{
	for (const char *name = names;; name++) {
		size_t length = strcspn(name, "\n");
		char unknown[PATH_MAX];

		if (!any_has_name(objects, name, length))
			length = strcspn(name, ",\n");
		if (!any_has_name(objects, name, length)) {
			snprintf(unknown, sizeof(unknown), "%.*s",
				 (int)MIN(length, sizeof(unknown)), name);
			reduce(objects, false, NULL);
			return ask(objects, unknown, "nothing ran in a binary of this name");
		}
		name += length;
		if (!*name)
			return NULL;
	}
}

struct filtered_image {
	struct object object; /* its image is the key */
	bool is_named;
};

bool tcsi_filter_takes(struct object_filter *filter, const struct tcs_image *image,
		       uint64_t instructions)
{
	size_t known = filter->images.count;
	struct filtered_image *entry;

	if (!filter->names || !image)
		return !filter->names;
	if (!filter->images.key_size)
		filter->images = TABLE_OF(struct filtered_image, void *);
	entry = tcsi_table_get(&filter->images, &image);
	filter->failed |= !entry;
	if (!entry)
		return false;
	if (filter->images.count > known)
		entry->is_named = tcsi_object_is_named(image, filter->names);
	entry->object.instructions += instructions;
	return entry->is_named;
}

struct tcs_error *tcsi_filter_finish(struct object_filter *filter, struct tcs_error *error)
{
	struct objects objects = { 0 };

	for (size_t i = 0; i < filter->images.count; i++)
		filter->failed |= !ARRAY_PUSH(&objects.list,
					      *(struct object *)table_entry(&filter->images, i));
	if (!error && filter->names)
		error = filter->failed ? tcsi_error_memory()
				       : tcsi_objects_check(&objects, filter->names);
	free(objects.list.items);
	tcsi_table_clear(&filter->images);
	return error;
}

struct tcs_error *tcsi_objects_choose(struct objects *objects, const char *name,
				      struct tcs_image **image)
{
	struct tcs_error *error = name ? tcsi_objects_check(objects, name) : NULL;

	if (error)
		return error;
	reduce(objects, true, name);
	if (objects->list.count > 1)
		return ask(objects, name,
			   name && !strpbrk(name, ",\n")
				   ? "several binaries of this name ran"
				   : "several binaries ran, and this format holds one");
	if (!objects->list.count || !objects->list.items[0].image->code)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s is a copy of memory, and this format describes an ELF file; "
				  "give that with --elf",
				  name ? name : "the code that ran");
	*image = objects->list.items[0].image;
	return NULL;
}
