// SPDX-License-Identifier: BSD-3-Clause
#include "flow/diagnostics.h"

static bool add_suspects(struct diagnostics *sum, const struct diagnostics *later)
{
	for (size_t i = 0; i < later->suspect_images.count; i++) {
		const struct suspect_image *more = table_entry(&later->suspect_images, i);
		struct suspect_image *entry = tcsi_table_get(&sum->suspect_images, &more->image);

		if (!entry)
			return false;
		if (!entry->blanks)
			entry->first_blank = more->first_blank;
		entry->ranges += more->ranges;
		entry->strays += more->strays;
		entry->blanks += more->blanks;
	}
	return true;
}

static bool add_missing(struct diagnostics *sum, const struct diagnostics *later)
{
	for (size_t i = 0; i < later->missing_files.count; i++) {
		const struct missing_file *more = table_entry(&later->missing_files, i);
		struct missing_file *entry = tcsi_table_get(&sum->missing_files, &more->key);

		if (!entry)
			return false;
		entry->sought = more->sought;
		entry->kind = more->kind;
		entry->public.entered += more->public.entered;
	}
	return true;
}

static bool add_endings(struct diagnostics *sum, const struct diagnostics *later)
{
	for (size_t i = 0; i < later->endings.count; i++) {
		const struct ending *more = table_entry(&later->endings, i);
		struct ending *entry = tcsi_table_get(&sum->endings, &more->key);

		if (!entry)
			return false;
		*entry = *more;
	}
	return true;
}

bool tcsi_diagnostics_add(struct diagnostics *sum, const struct diagnostics *later)
{
	for (size_t reason = 0; reason < GAP_REASON_COUNT; reason++)
		if (!sum->health.gaps[reason])
			sum->first[reason] = later->first[reason];
	tcsi_health_add(&sum->health, &later->health);
	sum->instructions += later->instructions;
	sum->bytes.decoded += later->bytes.decoded;
	sum->bytes.padding += later->bytes.padding;
	sum->bytes.before_sync += later->bytes.before_sync;
	sum->bytes.lost += later->bytes.lost;
	if (!sum->unmapped)
		sum->first_unmapped = later->first_unmapped;
	sum->unmapped += later->unmapped;
	if (!sum->ambiguous)
		sum->ambiguous_command = later->ambiguous_command;
	sum->ambiguous += later->ambiguous;
	if (!sum->first_dispute.shown)
		sum->first_dispute = later->first_dispute;
	sum->overlaid += later->overlaid;
	sum->uncommitted += later->uncommitted;
	sum->synchronised |= later->synchronised;
	sum->ran |= later->ran;
	sum->ran_in_state[0] |= later->ran_in_state[0];
	sum->ran_in_state[1] |= later->ran_in_state[1];
	sum->ran_selected |= later->ran_selected;
	sum->ran_privileged |= later->ran_privileged;
	return add_endings(sum, later) && add_suspects(sum, later) && add_missing(sum, later);
}

struct missing_file *tcsi_diagnostics_missing(struct diagnostics *diagnostics, const char *path,
					      const struct build_id *id)
{
	struct missing_key key;

	memset(&key, 0, sizeof(key));
	key.path = path;
	memcpy(key.build_id.bytes, id->bytes, id->size);
	key.build_id.size = id->size;
	return tcsi_table_get(&diagnostics->missing_files, &key);
}
