// SPDX-License-Identifier: BSD-3-Clause
#include "flow/opencsd.h"
#include "flow/opencsd_tree.h"
#include "trace/stream.h"

struct packet_lister {
	struct tree tree;
	enum tcs_protocol protocol;
	packet_callback *callback;
	void *data;
	bool *wanted;
};

static void take_packet(const void *data, const ocsd_datapath_op_t operation,
			const ocsd_trc_index_t index, const void *packet, const uint32_t size,
			const uint8_t *bytes)
{
	const struct packet_lister *lister = data;
	char text[1024];

	if (operation != OCSD_OP_DATA || !*lister->wanted)
		return;
	tcsi_tree_packet_text(lister->protocol, packet, text, sizeof(text));
	*lister->wanted = lister->callback(lister->data, tree_offset(&lister->tree, index), bytes,
					   size, text);
}

/* Feeds bytes that lie side by side in the file, so that OpenCSD's indices are offsets. */
static void feed_piece(struct tree *tree, struct stream *stream)
{
	uint64_t offset = stream_offset(stream, stream->next);
	size_t size = 1;

	while (stream->next + size < stream->end &&
	       stream_offset(stream, stream->next + size) == offset + size)
		size++;
	if (!tcsi_tree_feed(tree, stream->next, size, offset))
		tcsi_tree_order(tree, OCSD_OP_RESET);
	stream->next += size;
}

struct tcs_error *tcsi_opencsd_list(const struct source *source, packet_callback *callback,
				    void *data)
{
	struct stream *stream = tcsi_stream_new(source->index, source->stream_id);
	bool wanted = true;
	struct packet_lister lister = { { 0 }, source->config.protocol, callback, data, &wanted };
	struct tree_callbacks callbacks = { .packet = take_packet, .data = &lister };
	struct tcs_error *error = stream ? tcsi_tree_open(&lister.tree, source, &callbacks) : NULL;
	enum boundary boundary;

	while (stream && !error && wanted && tcsi_stream_next_stretch(stream, &boundary)) {
		while (wanted && stream_need(stream, 1))
			feed_piece(&lister.tree, stream);
		/* The first lists an unfinished packet, and the second waits for an A-sync. */
		tcsi_tree_order(&lister.tree, OCSD_OP_EOT);
		tcsi_tree_order(&lister.tree, OCSD_OP_RESET);
	}
	tcsi_tree_close(&lister.tree);
	return tcsi_first_error(error, tcsi_stream_close(stream));
}
