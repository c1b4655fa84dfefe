// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/summary.h"

#include <stdlib.h>
#include <string.h>

#include "flow/pieces.h"
#include "image/image.h"
#include "util/array.h"

static bool add_count(struct summary *summary, const struct tcs_count *count)
{
	struct source_total *source = tcsi_table_get(&summary->sources, &count->context->source);
	struct pieces pieces = pieces_of(count->context, &count->range);

	if (!source)
		return false;
	source->ranges += count->times;
	source->instructions += count->times * count->range.count;
	summary->ranges += count->times;
	summary->instructions += count->times * count->range.count;
	while (pieces.mapping) {
		struct image_total *image;
		struct loaded_image key;

		memset(&key, 0, sizeof(key));
		key.image = pieces.mapping->image;
		key.load_address = tcsi_image_base(key.image) + pieces.mapping->bias;
		image = tcsi_table_get(&summary->images, &key);
		if (!image)
			return false;
		image->instructions += count->times * tcsi_pieces_take(&pieces, UINT64_MAX);
	}
	return true;
}

static int compare_images(const void *left, const void *right)
{
	const struct image_total *a = left, *b = right;

	if (a->instructions != b->instructions)
		return COMPARE(b->instructions, a->instructions);
	return COMPARE(a->key.load_address, b->key.load_address);
}

bool tcsi_summary_make(struct summary *summary, const struct tcs_decoder *decoder)
{
	const struct tcs_source *source;
	const struct tcs_count *count;
	bool ok = true;

	*summary = (struct summary){
		.sources = TABLE_OF(struct source_total, const void *),
		.images = TABLE_OF(struct image_total, struct loaded_image),
	};
	for (size_t i = 0; ok && (source = tcs_decoder_source_at(decoder, i)); i++)
		ok = tcsi_table_get(&summary->sources, &source) != NULL;
	for (size_t i = 0; ok && (count = tcs_decoder_count_at(decoder, i)); i++)
		ok = add_count(summary, count);
	if (summary->images.count)
		qsort(summary->images.entries, summary->images.count, sizeof(struct image_total),
		      compare_images);
	return ok;
}

void tcsi_summary_clear(struct summary *summary)
{
	tcsi_table_clear(&summary->sources);
	tcsi_table_clear(&summary->images);
}
