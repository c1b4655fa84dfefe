/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_DIAGNOSTICS_H
#define TCS_FLOW_DIAGNOSTICS_H

#include <tracecs/decoder.h>

#include "code/overlays.h"
#include "trace/source.h"
#include "util/table.h"

#define GAP_REASON_COUNT (TCS_GAP_CORRUPT + 1)

struct first_gap {
	const struct source *source;
	uint64_t offset;
	uint64_t address;
	bool aarch64;
};

struct suspect_image {
	const struct tcs_image *image;
	uint64_t ranges;
	uint64_t strays; /* gaps where its code does not lead to where the trace goes on */
	uint64_t blanks; /* gaps where the trace enters a blank piece of it */
	uint64_t first_blank;
};

/* A recorded file that the trace entered, and that was not found or cannot be used. */
struct missing_file {
	struct missing_key {
		const char *path;
		struct build_id build_id;
	} key;
	struct tcs_missing public; /* its pointers are set when the pass ends */
	const char *sought;
	const char *unusable; /* why a file that was found is not used; set when the pass ends */
	enum code_kind kind;
	struct build_id_text build_id;
};

/* What a user thread, or a Cortex-M, was last seen to do in one source. */
struct ending {
	struct ending_key {
		uint64_t source; /* its index */
		int64_t tid;
	} key;
	const struct tcs_context *context;
	const char *exception; /* NULL if it has gone on since its last */
	uint64_t address; /* that exception's return address */
	uint64_t time, order, offset; /* when: as in its moment and its fragment */
};

/* The first is the sum of the others. */
struct byte_account {
	uint64_t total;
	uint64_t decoded;
	uint64_t padding; /* with what frames and trace ports add */
	uint64_t before_sync;
	uint64_t lost;
	uint64_t stale; /* after the trace in a raw dump */
	uint64_t other; /* of trace IDs that were not selected, or have no trace unit */
	uint64_t unread; /* outside the part that was asked for */
};

/* What a pass learns about its own quality. */
struct diagnostics {
	struct tcs_health health;
	struct byte_account bytes; /* of the sources alone */
	uint64_t instructions;
	struct first_gap first[GAP_REASON_COUNT];
	struct table suspect_images;
	struct table missing_files;
	struct table endings;
	uint64_t unmapped; /* gaps for missing code that no missing file explains */
	struct first_gap first_unmapped;
	uint64_t uncommitted; /* suspect ranges at the end of speculative trace */
	uint64_t ambiguous; /* and those at addresses where other code may have been mapped */
	const char *ambiguous_command;
	uint64_t overlaid; /* and those that depend on which overlay ran */
	struct dispute first_dispute;
	const struct tcs_context
		*crashed_in; /* if a thread was seen to die; set when the pass ends */
	bool synchronised; /* some source did */
	bool ran; /* there was a range */
	bool ran_in_state[2]; /* AArch32, AArch64 */
	bool ran_privileged; /* there was one above EL0 */
	bool exited; /* a report has seen its only process call _exit() */
	bool only_aborted; /* a call of abort() is the one sign of a crash */
	bool ran_selected; /* there was one in a selected context */
	bool unordered; /* several sources were merged without timestamps */
};

#define DIAGNOSTICS_EMPTY                                                                      \
	((struct diagnostics){ .health.complete = true,                                        \
			       .suspect_images = TABLE_OF(struct suspect_image, const void *), \
			       .endings = TABLE_OF(struct ending, struct ending_key),          \
			       .missing_files =                                                \
				       TABLE_OF(struct missing_file, struct missing_key) })

/* Adds what was found in trace that comes later in the pass. False when memory runs out. */
bool tcsi_diagnostics_add(struct diagnostics *sum, const struct diagnostics *later);

/* The entry of a missing file, added if need be. NULL when memory runs out. */
struct missing_file *tcsi_diagnostics_missing(struct diagnostics *diagnostics, const char *path,
					      const struct build_id *id);

/* Gives the health what it needs to tell the share that is suspect. */
static inline void diagnostics_conclude(struct diagnostics *diagnostics)
{
	diagnostics->health.instructions =
		diagnostics->health.suspect_instructions ? diagnostics->instructions : 0;
}

static inline void diagnostics_clear(struct diagnostics *diagnostics)
{
	tcsi_table_clear(&diagnostics->suspect_images);
	tcsi_table_clear(&diagnostics->missing_files);
	tcsi_table_clear(&diagnostics->endings);
	*diagnostics = DIAGNOSTICS_EMPTY;
}

/* The same, but its tables keep their memory. */
static inline void diagnostics_empty(struct diagnostics *diagnostics)
{
	tcsi_table_empty(&diagnostics->suspect_images);
	tcsi_table_empty(&diagnostics->missing_files);
	tcsi_table_empty(&diagnostics->endings);
	*diagnostics = (struct diagnostics){ .health.complete = true,
					     .suspect_images = diagnostics->suspect_images,
					     .missing_files = diagnostics->missing_files,
					     .endings = diagnostics->endings };
}

#endif
