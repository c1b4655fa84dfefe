// SPDX-License-Identifier: BSD-3-Clause
#include "decode/feed.h"

#include <stdlib.h>
#include <string.h>

#include "decode/landing.h"

struct tcs_error *tcsi_feed_open(struct feed *feed, const struct source *source,
				 const struct track_setup *setup, struct crew *crew)
{
	struct track_setup own = *setup;

	*feed = (struct feed){ .source = source, .findings = FINDINGS_EMPTY };
	own.findings = &feed->findings;
	return crew ? tcsi_relay_new(crew, source, setup->policy, &feed->findings, &feed->relay)
		    : tcsi_landing_open(source, &own, &feed->track);
}

void tcsi_feed_close(struct feed *feed)
{
	if (feed->track)
		tcsi_track_account(feed->track);
	tcsi_track_free(feed->track);
	free(feed->batch.events.items);
	free(feed->spare.events.items);
	*feed = (struct feed){ .source = feed->source, .findings = feed->findings };
}

/* Adds the next batch to what is left of the present one. */
static struct tcs_error *extend(struct feed *feed, bool *ended)
{
	struct event_list *events = &feed->batch.events, *more = &feed->spare.events;
	struct tcs_error *error;

	events->count -= feed->taken;
	if (events->count && feed->taken)
		memmove(events->items, events->items + feed->taken,
			events->count * sizeof(*events->items));
	feed->taken = 0;
	if (!events->count) {
		error = tcsi_relay_take(feed->relay, &feed->batch);
		*ended = !events->count;
		return error;
	}
	error = tcsi_relay_take(feed->relay, &feed->spare);
	*ended = !more->count;
	if (error || *ended)
		return error;
	if (!ARRAY_RESERVE(events, more->count))
		return tcsi_error_memory();
	memcpy(events->items + events->count, more->items, more->count * sizeof(*more->items));
	events->count += more->count;
	return NULL;
}

struct tcs_error *tcsi_feed_peek(struct feed *feed, size_t wanted, const struct tcs_event **events,
				 size_t *count)
{
	struct tcs_error *error = NULL;
	bool ended = false;

	if (feed->track)
		return tcsi_track_peek(feed->track, wanted, events, count);
	while (!error && !ended && feed->batch.events.count - feed->taken < wanted)
		error = extend(feed, &ended);
	*count = error ? 0 : feed->batch.events.count - feed->taken;
	*events = *count ? feed->batch.events.items + feed->taken : NULL;
	return error;
}
