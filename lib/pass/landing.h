/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_LANDING_H
#define TCS_PASS_LANDING_H

#include "pass/seam.h"

/*
 * Takes a new track from a window to a cut point where it knows as much as one that began at the
 * start, and forgets what it found on the way. False if there is none nearby, or if it fails.
 * A gap may be open there, which it does not report; so its events count only from a range on.
 */
bool tcsi_land(struct source_decoder *track, size_t window);

/* A track at the source's first window, where it is known to land. */
struct tcs_error *tcsi_landing_open(const struct source *source, const struct decode_setup *setup,
				    struct source_decoder **track);

#endif
