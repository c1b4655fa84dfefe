/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_EDGES_H
#define TCS_ANALYSIS_EDGES_H

#include <tracecs/decoder.h>

#include "util/array.h"

/* The end of a branch that lies in another binary, or that the trace does not give. */
#define ELSEWHERE UINT64_MAX

struct edge {
	uint64_t from;
	uint64_t to;
	uint64_t count;
};

/* Sorted, each pair of addresses once. */
struct edges {
	ARRAY(struct edge) list;
};

/* What compilers want to know of one binary, in its own addresses. Suspect ranges are left out. */
struct edge_profile {
	struct tcs_image *image;
	struct edges ranges; /* from the first instruction to the last */
	struct edges branches; /* taken; with calls and jumps, but not returns, from ELSEWHERE */
};

/* Makes the decoder's pass. `object` is as for tcsi_objects_choose(). Clear the profile always. */
struct tcs_error *tcsi_edge_profile_make(struct tcs_decoder *decoder, const char *object,
					 struct edge_profile *profile);
void tcsi_edge_profile_clear(struct edge_profile *profile);

/* Sorts, and adds up equal ones. */
void tcsi_edges_merge(struct edges *edges);

/*
 * Whether an event ends the wait for the target of an indirect branch of its source; `known` tells
 * if it says where execution went.
 */
bool tcsi_event_ends_wait(const struct tcs_event *event, bool *known, uint64_t *target);

#endif
