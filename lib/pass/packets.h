/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_PACKETS_H
#define TCS_PASS_PACKETS_H

#include <tracecs/decoder.h>

struct packet_line {
	const struct tcs_source *source;
	uint64_t offset;
	const uint8_t *bytes;
	size_t size;
	const char *name;
	const char *description;
};

/* Returns false to stop. */
typedef bool packet_visitor(void *data, const struct packet_line *line);

/* Makes the decoder's pass as OpenCSD's list of packets, one source after another. */
struct tcs_error *tcsi_decoder_packets(struct tcs_decoder *decoder, packet_visitor *visit,
				       void *data);

#endif
