/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_EVIDENCE_H
#define TCS_PATCHES_EVIDENCE_H

/* What the trace of one input says of a kernel's variables, under one regime. */

#include "patches/walks.h"

/* Stretches that more than one walk explains, from where the walks part to where they meet. */
struct dispute {
	uint64_t digest;
	struct position start;
	struct unit_variables unit;
	size_t first_entry, entry_count; /* of its stack */
	size_t first_stretch, stretch_count;
};

struct evidence {
	struct regime regime;
	/* An enum truth for each variable. */
	uint8_t *known; /* open for one that may change */
	uint8_t *seen;
	uint8_t *chosen; /* a walk of every dispute, if that can be; open for a switched variable */
	size_t variable_count;
	size_t learned;
	struct table doubts;

	struct table disputes;
	ARRAY(uint64_t) entries;
	ARRAY(struct stretch) stretches;

	uint64_t explorations;
	uint64_t failures; /* stretches that no walk explains */
	uint64_t explicable; /* those of them that a looser regime would */
	uint64_t cuts; /* times that walks were given up before they met */
	bool unchecked; /* some of the kernel's trace could not be walked */
	bool out_of_memory;
};

/* Whether the trace needs both values of a variable, at different times. */
static inline bool is_switched(const struct evidence *evidence, size_t variable)
{
	return evidence->seen[variable] == TRUTH_BOTH;
}

/* False when memory runs out. Clear it either way. */
bool tcsi_evidence_init(struct evidence *evidence, struct regime regime, size_t variable_count);
void tcsi_evidence_clear(struct evidence *evidence);

/* Forgets all but the values, for another reading of the trace. */
void tcsi_evidence_restart(struct evidence *evidence);

void tcsi_evidence_doubt(struct evidence *evidence, uint64_t address, uint32_t reach);

/* Takes in an exploration from `start` of the first `used` stretches. Returns where to go on. */
struct position tcsi_evidence_take(struct evidence *evidence, struct walks *walks,
				   enum exploration outcome, struct position start,
				   const struct stretch *stretches, size_t used);

/* Goes over the disputes until they teach no more. */
void tcsi_evidence_refine(struct evidence *evidence, struct walks *walks);

/* Fills in `chosen`, and the doubts about what is still disputed. */
void tcsi_evidence_conclude(struct evidence *evidence, struct walks *walks);

#endif
