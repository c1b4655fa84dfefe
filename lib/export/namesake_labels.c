// SPDX-License-Identifier: BSD-3-Clause
#include "export/namesake_labels.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "export/names.h"
#include "image/functions/namesakes.h"
#include "image/functions/qualified.h"

struct labelled {
	struct labelled_key {
		uint64_t image, start;
	} key;
	const struct tcs_image *image;
	uint64_t name; /* its digest */
	const char *unit; /* NULL if it is global, or the symbol table does not say */
};

struct name_count {
	struct name_key {
		uint64_t image, name;
		uint64_t unit; /* its digest, or one of the two below */
	} key;
	size_t count;
};

enum {
	ANY_UNIT,
	NO_UNIT
};

void tcsi_namesake_labels_clear(struct namesake_labels *labels)
{
	tcsi_table_clear(&labels->functions);
	tcsi_table_clear(&labels->names);
}

static struct name_key key_of(const struct labelled *function, bool in_its_unit)
{
	return (struct name_key){ function->key.image, function->name,
				  !in_its_unit     ? ANY_UNIT
				  : function->unit ? tcsi_name_digest(function->unit)
						   : NO_UNIT };
}

static bool count(struct namesake_labels *labels, struct name_key key)
{
	struct name_count *name = tcsi_table_get(&labels->names, &key);

	return name && ++name->count;
}

static bool is_shared(const struct namesake_labels *labels, struct name_key key)
{
	const struct name_count *name = tcsi_table_find(&labels->names, &key);

	return name && name->count > 1;
}

static struct labelled *find(const struct namesake_labels *labels, const struct tcs_image *image,
			     uint64_t start)
{
	return tcsi_table_find(&labels->functions,
			       &(struct labelled_key){ (uintptr_t)image, start });
}

void tcsi_expect_function(struct writer *out, const char *name, const struct tcs_image *image,
			  const struct tcs_function *function)
{
	struct namesake_labels *labels = out->namesake_labels;
	struct labelled *labelled;

	tcsi_expect_name(out, name);
	if (!labels || !function || function->origin != TCS_FUNCTION_SYMBOL)
		return;
	if (!labels->functions.key_size) {
		labels->functions = TABLE_OF(struct labelled, struct labelled_key);
		labels->names = TABLE_OF(struct name_count, struct name_key);
	}
	labelled = tcsi_table_get(&labels->functions,
				  &(struct labelled_key){ (uintptr_t)image, function->start });
	if (labelled && labelled->image)
		return;
	if (labelled)
		*labelled = (struct labelled){ labelled->key, image, tcsi_name_digest(name), NULL };
	if (!labelled || !count(labels, key_of(labelled, false)))
		out->failure = ENOMEM;
}

static bool read_units(const struct namesake_labels *labels, const struct tcs_image *image)
{
	struct namesakes symbols = { 0 };
	bool ok = tcsi_namesakes_list(&symbols, image);

	for (size_t i = 0; i < symbols.functions.count; i++) {
		struct labelled *function = find(labels, image, symbols.functions.items[i].start);

		if (function && !function->unit)
			function->unit = symbols.functions.items[i].unit;
	}
	free(symbols.functions.items);
	return ok;
}

/* Only an image that has namesakes in the report is read, and only once. */
static bool count_units(struct namesake_labels *labels)
{
	struct table images = TABLE_OF(uint64_t, uint64_t);
	bool ok = true;

	for (size_t i = 0; ok && i < labels->functions.count; i++) {
		const struct labelled *function = table_entry(&labels->functions, i);

		if (!is_shared(labels, key_of(function, false)))
			continue;
		if (!tcsi_table_find(&images, &function->key.image))
			ok = tcsi_table_get(&images, &function->key.image) &&
			     read_units(labels, function->image);
		ok = ok && count(labels, key_of(function, true));
	}
	tcsi_table_clear(&images);
	return ok;
}

void tcsi_put_namesake_label(struct writer *out, const struct tcs_image *image,
			     const struct tcs_function *function)
{
	struct namesake_labels *labels = out->namesake_labels;
	const struct labelled *labelled =
		labels && function ? find(labels, image, function->start) : NULL;

	if (!labelled || !is_shared(labels, key_of(labelled, false)))
		return;
	if (!labels->has_units && !count_units(labels))
		out->failure = ENOMEM;
	labels->has_units = true;
	if (is_shared(labels, key_of(labelled, true))) {
		tcsi_put_format(out, " (0x%" PRIx64 ")", function->start);
	} else if (labelled->unit) {
		put(out, " (");
		tcsi_put_name(out, labelled->unit);
		put(out, ")");
	}
}
