/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_HTML_HTML_H
#define TCS_EXPORT_HTML_HTML_H

#include "analysis/graph/call_graph.h"
#include "export/formats.h"

/* Made from the files in page/ when the library is built. Each ends in a zero. */
extern const unsigned char tcsi_page_markup[];
extern const unsigned char tcsi_page_script[];

/* Each writes one JSON object for the page's script. The second is false when memory runs out. */
struct tcs_error *tcsi_put_page_graph(struct writer *out, const struct request *request,
				      const struct tcs_call_graph *graph);
bool tcsi_put_page_timeline(struct writer *out, const struct timeline *timeline);

/* The "listings" member, from a graph that has its ranges. */
struct tcs_error *tcsi_put_page_listings(struct writer *out, struct tcs_decoder *decoder,
					 const struct tcs_call_graph *graph);

/* The "name", "kind" and "object" members. */
void tcsi_put_page_name(struct writer *out, const char *name, enum tcs_frame_kind kind,
			const struct tcs_image *image);

/* An array of numbers, on a line of its own. */
void tcsi_put_page_row(struct writer *out, const uint64_t *numbers, size_t count);

#define PUT_PAGE_ROW(out, ...)                                    \
	tcsi_put_page_row(out, (const uint64_t[]){ __VA_ARGS__ }, \
			  COUNT_OF(((const uint64_t[]){ __VA_ARGS__ })))

#endif
