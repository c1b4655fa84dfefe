/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_RUN_H
#define TCS_FLOW_RUN_H

#include "flow/block_engine.h"
#include "flow/older_engine.h"
#include "flow/opencsd_engine.h"
#include "protocol/cut_point.h"
#include "protocol/speculation.h"

/* What a run carries from one packet to the next. It is part of a checkpoint: no padding. */
struct run_state {
	struct etm4_parser parser;
	uint64_t offset; /* of the latest packet */
	bool has_context, has_address;
	uint8_t context_info; /* the first byte of the last context, without its IDs */
	uint8_t unused[5];
};

/* Decodes one source from a synchronisation point for as long as it stays in step. */
struct run {
	/* Set once. */
	const struct source *source;
	struct stream *stream;
	struct emitter *emitter;
	struct counters *counters;
	bool on_opencsd; /* and not on the block engine */

	struct tcs_error *error; /* with RUN_ERROR; the caller takes it over */
	uint64_t cuts; /* cut points passed; in trace that has none, starts */
	struct run_state state;

	/* At a checkpoint, all of these follow from the state. */
	struct opencsd *opencsd; /* made when first needed */
	struct speculation speculation;
	struct program_counter pc;
	struct block_engine blocks;
	struct opencsd_engine reference;
	struct older_parser older;
	struct cut_search search;
	/* In bytes of the stream: how far packets pass by `speculation`, and how far that was
	 * sought. */
	uint64_t certain, examined;
};

/* The stream must be where tcsi_sync_find() left it. */
enum run_status tcsi_run_start(struct run *run);

/* Goes on from a checkpoint, whose state and place have been restored. */
enum run_status tcsi_run_resume(struct run *run);

/* Does a small amount of work. */
enum run_status tcsi_run_step(struct run *run);

/* After any status but RUN_GOING and RUN_STARVED: reports what was held back. */
void tcsi_run_finish(struct run *run);
void tcsi_run_free(struct run *run);

#endif
