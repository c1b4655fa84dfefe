/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_EPOCHS_H
#define TCS_PATCHES_EPOCHS_H

/*
 * When the sites that were switched during a trace held which word. Each source is cut into epochs,
 * as long as can be, in each of which one version of the code gives a walk through all its trace.
 */

#include "patches/evidence.h"

struct epoch {
	struct source *source;
	struct packet_place start;
	size_t version;
};

struct epochs {
	struct evidence *settled; /* it gets the doubts about trace that no epoch fits */
	ARRAY(struct epoch) list; /* by source, and then in order */
	ARRAY(uint8_t *) versions; /* each as the evidence's `chosen`, with more filled in */
	bool *misplaced; /* for each variable: some epoch's version may have it wrong */

	/* Of the last epoch, while it lasts. */
	uint8_t *values;
	ARRAY(uint32_t) assigned; /* the variables that it has filled in */

	bool out_of_memory;
};

/* For evidence that has been concluded. False when memory runs out. Clear them either way. */
bool tcsi_epochs_init(struct epochs *epochs, struct evidence *settled);
void tcsi_epochs_clear(struct epochs *epochs);

/* These go around the explorations of a source. */
void tcsi_epochs_begin(struct epochs *epochs, struct source *source, struct packet_place start);
void tcsi_epochs_end(struct epochs *epochs);

/* Some stretches that the walks have just explored. */
struct explored {
	enum exploration outcome;
	struct position start;
	struct packet_place place;
	const struct stretch *stretches;
	size_t count;
};

/* Makes the last epoch's code fit them, and uses the walks for that. True if they begin an epoch.
 */
bool tcsi_epochs_take(struct epochs *epochs, struct walks *walks, const struct explored *explored);

#endif
