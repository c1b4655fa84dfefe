// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>

#include "flow/opencsd.h"
#include "flow/opencsd_tree.h"

struct packet_lister {
	struct tree tree;
	enum tcs_protocol protocol;
	packet_callback *callback;
	void *data;
};

static void take_packet(const void *data, const ocsd_datapath_op_t operation,
			const ocsd_trc_index_t index, const void *packet, const uint32_t size,
			const uint8_t *bytes)
{
	const struct packet_lister *lister = data;
	char text[1024];

	if (operation != OCSD_OP_DATA)
		return;
	tcsi_tree_packet_text(lister->protocol, packet, text, sizeof(text));
	lister->callback(lister->data, tree_offset(&lister->tree, index), bytes, size, text);
}

struct tcs_error *tcsi_packet_lister_new(const struct source *source, packet_callback *callback,
					 void *data, struct packet_lister **result)
{
	struct packet_lister *lister = malloc(sizeof(*lister));
	struct tcs_error *error;

	if (!lister)
		return tcsi_error_memory();
	*lister = (struct packet_lister){ .protocol = source->config.protocol,
					  .callback = callback,
					  .data = data };
	error = tcsi_tree_open(&lister->tree, source,
			       &(struct tree_callbacks){ .packet = take_packet, .data = lister });
	if (error)
		free(lister);
	else
		*result = lister;
	return error;
}

void tcsi_packet_lister_free(struct packet_lister *lister)
{
	if (lister)
		tcsi_tree_close(&lister->tree);
	free(lister);
}

void tcsi_packet_lister_feed(struct packet_lister *lister, const uint8_t *bytes, size_t size,
			     uint64_t offset)
{
	if (!tcsi_tree_feed(&lister->tree, bytes, size, offset))
		tcsi_tree_order(&lister->tree, OCSD_OP_RESET);
}

void tcsi_packet_lister_break(struct packet_lister *lister)
{
	tcsi_tree_order(&lister->tree, OCSD_OP_EOT);
	tcsi_tree_order(&lister->tree, OCSD_OP_RESET);
}
