// SPDX-License-Identifier: BSD-3-Clause
#include <tracecs/export.h>

#include "export/formats.h"

#define BATCH_SIZE 256

struct tcs_error *tcsi_for_each_event(struct tcs_decoder *decoder, const struct writer *out,
				      void (*visit)(void *data, const struct tcs_event *event),
				      void *data)
{
	struct tcs_event events[BATCH_SIZE];
	struct tcs_error *error;
	size_t count;

	do {
		error = tcs_decoder_read(decoder, events, sizeof(events[0]), BATCH_SIZE, &count);
		for (size_t i = 0; i < count; i++)
			visit(data, &events[i]);
	} while (count && !out->failure);
	return error;
}

static struct tcs_error *write_format(struct tcs_decoder *decoder, enum tcs_format format,
				      bool source, struct event_writer *writer)
{
	switch (format) {
	case TCS_FORMAT_INSTRUCTIONS:
		return tcsi_write_listing(decoder, writer, source);
	case TCS_FORMAT_RANGES:
		return tcsi_write_ranges(decoder, writer);
	case TCS_FORMAT_BRANCHES:
		return tcsi_write_branches(decoder, writer);
	case TCS_FORMAT_PACKETS:
		return tcsi_write_packets(decoder, &writer->out);
	case TCS_FORMAT_SUMMARY:
		return tcsi_write_summary(decoder, &writer->out);
	default:
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown format %d", format);
	}
}

struct tcs_error *tcs_write_trace(struct tcs_decoder *decoder, enum tcs_format format,
				  unsigned flags, FILE *stream)
{
	struct event_writer writer = { .out = { .stream = stream,
						.json = flags & TCS_WRITE_JSON } };
	bool source = flags & TCS_WRITE_SOURCE;

	if (flags & ~(unsigned)(TCS_WRITE_JSON | TCS_WRITE_SOURCE))
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown output flags 0x%x", flags);
	if (source && format != TCS_FORMAT_INSTRUCTIONS)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "source lines go with the instruction listing only; leave out "
				  "--source or --format");
	return tcsi_event_writer_close(&writer, write_format(decoder, format, source, &writer));
}
