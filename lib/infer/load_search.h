/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_LOAD_SEARCH_H
#define TCS_INFER_LOAD_SEARCH_H

#include "infer/load_sample.h"

/* The pages that hold an image's code. `last` is the last byte, so that it cannot wrap. */
struct extent {
	uint64_t first;
	uint64_t last;
};

/* A place where a file's code agrees with the trace. */
struct fit {
	const struct given_file *file;
	uint64_t bias;
	struct extent extent;
	size_t agreeing, contradicting; /* traced addresses */
	int64_t bits; /* of evidence, less a price for each contradiction */
	/* The same atoms count once here: repetitive trace fits any repetitive code. */
	int64_t varied_bits;
	bool convincing;
};

struct open_site {
	uint64_t address;
	const struct site *site;
};

struct load_search {
	const struct load_sample *sample;
	ARRAY(struct extent) taken; /* by files whose address is known */
	ARRAY(struct open_site) sites; /* the others, by address */
	ARRAY(struct fit) fits;
};

struct extent tcsi_load_extent(const struct tcs_image *image, uint64_t bias);

static inline bool extents_overlap(struct extent a, struct extent b)
{
	return a.first <= b.last && b.first <= a.last;
}

/* Starts over with what the sample holds now. These two are false when memory runs out. */
bool tcsi_load_search_restart(struct load_search *search);

/* Appends the file's fits. If it fits where it was linked, that is the only one. */
bool tcsi_load_search_file(struct load_search *search, const struct given_file *file);

/* How many of the search's addresses lie in an extent. */
size_t tcsi_load_search_count(const struct load_search *search, struct extent extent);

void tcsi_load_search_clear(struct load_search *search);

#endif
