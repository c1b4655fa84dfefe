/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_FEED_H
#define TCS_PASS_FEED_H

#include "pass/relay.h"

/* The events of one source, from a track or from a relay. It must not be moved. */
struct feed {
	const struct source *source;
	struct source_decoder *track;
	struct relay *relay;
	struct batch batch;
	struct event_list gathered; /* from several batches; kept apart, since it can grow large */
	const struct tcs_event *next; /* in one of those two */
	size_t left;
	struct diagnostics diagnostics; /* whole after tcsi_feed_close() */
};

/* Without a crew, the caller's thread decodes it. Close it even if this fails. */
struct tcs_error *tcsi_feed_open(struct feed *feed, const struct source *source,
				 const struct decode_setup *setup, struct crew *crew);

/* Frees all but the diagnostics. */
void tcsi_feed_close(struct feed *feed);

/* As tcsi_source_decoder_peek(). */
struct tcs_error *tcsi_feed_peek(struct feed *feed, size_t wanted, const struct tcs_event **events,
				 size_t *count);

static inline void feed_take(struct feed *feed, size_t count)
{
	if (feed->track) {
		source_decoder_take(feed->track, count);
		return;
	}
	feed->next += count;
	feed->left -= count;
}

/* Of the next event, if no more than one was ever asked for. */
static inline const struct fragment *feed_fragment(const struct feed *feed)
{
	return feed->track ? feed->track->run.stream->fragment : feed->batch.fragment;
}

#endif
