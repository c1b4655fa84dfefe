/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_OPENCSD_TREE_H
#define TCS_FLOW_OPENCSD_TREE_H

/* For the files behind opencsd.h only. */
#include <opencsd/c_api/opencsd_c_api.h>

#include "trace/source.h"

struct tree {
	dcd_tree_handle_t handle;
	unsigned char id;
	uint64_t offset; /* of the end of the last bytes fed */
};

/* The callbacks that a tree has: either the first two, or the third. */
struct tree_callbacks {
	FnTraceElemIn element;
	Fn_MemAcc_CB memory;
	FnDefPktDataMon packet;
	void *data;
};

struct tcs_error *tcsi_tree_open(struct tree *tree, const struct source *source,
				 const struct tree_callbacks *callbacks);
void tcsi_tree_close(struct tree *tree);

/* False after a fatal response. */
bool tcsi_tree_feed(struct tree *tree, const uint8_t *bytes, size_t size, uint64_t offset);
void tcsi_tree_order(struct tree *tree, ocsd_datapath_op_t operation);

void tcsi_tree_packet_text(enum tcs_protocol protocol, const void *packet, char *text, int size);

/* OpenCSD's indices have 32 bits, and never lie ahead of what it was given. */
static inline uint64_t tree_offset(const struct tree *tree, ocsd_trc_index_t index)
{
	return tree->offset - (uint32_t)(tree->offset - index);
}

#endif
