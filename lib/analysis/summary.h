/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_SUMMARY_H
#define TCS_ANALYSIS_SUMMARY_H

#include <tracecs/decoder.h>

#include "util/table.h"

struct source_total {
	const struct tcs_source *source;
	uint64_t instructions;
	uint64_t ranges;
};

struct image_total {
	struct loaded_image {
		const struct tcs_image *image;
		uint64_t load_address;
	} key;
	uint64_t instructions;
};

/* A decoder's counts by source and by image. */
struct summary {
	uint64_t instructions;
	uint64_t ranges;
	struct table sources; /* all selected ones, in order */
	struct table images; /* hottest first, and so no longer for look-ups */
};

/* False when memory runs out. Clear the summary either way. */
bool tcsi_summary_make(struct summary *summary, const struct tcs_decoder *decoder);
void tcsi_summary_clear(struct summary *summary);

#endif
