/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_HTML_HTML_H
#define TCS_EXPORT_HTML_HTML_H

#include "analysis/graph/call_graph.h"
#include "export/formats.h"
#include "util/table.h"

/* Made from the files in page/ when the library is built. Each ends in a zero. */
extern const unsigned char tcsi_page_markup[];
extern const unsigned char tcsi_page_script[];

/* What the page's data is written from. It refers to the graph's frames by numbers from 1. */
struct page {
	const struct request *request;
	const struct tcs_call_graph *graph;
	struct table frames; /* by name and image */
};

/* Fills `frames`, and announces their names. False when memory runs out; clear it even then. */
bool tcsi_page_index_frames(struct page *page);

/* The name is the very pointer that a function or an inline scope has. 0 if it is no frame. */
size_t tcsi_page_frame_number(const struct page *page, const char *name,
			      const struct tcs_image *image);

/* Each writes one JSON object for the page's script. The second is false when memory runs out. */
struct tcs_error *tcsi_put_page_graph(struct writer *out, const struct page *page);
bool tcsi_put_page_timeline(struct writer *out, const struct page *page,
			    const struct timeline *timeline);

/* The members "frames" and "listings". The first is false when memory runs out. */
bool tcsi_put_page_frames(struct writer *out, const struct page *page);
struct tcs_error *tcsi_put_page_listings(struct writer *out, const struct page *page);

/* The member "frame"; or if the graph has no such frame, "name", "kind" and "object". */
void tcsi_put_page_label(struct writer *out, const struct page *page, const char *name,
			 enum tcs_frame_kind kind, const struct tcs_image *image);

/* The ranges that the graph is of; NULL past the last. */
const struct tcs_count *tcsi_page_count_at(const struct page *page, size_t index);

#define LONGEST_ROW 16

/* An array of 1 to LONGEST_ROW numbers, on a line of its own. */
void tcsi_put_page_row(struct writer *out, const uint64_t *numbers, size_t count);

#define PUT_PAGE_ROW(out, ...)                                                        \
	do {                                                                          \
		const uint64_t row_[] = { __VA_ARGS__ };                              \
		_Static_assert(COUNT_OF(row_) <= LONGEST_ROW, "the row is too long"); \
		tcsi_put_page_row(out, row_, COUNT_OF(row_));                         \
	} while (0)

#endif
