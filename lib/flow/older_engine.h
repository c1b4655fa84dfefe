/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_OLDER_ENGINE_H
#define TCS_FLOW_OLDER_ENGINE_H

/* Gives OpenCSD the packets of ETMv3 or PTM, one at a time. */

#include "flow/opencsd.h"
#include "flow/run_status.h"
#include "protocol/older.h"
#include "trace/stream.h"

/* `offset` gets that of the packet. */
enum run_status tcsi_older_engine_step(struct older_parser *parser, struct opencsd *opencsd,
				       struct stream *stream, const struct trace_config *config,
				       uint64_t *offset);

#endif
