/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_FORMATS_H
#define TCS_EXPORT_FORMATS_H

#include <tracecs/decoder.h>

#include "export/event_text.h"

/* Each makes the decoder's pass. */
struct tcs_error *tcsi_write_listing(struct tcs_decoder *decoder, struct event_writer *writer,
				     bool source);
struct tcs_error *tcsi_write_ranges(struct tcs_decoder *decoder, struct event_writer *writer);
struct tcs_error *tcsi_write_branches(struct tcs_decoder *decoder, struct event_writer *writer);
struct tcs_error *tcsi_write_packets(struct tcs_decoder *decoder, struct writer *out);
struct tcs_error *tcsi_write_summary(struct tcs_decoder *decoder, struct writer *out);

/* Visits every event, until the output fails. */
struct tcs_error *tcsi_for_each_event(struct tcs_decoder *decoder, const struct writer *out,
				      void (*visit)(void *data, const struct tcs_event *event),
				      void *data);

/* The "health" member; or in text, such as "incomplete: 3 lost, 1 suspect range". */
void tcsi_put_health(struct writer *out, const struct tcs_health *health);

#endif
