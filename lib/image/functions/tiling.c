// SPDX-License-Identifier: BSD-3-Clause
/* Settles what the sources claim: each, in order of trust, gets only what is still uncovered. */
#include "image/functions/claims.h"

#include <stdlib.h>

struct sources {
	struct claims symbols;
	struct claims stubs;
	struct claims unwind;
	struct claims edges; /* of sections */
};

/* How many claims of each source start at or below an address, which only ever rises. */
struct passed_claims {
	size_t symbols, stubs, unwind, edges;
};

static uint64_t next_start(const struct claims *claims, size_t *passed, uint64_t address)
{
	while (*passed < claims->count && claims->items[*passed].start <= address)
		++*passed;
	return *passed < claims->count ? claims->items[*passed].start : UINT64_MAX;
}

/* Where a claim without a size must end, at the latest. */
static uint64_t next_boundary(const struct sources *sources, struct passed_claims *passed,
			      uint64_t address)
{
	uint64_t symbol = next_start(&sources->symbols, &passed->symbols, address);
	uint64_t stub = next_start(&sources->stubs, &passed->stubs, address);
	uint64_t unwind = next_start(&sources->unwind, &passed->unwind, address);
	uint64_t edge = next_start(&sources->edges, &passed->edges, address);

	return MIN(MIN(symbol, stub), MIN(unwind, edge));
}

static bool add_tile(struct tiles *tiles, const struct claim *claim, uint64_t start, uint64_t end)
{
	uint64_t detail = claim->kind == CLAIM_STUB ? claim->resolver : start - claim->start;

	return start >= end ||
	       ARRAY_PUSH(tiles, (struct tile){ start, end, claim->name, detail, claim->kind });
}

/* Where claims overlap, the one that starts later wins, and the outer one resumes after it. */
static bool flatten(const struct claims *claims, enum claim_kind kind, struct tiles *tiles)
{
	ARRAY(const struct claim *) open = { 0 };
	uint64_t done = 0;
	bool ok = true;

	for (size_t i = 0; ok && i <= claims->count; i++) {
		const struct claim *claim = i < claims->count ? &claims->items[i] : NULL;
		uint64_t until = claim ? claim->start : UINT64_MAX;

		if (claim && (claim->kind != kind ||
			      (open.count && open.items[open.count - 1]->start == claim->start &&
			       open.items[open.count - 1]->end == claim->end)))
			continue;
		while (ok && open.count && done < until) {
			const struct claim *inner = open.items[open.count - 1];

			ok = add_tile(tiles, inner, done, MIN(inner->end, until));
			done = MAX(done, MIN(inner->end, until));
			if (inner->end <= until)
				open.count--;
		}
		done = until;
		if (ok && claim)
			ok = ARRAY_PUSH(&open, claim);
	}
	free(open.items);
	return ok;
}

/* A label inside a function is not one itself, and says nothing of what follows the function. */
static bool extend(const struct sources *sources, const struct claims *claims, enum claim_kind kind,
		   const struct tiles *gaps, struct tiles *tiles)
{
	struct passed_claims passed = { 0 };
	uint64_t done = 0;

	for (size_t i = 0; i < claims->count; i++) {
		const struct claim *claim = &claims->items[i];
		size_t count;

		if (claim->kind != kind || claim->start < done)
			continue;
		count = COUNT_UP_TO(gaps, claim->start);
		if (!count || gaps->items[count - 1].kind != CLAIM_NONE ||
		    gaps->items[count - 1].end <= claim->start)
			continue;
		done = next_boundary(sources, &passed, claim->start);
		done = MIN(done, MIN(claim->end, gaps->items[count - 1].end));
		if (!add_tile(tiles, claim, claim->start, done))
			return false;
	}
	return true;
}

/* There is room for it. */
static void add_part(struct tiles *tiles, const struct tile *tile, uint64_t start, uint64_t end)
{
	uint64_t skipped = tile->kind == CLAIM_STUB ? 0 : start - tile->start;

	if (start < end)
		tiles->items[tiles->count++] =
			(struct tile){ start, end, tile->name, tile->detail + skipped, tile->kind };
}

