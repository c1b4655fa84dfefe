// SPDX-License-Identifier: BSD-3-Clause
/* Makes a buffer for each sink with frames, and one for each CPU with raw trace. */
#include "input/perf/file.h"

#include <inttypes.h>
#include <stdio.h>

/* The sink of trace whose CPU is not known, if there is no choice. */
static int64_t only_sink(const struct perf_file *file)
{
	const struct perf_hw_id *ids = (const void *)file->hw_ids.entries;

	for (size_t i = 1; i < file->hw_ids.count; i++)
		if (ids[i].sink != ids[0].sink)
			return NO_SINK;
	return file->hw_ids.count ? ids[0].sink : NO_SINK;
}

static struct group *group_of(const struct perf_file *file, struct table *groups,
			      const struct perf_piece *piece, int64_t usual_sink)
{
	struct group_key key = { piece->raw, piece->cpu };

	if (!piece->raw)
		key.number =
			usual_sink != NO_SINK ? usual_sink : tcsi_perf_sink_of(file, piece->cpu);
	return tcsi_table_get(groups, &key);
}

static struct tcs_error *open_group(struct perf_file *file, struct group *group)
{
	struct group_key key = group->key;
	struct tcs_error *error;
	char name[32];

	if (key.number < 0)
		snprintf(name, sizeof(name), "%s", key.raw ? "raw" : "aux");
	else if (key.raw)
		snprintf(name, sizeof(name), "cpu%" PRId64, key.number);
	else
		snprintf(name, sizeof(name), "sink-%" PRIx64, (uint64_t)key.number);
	error = tcsi_capture_new_buffer(file->capture, name, file->trace, &group->buffer);
	if (error)
		return error;
	group->buffer->recording = file->recording;
	group->buffer->framing = key.raw ? TCS_FRAMING_NONE : TCS_FRAMING_FRAMES;
	return key.raw ? tcsi_perf_add_raw_unit(file, group->buffer, (int)key.number)
		       : tcsi_perf_add_sink_units(file, group->buffer, key.number);
}

static struct tcs_error *move_to_copy(struct perf_file *file, struct group *group)
{
	struct tcs_error *error = tcsi_blob_temporary(file->blob->name, &group->joined);
	struct buffer *buffer = group->buffer;

	if (!error)
		error = tcsi_capture_own_blob(file->capture, group->joined);
	for (size_t i = 0; !error && i < buffer->fragments.count; i++) {
		struct fragment *fragment = &buffer->fragments.items[i];
		uint64_t offset = group->joined->size;

		error = tcsi_blob_append_part(group->joined, file->trace, fragment->offset,
					      fragment->size);
		fragment->offset = offset;
	}
	if (!error)
		buffer->blob = group->joined;
	return error;
}

static struct tcs_error *add_fragment(struct perf_file *file, struct group *group,
				      const struct perf_piece *piece, uint64_t order)
{
	struct buffer *buffer = group->buffer;
	struct fragment fragment = { .offset = piece->offset,
				     .size = piece->size,
				     .after_loss = !piece->size,
				     .continues = piece->continues && file->is_live,
				     .order = order,
				     .from = piece->from,
				     .to = piece->to,
				     .tid = piece->tid };
	struct tcs_error *error = piece->continues && !group->joined && !file->is_live
					  ? move_to_copy(file, group)
					  : NULL;
	struct fragment_list *list = buffer->indexed ? &buffer->arrivals : &buffer->fragments;
	size_t count = list->count;
	struct fragment *items = list->items;

	if (!error && group->joined) {
		fragment.offset = group->joined->size;
		error = tcsi_blob_append_part(group->joined, file->trace, piece->offset,
					      piece->size);
	}
	if (error)
		return error;
	if (count && piece->continues && !file->is_live) {
		items[count - 1].size += piece->size;
	} else if (count && !items[count - 1].size && items[count - 1].tid == fragment.tid) {
		fragment.after_loss = true;
		items[count - 1] = fragment;
	} else if (!ARRAY_PUSH(list, fragment)) {
		return tcsi_error_memory();
	}
	return NULL;
}

/* In a stream, a CPU announces its trace ID only when it first traces. */
static struct tcs_error *renew_units(struct perf_file *file)
{
	struct tcs_error *error = NULL;

	for (size_t i = 0;
	     !error && file->known_hw_ids < file->hw_ids.count && i < file->groups.count; i++) {
		struct group *group = table_entry(&file->groups, i);

		if (group->key.raw)
			continue;
		group->buffer->units.count = 0;
		error = tcsi_perf_add_sink_units(file, group->buffer, group->key.number);
	}
	file->known_hw_ids = file->hw_ids.count;
	return error;
}

struct tcs_error *tcsi_perf_make_buffers(struct perf_file *file)
{
	int64_t usual_sink = only_sink(file);
	struct tcs_error *error = renew_units(file);

	tcsi_perf_sort_pieces(file);
	for (size_t i = 0; !error && i < file->pieces.count; i++) {
		const struct perf_piece *piece = &file->pieces.items[i];
		struct group *group = group_of(file, &file->groups, piece, usual_sink);

		if (!group) {
			error = tcsi_error_memory();
			break;
		}
		if (!group->buffer)
			error = open_group(file, group);
		if (!error)
			error = add_fragment(file, group, piece, file->dealt++);
	}

	return error;
}
