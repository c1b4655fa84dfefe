/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_REGISTER_SAMPLE_H
#define TCS_INFER_REGISTER_SAMPLE_H

#include "infer/register_depth.h"
#include "trace/source.h"

/* Of one source, counted from its first synchronisation point. */
#define REGISTER_SAMPLE_SIZE (UINT64_C(64) << 10)

/* What one source shows holds for the others, so where a buffer has many, each gives a smaller
 * part. */
static inline uint64_t sample_size_for(const struct source *source)
{
	return REGISTER_SAMPLE_SIZE * 8 / MIN(MAX(source->index->sources_per_window, 8), 64);
}

/* What a trace unit may or may not put in its packets. */
enum sign {
	SIGN_VMID,
	SIGN_LONG_CYCLE_COUNT, /* the only kind whose size depends on the commit mode */
	SIGN_CYCLE_COUNT,
	SIGN_COUNT_AFTER_COUNT,
	SIGN_COUNT_WITHOUT_COMMIT, /* a cycle count that follows no packet of speculation */
	SIGN_SPECULATION,
	SIGN_IN_FLIGHT, /* a Trace Info packet says that elements are */
	SIGN_Q,
	SIGN_ETE,
	SIGN_TRANSACTION_END, /* after its start */
	SIGN_EXCEPTION_RETURN,
	SIGN_IGNORE,
	SIGN_TIMESTAMP_MARKER,
	SIGN_T32,
	SIGN_NOT_M, /* an A64 or A32 address, or a context with an ID */
	SIGN_M,
	SIGN_NON_SECURE,
	SIGN_COUNT,
};

/* One way to read the packets, where the registers decide their sizes. */
struct reading {
	unsigned vmid_size;
	bool cycles_commit;
	bool ete;
};

struct sample {
	unsigned seen[SIGN_COUNT]; /* sightings so close that one bad byte may explain them count
				      once */
	unsigned periods; /* from one synchronisation point to the next */
	unsigned broken; /* periods with a bad packet */
	unsigned odd; /* periods with an unlikely ID */
	bool begins_with_vmid; /* its first context has one */
	size_t windows; /* how many of the index's were needed */
	struct depth_log log;
};

/* Accepts every optional packet. Free the sample even if this fails. */
struct tcs_error *tcsi_sample_take(struct sample *sample, const struct source *source,
				   struct reading reading, uint64_t size);
void tcsi_sample_free(struct sample *sample);

/* Makes a source that has no instruction trace an ITM, if its bytes are those of one. */
struct tcs_error *tcsi_sample_find_itm(struct source *source);

/* The windows in which a source's first synchronisation points are sought. It borrows them. */
struct frame_index tcsi_searched_part(const struct source *source);

/* A view of the first windows of an index, which borrows them. */
static inline struct frame_index index_head(const struct frame_index *index, size_t windows)
{
	struct frame_index head = *index;

	head.windows.count = MIN(head.windows.count, windows);
	return head;
}

#endif
