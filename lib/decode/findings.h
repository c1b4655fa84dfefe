/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_FINDINGS_H
#define TCS_DECODE_FINDINGS_H

#include <tracecs/decoder.h>

#include "decode/source.h"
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
};

/* What a pass learns about its own quality. */
struct findings {
	struct tcs_health health;
	struct first_gap first[GAP_REASON_COUNT];
	struct table suspect_images;
	bool synchronised; /* some source did */
	bool ran; /* there was a range */
	bool ran_in_state[2]; /* AArch32, AArch64 */
	bool ran_selected; /* there was one in a selected context */
	bool speculative;
};

#define FINDINGS_EMPTY                               \
	((struct findings){ .health.complete = true, \
			    .suspect_images = TABLE_OF(struct suspect_image, const void *) })

#endif
