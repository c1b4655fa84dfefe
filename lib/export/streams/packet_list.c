// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "pass/packets.h"
#include "export/formats.h"

struct packet_writer {
	struct writer *out;
	const struct tcs_source *source;
};

static void put_packet_bytes(struct writer *out, const struct packet_line *line,
			     const char *separator)
{
	for (size_t i = 0; i < line->size; i++) {
		char digits[] = { "0123456789abcdef"[line->bytes[i] >> 4],
				  "0123456789abcdef"[line->bytes[i] & 15] };

		put(out, i ? separator : "");
		put_bytes(out, digits, sizeof(digits));
	}
}

static bool write_packet(void *data, const struct packet_line *line)
{
	struct packet_writer *writer = data;
	struct writer *out = writer->out;

	if (out->json) {
		put(out, "{\"type\":\"packet\"");
		tcsi_put_source(out, line->source);
		tcsi_put_number_member(out, "offset", line->offset);
		tcsi_put_string_member(out, "name", line->name);
		tcsi_put_string_member(out, "text", line->description);
		put(out, ",\"bytes\":\"");
		put_packet_bytes(out, line, "");
		put(out, "\"}\n");
		return !out->failure;
	}
	if (line->source != writer->source)
		tcsi_put_source_heading(out, line->source);
	writer->source = line->source;
	tcsi_put_format(out, "%8" PRIu64 "  %-20s %s  [", line->offset, line->name,
			line->description);
	put_packet_bytes(out, line, " ");
	put(out, "]\n");
	return !out->failure;
}

struct tcs_error *tcsi_write_packets(const struct request *request)
{
	return tcsi_decoder_packets(request->decoder, write_packet,
				    &(struct packet_writer){ request->out, NULL });
}
