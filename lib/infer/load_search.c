// SPDX-License-Identifier: BSD-3-Clause
/* Tries a file at every aligned offset that puts traced addresses in its code. */
#include "infer/load_search.h"

#include <stdlib.h>

#include "image/image_private.h"
#include "infer/load_walk.h"

#define KERNEL_STEP UINT64_C(0x10000)
#define UPPER_HALF (UINT64_C(1) << 63)
#define FEWEST_SITES 3
/* Beyond the bits that the number of trials uses up. */
#define CONVINCING_BITS 24
/* Enough to stand in a rival's way, or to be called too little evidence. */
#define NOTABLE_BITS 16
/* A prime above any number of sites: stepping by it visits them all, in a scattered order. */
#define SCATTER 1000003

/* How much disagreement is put down to damaged trace or, in a kernel, to run-time patches. */
struct tolerance {
	unsigned agreeing_per_contradiction;
	unsigned price; /* in bits */
	unsigned head_start; /* contradictions before a trial may be given up */
};

static const struct tolerance exact_code = { 32, 16, 3 }, patched_code = { 2, 4, 12 };

struct extent tcsi_load_extent(const struct tcs_image *image, uint64_t bias)
{
	size_t count;
	const struct image_segment *first = tcsi_image_segments(image, &count);
	const struct image_segment *last = &first[count - 1];

	return (struct extent){ (first->address + bias) & ~(SMALLEST_PAGE - 1),
				(last->address + last->size - 1 + bias) | (SMALLEST_PAGE - 1) };
}

static bool is_taken(const struct load_search *search, struct extent extent)
{
	for (size_t i = 0; i < search->taken.count; i++)
		if (extents_overlap(search->taken.items[i], extent))
			return true;
	return false;
}

bool tcsi_load_search_restart(struct load_search *search)
{
	search->sites.count = search->fits.count = 0;
	for (size_t i = 0; i < search->sample->sites.count; i++) {
		const struct site *site = table_entry(&search->sample->sites, i);

		if (!is_taken(search, (struct extent){ site->address, site->address }) &&
		    !ARRAY_PUSH(&search->sites, (struct open_site){ site->address, site }))
			return false;
	}
	SORT_BY_ADDRESS(&search->sites);
	return true;
}

void tcsi_load_search_clear(struct load_search *search)
{
	free(search->taken.items);
	free(search->sites.items);
	free(search->fits.items);
}

static size_t sites_below(const struct load_search *search, uint64_t address)
{
	return address ? COUNT_UP_TO(&search->sites, address - 1) : 0;
}

size_t tcsi_load_search_count(const struct load_search *search, struct extent extent)
{
	if (extent.last < extent.first)
		return 0;
	return sites_below(search, extent.last) - sites_below(search, extent.first);
}

static uint8_t shape_of(const struct hop *hop)
{
	return (uint8_t)((hop->atoms * HOP_ATOMS + hop->count) * UINT64_C(0x9e3779b97f4a7c15) >>
			 56);
}

/* Hears every traced address in the fit's extent. False if too many contradict it. */
static bool try_fit(const struct load_search *search, struct fit *fit)
{
	const struct tcs_image *image = fit->file->image;
	const struct tolerance *tolerance =
		tcsi_image_is_unpatched_kernel(image) ? &patched_code : &exact_code;
	struct trial trial = { .bias = fit->bias,
			       .sites = &search->sample->sites,
			       .patches = image->patches,
			       .links = image->links };
	size_t first = sites_below(search, fit->extent.first);
	size_t count = tcsi_load_search_count(search, fit->extent), needing = 0, denying = 0;
	uint8_t best_of_shape[UINT8_MAX + 1] = { 0 };

	trial.segments = tcsi_image_segments(image, &trial.segment_count);
	for (uint64_t i = 0; i < count; i++) {
		const struct site *site = search->sites.items[first + i * SCATTER % count].site;
		struct testimony says = tcsi_load_walk(&trial, site);
		uint8_t *best = &best_of_shape[shape_of(&site->hops[0])];

		if (says.bits > *best) {
			fit->varied_bits += says.bits - *best;
			*best = (uint8_t)says.bits;
		}
		fit->bits += says.bits;
		fit->agreeing += says.agrees;
		fit->contradicting += says.contradicts;
		needing += says.needs_return_stack;
		denying += says.denies_return_stack;
		if (fit->contradicting > tolerance->head_start + fit->agreeing ||
		    fit->contradicting * tolerance->agreeing_per_contradiction > count)
			return false;
	}
	if (denying > needing)
		fit->contradicting += needing;
	/* Without a charge for each address, enough weak votes would add up to a proof. */
	fit->bits -= (int64_t)(fit->contradicting * tolerance->price + count / 2);
	return fit->agreeing >= FEWEST_SITES &&
	       fit->contradicting * tolerance->agreeing_per_contradiction <= fit->agreeing;
}

