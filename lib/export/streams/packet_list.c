// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "export/formats.h"

struct packet_writer {
	struct writer *out;
	const struct tcs_source *source;
};

static void put_packet_bytes(struct writer *out, const struct tcs_packet *packet,
			     const char *separator)
{
	for (size_t i = 0; i < packet->size; i++) {
		char digits[] = { "0123456789abcdef"[packet->bytes[i] >> 4],
				  "0123456789abcdef"[packet->bytes[i] & 15] };

		put(out, i ? separator : "");
		put_bytes(out, digits, sizeof(digits));
	}
}

static bool write_packet(void *data, const struct tcs_packet *packet)
{
	struct packet_writer *writer = data;
	struct writer *out = writer->out;

	if (out->json) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "type", "packet");
		tcsi_put_source(out, packet->source);
		tcsi_json_number(out, "offset", packet->offset);
		tcsi_json_string(out, "name", packet->name);
		tcsi_json_string(out, "text", packet->description);
		tcsi_json_begin_string(out, "bytes");
		put_packet_bytes(out, packet, "");
		tcsi_json_end_string(out);
		tcsi_json_end_document(out);
		return !out->failure;
	}
	if (packet->source != writer->source)
		tcsi_put_source_heading(out, packet->source);
	writer->source = packet->source;
	tcsi_put_format(out, "%8" PRIu64 "  %-20s %s  [", packet->offset, packet->name,
			packet->description);
	put_packet_bytes(out, packet, " ");
	put(out, "]\n");
	return !out->failure;
}

struct tcs_error *tcsi_write_packets(const struct request *request)
{
	return tcs_decoder_packets(request->decoder, write_packet,
				   &(struct packet_writer){ request->out, NULL });
}
