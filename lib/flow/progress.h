/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_PROGRESS_H
#define TCS_FLOW_PROGRESS_H

#include <pthread.h>
#include <stdatomic.h>

#include <tracecs/decoder.h>

#include "util/error.h"

/* How much of the trace has been read. Any thread adds to it; only the caller's tells of it. */
struct progress {
	tcs_progress_function tell; /* may be NULL */
	void *data;
	pthread_t caller;
	uint64_t total;
	atomic_bool cancelled; /* by the caller, from any thread */
	atomic_size_t kibibytes; /* 32-bit hosts may lack wider atomics */
};

static inline struct tcs_error *error_cancelled(void)
{
	return tcsi_error(TCS_ERROR_CANCELLED, "the pass was cancelled");
}

static inline void progress_begin(struct progress *progress, uint64_t total)
{
	progress->caller = pthread_self();
	progress->total = total;
	progress->kibibytes = 0;
}

/* A stream has gone from one count of loaded bytes to another. */
static inline void progress_advance(struct progress *progress, uint64_t before, uint64_t now)
{
	size_t more = (size_t)(now / 1024 - before / 1024);
	uint64_t done;

	if (!progress)
		return;
	done = 1024 * (uint64_t)(atomic_fetch_add(&progress->kibibytes, more) + more);
	if (pthread_equal(progress->caller, pthread_self()) && progress->tell &&
	    done < progress->total)
		progress->tell(progress->data, done, progress->total);
}

static inline void progress_end(struct progress *progress)
{
	if (progress->tell)
		progress->tell(progress->data, progress->total, progress->total);
}

#endif