static struct fit fit_at(const struct given_file *file, uint64_t bias)
{
	return (struct fit){ .file = file,
			     .bias = bias,
			     .extent = tcsi_load_extent(file->image, bias) };
}

/* Tries the offsets at which the code's first page is from `from` to `to`. */
static bool try_range(struct load_search *search, const struct given_file *file, uint64_t from,
		      uint64_t to, uint64_t *trials)
{
	uint64_t step =
		image_is_kernel(file->image) && !file->image->links ? KERNEL_STEP : SMALLEST_PAGE;
	uint64_t linked = tcsi_load_extent(file->image, 0).first;

	for (uint64_t i = (linked - from) % step; i <= to - from; i += step) {
		struct fit fit = fit_at(file, from + i - linked);

		if (tcsi_load_search_count(search, fit.extent) < FEWEST_SITES ||
		    is_taken(search, fit.extent))
			continue;
		++*trials;
		if (try_fit(search, &fit) && MIN(fit.bits, fit.varied_bits) >= NOTABLE_BITS &&
		    !ARRAY_PUSH(&search->fits, fit))
			return false;
	}
	return true;
}

static bool try_everywhere(struct load_search *search, const struct given_file *file)
{
	struct extent linked = tcsi_load_extent(file->image, 0);
	uint64_t reach = linked.last - linked.first, trials = 0;
	uint64_t untried = image_is_kernel(file->image) ? UPPER_HALF : 0;
	size_t before = search->fits.count;
	int64_t needed = CONVINCING_BITS;

	for (size_t i = 0; i + FEWEST_SITES <= search->sites.count; i++) {
		uint64_t lowest = search->sites.items[i].address;
		uint64_t highest = search->sites.items[i + FEWEST_SITES - 1].address;
		uint64_t from = MAX(untried, highest - MIN(highest, reach));

		if (from > lowest)
			continue;
		if (!try_range(search, file, from, lowest, &trials))
			return false;
		untried = lowest + 1;
	}
	for (; trials; trials /= 2)
		needed++;
	for (size_t i = before; i < search->fits.count; i++) {
		struct fit *fit = &search->fits.items[i];

		fit->convincing = MIN(fit->bits, fit->varied_bits) >= needed;
	}
	return true;
}

bool tcsi_load_search_file(struct load_search *search, const struct given_file *file)
{
	struct fit linked = fit_at(file, 0);
	size_t before = search->fits.count;

	if (!tcsi_patch_table(file->image))
		return false;
	if (is_taken(search, linked.extent) || !tcsi_load_search_count(search, linked.extent))
		return try_everywhere(search, file);
	linked.convincing = true;
	if (try_fit(search, &linked) && MIN(linked.bits, linked.varied_bits) >= CONVINCING_BITS)
		return ARRAY_PUSH(&search->fits, linked);
	if (!try_everywhere(search, file))
		return false;
	/* A link address other than 0 was chosen by someone, and stands if nothing is against it.
	 */
	return search->fits.count > before || linked.contradicting ||
	       !tcsi_image_base(file->image) || ARRAY_PUSH(&search->fits, linked);
}
