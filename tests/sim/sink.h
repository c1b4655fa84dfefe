/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_SINK_H
#define SIM_SINK_H

#include "options.h"
#include "stream.h"

/*
 * The contents of a trace buffer, which the caller frees. With options->wrap, these also set
 * `overwritten` in the streams.
 */

/* An ETB or ETR: the streams in time order, in formatter frames. */
byte_list sink_formatted(struct stream *streams, size_t count, const struct options *options);

/* A TRBE: one stream as it is. */
byte_list sink_unformatted(struct stream *stream, const struct options *options);

#endif
