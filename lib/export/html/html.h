/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_HTML_HTML_H
#define TCS_EXPORT_HTML_HTML_H

#include "analysis/graph/call_graph.h"
#include "export/formats.h"

/* Made from the files in page/ when the library is built. Each ends in a zero. */
extern const unsigned char tcsi_page_markup[];
extern const unsigned char tcsi_page_script[];

/* Each makes the decoder's pass and writes one JSON object for the page's script. */
struct tcs_error *tcsi_write_page_graph(const struct request *request);
struct tcs_error *tcsi_write_page_timeline(const struct request *request);

/* The "listings" member, from a graph that has its ranges. */
struct tcs_error *tcsi_put_page_listings(struct writer *out, struct tcs_decoder *decoder,
					 const struct tcs_call_graph *graph);

/* The "name", "kind" and "object" members, the first without a comma before it. */
void tcsi_put_page_name(struct writer *out, const char *name, enum tcs_frame_kind kind,
			const struct tcs_image *image);

/* An array of numbers, on a line of its own, with a comma before all but the first. */
void tcsi_put_page_row(struct writer *out, bool first, const uint64_t *numbers, size_t count);

#define PUT_PAGE_ROW(out, first, ...)                                    \
	tcsi_put_page_row(out, first, (const uint64_t[]){ __VA_ARGS__ }, \
			  COUNT_OF(((const uint64_t[]){ __VA_ARGS__ })))

#endif
