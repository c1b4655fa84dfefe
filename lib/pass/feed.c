// SPDX-License-Identifier: BSD-3-Clause
#include "pass/feed.h"

#include <stdlib.h>
#include <string.h>

#include "pass/landing.h"

struct tcs_error *tcsi_feed_open(struct feed *feed, const struct source *source,
				 const struct decode_setup *setup, struct crew *crew)
{
	struct decode_setup own = *setup;

	*feed = (struct feed){ .source = source, .diagnostics = DIAGNOSTICS_EMPTY };
	own.diagnostics = &feed->diagnostics;
	return crew ? tcsi_relay_new(crew, source, setup->policy, &feed->diagnostics, &feed->relay)
		    : tcsi_landing_open(source, &own, &feed->track);
}

void tcsi_feed_close(struct feed *feed)
{
	if (feed->track)
		tcsi_source_decoder_account(feed->track);
	tcsi_source_decoder_free(feed->track);
	free(feed->batch.events.items);
	free(feed->gathered.items);
	*feed = (struct feed){ .source = feed->source, .diagnostics = feed->diagnostics };
}

/* They may be among the gathered ones already. */
static bool gather(struct feed *feed, const struct tcs_event *events, size_t count)
{
	struct event_list *gathered = &feed->gathered;

	if (!ARRAY_RESERVE(gathered, count))
		return false;
	if (events != gathered->items + gathered->count)
		memmove(gathered->items + gathered->count, events, count * sizeof(*events));
	gathered->count += count;
	feed->next = gathered->items;
	feed->left = gathered->count;
	return true;
}

/* Adds the next batch to the events that are left. */
static struct tcs_error *extend(struct feed *feed, bool *ended)
{
	const struct event_list *batch = &feed->batch.events;
	struct tcs_error *error;

	feed->gathered.count = 0;
	if (feed->left && !gather(feed, feed->next, feed->left))
		return tcsi_error_memory();
	error = tcsi_relay_take(feed->relay, &feed->batch);
	*ended = !batch->count;
	if (error || *ended)
		return error;
	if (feed->left)
		return gather(feed, batch->items, batch->count) ? NULL : tcsi_error_memory();
	feed->next = batch->items;
	feed->left = batch->count;
	return NULL;
}

struct tcs_error *tcsi_feed_peek(struct feed *feed, size_t wanted, const struct tcs_event **events,
				 size_t *count)
{
	struct tcs_error *error = NULL;
	bool ended = false;

	if (feed->track)
		return tcsi_source_decoder_peek(feed->track, wanted, events, count);
	while (!error && !ended && feed->left < wanted)
		error = extend(feed, &ended);
	*count = error ? 0 : feed->left;
	*events = *count ? feed->next : NULL;
	return error;
}
