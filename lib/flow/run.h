/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_RUN_H
#define TCS_FLOW_RUN_H

#include "flow/block_engine.h"
#include "flow/opencsd_engine.h"
#include "protocol/cut_point.h"
#include "protocol/speculation.h"

enum engine_policy {
	POLICY_BLOCKS_FIRST,
	POLICY_OPENCSD_ONLY,
	/* These hand over at every cut point, to test that. */
	POLICY_ALTERNATE,
	POLICY_ALTERNATE_FROM_OPENCSD,
};

enum run_status {
	RUN_GOING,
	RUN_STARVED, /* it can go on once more of the stream has come */
	RUN_ENDED, /* the end of the stretch */
	RUN_TRUNCATED, /* the same, inside a packet */
	RUN_OVERFLOW,
	RUN_DISCARD,
	RUN_BAD_PACKET, /* the stream is still at that packet */
	RUN_ASTRAY, /* the engine could not go on */
	RUN_ERROR,
};

/* Where OpenCSD can start in order to take over. */
struct resume_point {
	uint64_t offset;
	const struct context *context;
	struct moment moment;
};

/* What a run carries from one packet to the next. It is part of a checkpoint: no padding. */
struct run_state {
	struct etm4_parser parser;
	struct resume_point resume; /* the sync of the last cut point */
	uint64_t offset; /* of the latest packet */
	bool has_context, has_address;
	uint8_t context_info; /* the first byte of the last context, without its IDs */
	bool on_opencsd;
	uint8_t unused[4];
};

/* Decodes one source from a synchronisation point for as long as it stays in step. */
struct run {
	/* Set once. */
	const struct source *source;
	struct stream *stream;
	struct emitter *emitter;
	struct counters *counters;
	enum engine_policy policy;

	struct tcs_error *error; /* with RUN_ERROR; the caller takes it over */
	uint64_t cuts; /* cut points passed; in trace that has none, starts */
	struct run_state state;

	/* At a checkpoint, all of these follow from the state. */
	struct opencsd *opencsd; /* made when first needed */
	struct speculation speculation;
	struct etm4_parser committed; /* reads what comes out of `speculation` */
	struct block_engine blocks;
	struct opencsd_engine reference;
	struct cut_search search;
	struct resume_point candidate;
};

/* The stream must be where tcsi_sync_find() left it. */
enum run_status tcsi_run_start(struct run *run);

/* Goes on from a checkpoint, whose state and place have been restored. */
enum run_status tcsi_run_resume(struct run *run);

/* Does a small amount of work. */
enum run_status tcsi_run_step(struct run *run);

/* Has OpenCSD take over between two packets, after which no earlier trace is read again. */
enum run_status tcsi_run_leave_blocks(struct run *run);

/* After any status but RUN_GOING and RUN_STARVED: reports what was held back. */
void tcsi_run_finish(struct run *run);
void tcsi_run_free(struct run *run);

#endif
