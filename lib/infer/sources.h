/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_SOURCES_H
#define TCS_INFER_SOURCES_H

#include "trace/source_list.h"

/* Where the oldest byte of a circular buffer was found to be. */
struct ring_seam {
	const struct buffer *buffer;
	uint64_t offset;
};

#define NO_SEAMS TABLE_OF(struct ring_seam, const void *)

/* Indexes the selected buffers and lists their sources. Clear the list even if this fails. */
struct tcs_error *tcsi_sources_find(struct source_list *source_list,
				    const struct tcs_capture *capture, const struct table *seams,
				    const struct selection *selection, unsigned threads,
				    struct notes *notes);

/* Adds those that have appeared in a stream since, without inferring anything from their packets.
 */
struct tcs_error *tcsi_sources_find_more(struct source_list *source_list,
					 const struct tcs_capture *capture,
					 const struct selection *selection, struct notes *notes);

#endif