/* Puts a layer of sorted, disjoint tiles into the gaps of `tiles`. */
static bool fill_gaps(struct tiles *tiles, const struct tiles *layer)
{
	struct tiles merged = { 0 };
	size_t next = 0;

	if (!layer->count)
		return true;
	/* Each end of a filler cuts at most one tile in two. */
	if (!tcsi_array_grow(&merged.items, &merged.capacity, tiles->count + 2 * layer->count,
			     sizeof(*merged.items)))
		return false;
	for (size_t i = 0; i < tiles->count; i++) {
		const struct tile *tile = &tiles->items[i];
		uint64_t done = tile->start;

		while (tile->kind == CLAIM_NONE && next < layer->count &&
		       layer->items[next].start < tile->end) {
			const struct tile *filler = &layer->items[next];
			uint64_t start = MAX(filler->start, done);
			uint64_t end = MIN(filler->end, tile->end);

			add_part(&merged, tile, done, start);
			add_part(&merged, filler, start, end);
			done = MAX(done, end);
			if (filler->end > tile->end)
				break;
			next++;
		}
		add_part(&merged, tile, done, tile->end);
	}
	free(tiles->items);
	*tiles = merged;
	return true;
}

static bool add_layer(const struct sources *sources, const struct claims *claims,
		      enum claim_kind kind, struct tiles *tiles)
{
	struct tiles layer = { 0 };
	bool ok;

	if (!ARRAY_RESERVE(&layer, claims->count))
		return false;
	if (kind == CLAIM_LABEL || kind == CLAIM_EXIDX || kind == CLAIM_MERGED_EXIDX ||
	    kind == CLAIM_NONE)
		ok = extend(sources, claims, kind, tiles, &layer);
	else
		ok = flatten(claims, kind, &layer);
	ok = ok && fill_gaps(tiles, &layer);
	free(layer.items);
	return ok;
}

static bool claim_edges(const struct elf_file *file, struct claims *edges)
{
	for (size_t i = 0; i < file->section_count; i++) {
		const GElf_Shdr *header = &file->sections[i].header;
		struct claim edge = { header->sh_addr, UINT64_MAX, .kind = CLAIM_NONE };

		/* .tbss has addresses but takes none. */
		if (!(header->sh_flags & SHF_ALLOC) || header->sh_flags & SHF_TLS ||
		    !header->sh_size)
			continue;
		if (!ARRAY_PUSH(edges, edge))
			return false;
		edge.start = saturating_end(header->sh_addr, header->sh_size);
		if (!ARRAY_PUSH(edges, edge))
			return false;
	}
	SORT_BY_ADDRESS(edges);
	return true;
}

static bool tile_claims(const struct tcs_image *image, struct tiles *tiles)
{
	struct sources sources = { 0 };
	bool linked = image->code && image->code->header.e_type != ET_REL;
	bool ok = tcsi_claim_symbols(image, &sources.symbols) &&
		  (!linked || tcsi_claim_stubs(image, &sources.symbols, &sources.stubs)) &&
		  (!linked || tcsi_claim_unwind(image->code, &sources.unwind)) &&
		  (!image->names || claim_edges(image->names, &sources.edges)) &&
		  add_layer(&sources, &sources.symbols, CLAIM_SIZED, tiles) &&
		  add_layer(&sources, &sources.stubs, CLAIM_STUB, tiles) &&
		  add_layer(&sources, &sources.symbols, CLAIM_LABEL, tiles) &&
		  add_layer(&sources, &sources.unwind, CLAIM_FDE, tiles) &&
		  add_layer(&sources, &sources.unwind, CLAIM_EXIDX, tiles) &&
		  add_layer(&sources, &sources.unwind, CLAIM_MERGED_EXIDX, tiles) &&
		  add_layer(&sources, &sources.edges, CLAIM_NONE, tiles) &&
		  add_layer(&sources, &sources.unwind, CLAIM_NONE, tiles);

	free(sources.symbols.items);
	free(sources.stubs.items);
	free(sources.unwind.items);
	free(sources.edges.items);
	return ok;
}

bool tcsi_tile_image(const struct tcs_image *image, struct tiles *tiles)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		const struct image_segment *segment = &image->segments.items[i];

		if (!ARRAY_PUSH(tiles,
				(struct tile){ segment->address, segment->address + segment->size,
					       .kind = CLAIM_NONE }))
			return false;
	}
	return tile_claims(image, tiles);
}
