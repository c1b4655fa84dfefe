/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_SOURCE_H
#define TCS_TRACE_SOURCE_H

#include <tracecs/event.h>

#include "trace/index.h"
#include "util/table.h"

/* Offsets grow only within a fragment, and a stream frees those that it has passed. */
struct packet_place {
	uint64_t fragment; /* its order */
	uint64_t offset;
};

/* From the packet at a place on, the kernel's code was another. */
struct patch_change {
	struct packet_place place;
	const struct patching *patching;
};

/* Which overlays (code/overlays.h) a source ran, with a bit for each. It is part of a key. */
struct overlay_choice {
	uint64_t raised; /* they hide the others */
	uint64_t refuted; /* the trace contradicts them */
	uint64_t on_trial; /* if not 0, no range is suspect for want of a choice */
};

struct source {
	struct tcs_source public;
	const struct frame_index *index;
	unsigned stream_id; /* the trace ID in frames, and TRACE_ID_NONE without them */
	struct trace_config config;
	const struct placements *memory; /* what the input holds for it */
	uint64_t clock_hz; /* 0 if unknown */
	size_t first_window; /* where the pass begins, when only a part is wanted */
	bool unsynchronised; /* decoding found no place to start */
	size_t sampled_windows; /* from which its registers were inferred; 0 if they had no sync */
	struct overlay_choice overlays;
	struct registers overlays_tried_with;

	/* These are of trace from Linux, and are found before the pass. */
	const char *core; /* its name or MIDR; NULL if unknown */
	int kernel_level; /* at which the kernel's code ran; 0 if none was seen to */
	struct table guests; /* the offsets of the context packets of KVM guests */
	const struct patching *patching; /* NULL if the kernel's code is not from its files */
	ARRAY(struct patch_change) patch_changes; /* in order */
	uint8_t shows_return_stack, shows_waits; /* what the kernel's walks needed: an enum truth */
};

/* The window that comes `count` of the source's own after another, or else the number of windows.
 */
static inline size_t source_window_after(const struct source *source, size_t window, uint64_t count)
{
	const struct frame_index *index = source->index;

	for (; window < index->windows.count && count; window++)
		count -= window_has_id(&index->windows.items[window], source->stream_id);
	return window;
}

/* For messages. */
static inline const char *source_file_name(const struct source *source)
{
	return source->index->buffer->blob->name;
}

static inline bool source_is_itm(const struct source *source)
{
	return source->config.protocol == TCS_PROTOCOL_ITM;
}

static inline bool source_is_in_guest(const struct source *source, uint64_t context_offset)
{
	return tcsi_table_find(&source->guests, &context_offset) != NULL;
}

/* Either bit says that the VMID field holds CONTEXTIDR_EL2, as it does for a kernel at EL2. */
static inline bool source_has_el2_thread_ids(const struct source *source)
{
	return config_is_etm4(&source->config) &&
	       (source->config.registers.value[REG_TRCCONFIGR] &
		(TRCCONFIGR_VMID | TRCCONFIGR_VMID_IS_CONTEXT_ID));
}

#endif
