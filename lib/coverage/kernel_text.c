// SPDX-License-Identifier: BSD-3-Clause
#include "coverage/kernel_text.h"

#include <stdlib.h>

#include "image/instructions/isa.h"
#include "image/kernel/linked.h"
#include "image/kernel/patched.h"

static bool is_alone(const struct patch_table *table, size_t index)
{
	const struct patch_site *site = &table->sites.items[index];

	return (!index || site[-1].address != site->address) &&
	       (index + 1 == table->sites.count || site[1].address != site->address);
}

/* A range shows which of its words were branches, and of which kind the last one was. */
static void learn_from(const struct patched_text *text, const struct tcs_range *range,
		       uint8_t *values)
{
	const struct patch_table *table = text->table;
	uint64_t end = range->end - range->mapping->bias;

	for (size_t i = first_site_from(table, range->start - range->mapping->bias);
	     i < table->sites.count && table->sites.items[i].address < end; i++) {
		const struct patch_site *site = &table->sites.items[i];
		enum tcs_branch ran = site->address + 4 == end ? range->branch : TCS_BRANCH_NONE;
		bool as_patched = tcsi_a64_classify(site->word, 0, false).branch == ran;
		uint32_t word;

		if ((site->cause == PATCH_ALTERNATIVE || site->cause == PATCH_STATIC_KEY) &&
		    is_alone(table, i) && tcsi_code_word(text->image, site->address, &word) &&
		    as_patched != (tcsi_a64_classify(word, 0, false).branch == ran))
			values[site->variable] |= (uint8_t)truth_of(as_patched == site->when);
	}
}

/* Saved counts, copies of memory and the sum of several boots have no one settled text. */
static bool settle_from_counts(struct patched_text *text, const struct tcs_decoder *decoder)
{
	const struct patch_table *table = text->table;
	uint8_t *values = calloc(table->variable_count, 1);
	const struct tcs_count *count;

	if (!values)
		return false;
	for (size_t i = 0; (count = tcs_decoder_count_at(decoder, i)); i++)
		if (!(count->range.flags & TCS_RANGE_SUSPECT) &&
		    (count->range.mapping->image == text->image ||
		     tcsi_same_build(count->range.mapping->image, text->image)))
			learn_from(text, &count->range, values);
	while (tcsi_deduce_implied(table, values))
		;
	for (size_t i = 0; i < table->sites.count; i++) {
		const struct patch_site *site = &table->sites.items[i];

		if (site->cause == PATCH_ALTERNATIVE || site->cause == PATCH_STATIC_KEY)
			text->applied[i] =
				(uint8_t)truth_of(values[site->variable] == truth_of(site->when));
	}
	free(values);
	return true;
}

/* NULL unless all the image's counts ran in one text. */
static struct patched_text *only_text(const struct tcs_image *image,
				      const struct tcs_decoder *decoder)
{
	struct patched_text *text = NULL;
	const struct tcs_count *count;

	for (size_t i = 0; (count = tcs_decoder_count_at(decoder, i)); i++) {
		const struct mapping *mapping = (const struct mapping *)count->range.mapping;

		if (mapping->public.image != image)
			continue;
		if (!mapping->patched || (text && text != mapping->patched->text))
			return NULL;
		text = mapping->patched->text;
	}
	return text;
}

bool tcsi_binary_patch(struct binary *object, const struct tcs_decoder *decoder)
{
	if (!tcsi_has_patches(object->image))
		return true;
	object->text = only_text(object->image, decoder);
	if (object->text) {
		object->text->sharers++;
		return true;
	}
	object->text = tcsi_patched_text_new(object->image);
	return object->text && settle_from_counts(object->text, decoder) &&
	       tcsi_patched_text_write(object->text);
}
