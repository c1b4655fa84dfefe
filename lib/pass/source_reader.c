// SPDX-License-Identifier: BSD-3-Clause
#include "pass/source_reader.h"

#include <stdlib.h>
#include <string.h>

struct source_decoder *tcsi_source_reader_close(struct source_reader *reader,
						const struct previewer *previewer)
{
	struct source_decoder *decoder = reader->decoder;

	if (decoder)
		tcsi_source_decoder_account(decoder);
	event_batch_clear(&reader->batch, previewer);
	free(reader->gathered.items);
	*reader = (struct source_reader){ .source = reader->source,
					  .diagnostics = reader->diagnostics };
	return decoder;
}

/* They may be among the gathered ones already. */
static bool gather(struct source_reader *reader, const struct tcs_event *events, size_t count)
{
	struct event_list *gathered = &reader->gathered;

	if (!ARRAY_RESERVE(gathered, count))
		return false;
	if (events != gathered->items + gathered->count)
		memmove(gathered->items + gathered->count, events, count * sizeof(*events));
	gathered->count += count;
	reader->next = gathered->items;
	reader->left = gathered->count;
	return true;
}

static struct source_position position_after(struct source_position start,
					     const struct tcs_event *events, size_t count)
{
	start.events += single_events(events, count);
	return start;
}

/* The latest batch has the nearest checkpoint, unless events from before it are left. */
struct source_position tcsi_source_reader_tell(const struct source_reader *reader)
{
	const struct event_list *batch = &reader->batch.events;

	if (reader->decoder)
		return tcsi_source_decoder_tell(reader->decoder);
	if (reader->left <= batch->count && batch->count)
		return position_after(reader->batch.start, batch->items,
				      batch->count - reader->left);
	return position_after(reader->gathered_start, reader->gathered.items,
			      reader->gathered.count - reader->left);
}

/* Adds the next batch to the events that are left. */
static struct tcs_error *extend(struct source_reader *reader, bool *ended)
{
	const struct event_list *batch = &reader->batch.events;
	struct tcs_error *error;

	if (reader->keeps_positions && reader->left)
		reader->gathered_start = tcsi_source_reader_tell(reader);
	reader->gathered.count = 0;
	if (reader->left && !gather(reader, reader->next, reader->left))
		return tcsi_error_memory();
	error = tcsi_scheduler_take(reader->scheduled, &reader->batch);
	*ended = !batch->count;
	if (error || *ended)
		return error;
	if (reader->left)
		return gather(reader, batch->items, batch->count) ? NULL : tcsi_error_memory();
	reader->next = batch->items;
	reader->left = batch->count;
	return NULL;
}

struct tcs_error *tcsi_source_reader_fetch(struct source_reader *reader, size_t wanted,
					   const struct tcs_event **events, size_t *count)
{
	struct tcs_error *error = NULL;
	bool ended = false;

	if (reader->decoder)
		return tcsi_source_decoder_peek(reader->decoder, wanted, events, count);
	while (!error && !ended && reader->left < wanted)
		error = extend(reader, &ended);
	*count = error ? 0 : reader->left;
	*events = *count ? reader->next : NULL;
	return error;
}
