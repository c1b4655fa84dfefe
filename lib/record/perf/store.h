/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_STORE_H
#define TCS_RECORD_PERF_STORE_H

#include "record/perf/writer.h"

/* What becomes of collected records: one file, numbered files, or a flight recorder's memory. */
struct store {
	struct events *events;
	struct tcs_recorder *recorder;
	const char *path;
	struct tasks tasks; /* as they were before the first of the records */
	struct kernel_code kernel;
	struct perf_writer writer;
	record_list records; /* collect into this */
	size_t identified; /* leading records whose files are known */
	uint64_t unpruned; /* bytes of records added since the last pruning */
	unsigned first_number, next_number;
	uint64_t saved_position; /* the sum over the rings, at the last save */
};

/* Finds what can be wrong before anything starts. Finish the store even after a failure. */
struct tcs_error *tcsi_store_plan(struct store *store, struct events *events);

/* Once the side-band events are on. */
struct tcs_error *tcsi_store_begin(struct store *store);

/* Deals with the records that were collected, and their trace. */
struct tcs_error *tcsi_store_absorb(struct store *store);

/* These two need the sinks to have just been emptied, and all of it absorbed. */
struct tcs_error *tcsi_store_rotate(struct store *store);
struct tcs_error *tcsi_store_save(struct store *store, bool last);

/* Returns `error`, or else its own. */
struct tcs_error *tcsi_store_finish(struct store *store, struct tcs_error *error);

static inline bool store_rotates(const struct store *store)
{
	return store->recorder->settings.rotate_size || store->recorder->settings.rotate_period;
}

static inline bool store_is_flight(const struct store *store)
{
	return recorder_has(store->recorder, TCS_RECORD_FLIGHT);
}

#endif
