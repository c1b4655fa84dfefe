// SPDX-License-Identifier: BSD-3-Clause
/* Looks functions up. Guessing and naming wait until a function is asked for. */
#include "image/functions/claims.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "image/functions/guess.h"
#include "util/pool.h"
#include "util/table.h"

struct function {
	struct tcs_function public;
	bool is_guessed;
	char name[];
};

/* A tile's guessed functions. */
struct split {
	struct addresses starts;
	struct function **parts; /* one for each start */
	struct split *pieces; /* in A64 instead: each is split further when it is first asked for */
};

/* What has been made of one tile so far. */
struct detail {
	struct function *whole;
	struct split *splits; /* as AArch32 and as A64, since a copy of memory can be either */
};

struct entered_function {
	struct entered_key {
		uint64_t start, end;
	} key;
	struct function *function;
};

struct function_table {
	struct tiles tiles;
	struct detail *details; /* one for each tile */
	size_t next_tile; /* after the one that was last asked for */
	struct pool pool; /* of the functions */
	struct guesser *guesser;
	struct addresses aarch32_starts; /* of the whole image; found on first use */
	struct table entered;
	struct claims symbols; /* with all aliases; read on first use */
};

static struct function *new_function(struct pool *pool, uint64_t start, uint64_t end,
				     enum tcs_function_origin origin, const char *name,
				     const char *suffix)
{
	size_t size = sizeof(struct function) + strlen(name) + strlen(suffix) + 1;
	struct function *function = pool_take(pool, size, _Alignof(struct function));

	if (function) {
		stpcpy(stpcpy(function->name, name), suffix);
		function->public = (struct tcs_function){ function->name, start, end, origin };
		function->is_guessed = origin == TCS_FUNCTION_GUESS;
	}
	return function;
}

static struct function *nameless_function(struct pool *pool, uint64_t start, uint64_t end,
					  enum tcs_function_origin origin)
{
	char name[24];

	snprintf(name, sizeof(name), "0x%" PRIx64, start);
	return new_function(pool, start, end, origin, name, "");
}

static struct function *function_of(struct pool *pool, const struct tile *tile)
{
	struct function *function;
	char suffix[32] = "";
	char *plain;

	if (tile->kind == CLAIM_NONE)
		return nameless_function(pool, tile->start, tile->end, TCS_FUNCTION_GUESS);
	if (tile->kind == CLAIM_FDE || tile->kind == CLAIM_EXIDX ||
	    tile->kind == CLAIM_MERGED_EXIDX)
		return nameless_function(pool, tile->start, tile->end, TCS_FUNCTION_UNWIND);
	if (!tile->name) {
		snprintf(suffix, sizeof(suffix), "+0x%" PRIx64 "@plt", tile->detail);
		return new_function(pool, tile->start, tile->end, TCS_FUNCTION_SYMBOL, "*ABS*",
				    suffix);
	}
	/* The rest of a symbol after a nested one says so, or offsets from it would mislead. */
	if (tile->kind == CLAIM_STUB)
		snprintf(suffix, sizeof(suffix), "@plt");
	else if (tile->detail)
		snprintf(suffix, sizeof(suffix), "+0x%" PRIx64, tile->detail);
	plain = tcsi_demangle(tile->name);
	function = new_function(pool, tile->start, tile->end, TCS_FUNCTION_SYMBOL,
				plain ? plain : tile->name, suffix);
	free(plain);
	return function;
}

static bool find_a64_starts(struct tcs_image *image, const struct tile *tile,
			    struct addresses *starts)
{
	struct function_table *table = image->functions;

	if (!table->guesser)
		table->guesser = tcsi_guesser_new(image);
	return table->guesser && tcsi_called_starts(table->guesser, tile->start, tile->end, starts);
}

static bool find_aarch32_starts(struct tcs_image *image, const struct tile *tile,
				struct addresses *starts)
{
	struct addresses *all = &image->functions->aarch32_starts;
	bool ok = ARRAY_PUSH(starts, tile->start);

	if (!all->items && !(ARRAY_RESERVE(all, 1) &&
			     tcsi_guess_aarch32_starts(image, &image->functions->tiles, all))) {
		free(all->items);
		*all = (struct addresses){ 0 };
		return false;
	}
	for (size_t i = COUNT_UP_TO(all, tile->start);
	     ok && i < all->count && all->items[i] < tile->end; i++)
		ok = ARRAY_PUSH(starts, all->items[i]);
	return ok;
}

/* NULL when memory runs out. */
static struct split *split_of(struct tcs_image *image, const struct tile *tile,
			      struct detail *detail, bool aarch64)
{
	struct split *split;

	if (!detail->splits && !(detail->splits = calloc(2, sizeof(*detail->splits))))
		return NULL;
	split = &detail->splits[aarch64];
	if (split->parts || split->pieces)
		return split;
	split->starts.count = 0;
	if (aarch64 && find_a64_starts(image, tile, &split->starts))
		split->pieces = calloc(split->starts.count, sizeof(*split->pieces));
	else if (!aarch64 && find_aarch32_starts(image, tile, &split->starts))
		split->parts = calloc(split->starts.count, sizeof(*split->parts));
	return split->parts || split->pieces ? split : NULL;
}

/* Narrows the tile to the piece that has the address. NULL when memory runs out. */
static struct split *piece_of(const struct guesser *guesser, const struct split *split,
			      struct tile *tile, uint64_t address)
{
	size_t index = COUNT_UP_TO(&split->starts, address) - 1;
	struct split *piece = &split->pieces[index];

	tile->start = split->starts.items[index];
	tile->end = index + 1 < split->starts.count ? split->starts.items[index + 1] : tile->end;
	if (piece->parts)
		return piece;
	piece->starts.count = 0;
	if (tcsi_guess_starts(guesser, tile->start, tile->end, &piece->starts))
		piece->parts = calloc(piece->starts.count, sizeof(*piece->parts));
	return piece->parts ? piece : NULL;
}

static struct function *guessed_function(struct pool *pool, const struct tile *tile,
					 struct split *split, uint64_t address)
{
	const struct addresses *starts = &split->starts;
	size_t index = COUNT_UP_TO(starts, address) - 1;
	uint64_t end = index + 1 < starts->count ? starts->items[index + 1] : tile->end;
	struct function **part = &split->parts[index];

	if (!*part) {
		*part = nameless_function(pool, starts->items[index], end, TCS_FUNCTION_GUESS);
		if (*part && !index && tile->kind == CLAIM_MERGED_EXIDX)
			(*part)->public.origin = TCS_FUNCTION_UNWIND;
	}
	return *part;
}

/* The head of the PLT runs in most programs, and is no reason to read all their code. */
static bool needs_guess(const struct tcs_image *image, const struct tile *tile)
{
	const struct elf_section *plt;

	if (tile->kind != CLAIM_NONE && tile->kind != CLAIM_MERGED_EXIDX)
		return false;
	plt = image->machine == IMAGE_MACHINE_ARM && image->code
		      ? tcsi_elf_section(image->code, ".plt")
		      : NULL;
	return !(plt && tile->start == plt->header.sh_addr) &&
	       tcsi_image_is_code(image, tile->start);
}

static struct function_table *new_table(const struct tcs_image *image)
{
	struct function_table *table = calloc(1, sizeof(*table));

	if (table && tcsi_tile_image(image, &table->tiles))
		table->details = calloc(table->tiles.count, sizeof(*table->details));
	if (table && table->details) {
		table->entered = TABLE_OF(struct entered_function, struct entered_key);
		return table;
	}
	tcsi_function_table_free(table);
	return NULL;
}

/* Coverage asks for each tile in turn. */
static size_t find_tile(struct function_table *table, uint64_t address)
{
	size_t index = table->next_tile;

	if (index == table->tiles.count || table->tiles.items[index].start != address)
		index = COUNT_UP_TO(&table->tiles, address) - 1;
	table->next_tile = index + 1;
	return index;
}

const struct tcs_function *tcsi_image_function(struct tcs_image *image, uint64_t address,
					       bool aarch64)
{
	struct function *function;
	const struct tile *tile;
	struct detail *detail;
	size_t index;

	if (!tcsi_image_segment_at(image, address))
		return NULL;
	if (!image->functions) {
		tcsi_image_need_names(image, NEED_SYMBOLS);
		image->functions = new_table(image);
	}
	if (!image->functions)
		return NULL;
	if (image->machine != IMAGE_MACHINE_UNKNOWN)
		aarch64 = image->machine == IMAGE_MACHINE_AARCH64;
	index = find_tile(image->functions, address);
	tile = &image->functions->tiles.items[index];
	detail = &image->functions->details[index];
	if (detail->splits || (!detail->whole && needs_guess(image, tile))) {
		struct split *split = split_of(image, tile, detail, aarch64);
		struct tile piece = *tile;

		if (split && split->pieces)
			split = piece_of(image->functions->guesser, split, &piece, address);
		function = split ? guessed_function(&image->functions->pool, &piece, split, address)
				 : NULL;
	} else {
		if (!detail->whole)
			detail->whole = function_of(&image->functions->pool, tile);
		function = detail->whole;
	}
	return function ? &function->public : NULL;
}

bool tcsi_function_is_guessed(const struct tcs_function *function)
{
	return ((const struct function *)function)->is_guessed;
}

const struct tcs_function *tcsi_function_entered_at(struct tcs_image *image,
						    const struct tcs_function *guessed,
						    uint64_t address)
{
	struct entered_key key = { address, guessed->end };
	struct entered_function *entry = tcsi_table_get(&image->functions->entered, &key);

	if (entry && !entry->function)
		entry->function = nameless_function(&image->functions->pool, key.start, key.end,
						    TCS_FUNCTION_GUESS);
	return entry && entry->function ? &entry->function->public : NULL;
}

bool tcsi_function_symbols(const struct tcs_image *image, const struct tcs_function *function,
			   struct claims *symbols)
{
	struct claims *all = &image->functions->symbols;
	size_t first, end;

	if (function->origin != TCS_FUNCTION_SYMBOL)
		return true;
	if (!all->items && !(ARRAY_RESERVE(all, 1) && tcsi_claim_symbols(image, all))) {
		all->count = 0;
		return false;
	}
	end = COUNT_UP_TO(all, function->start);
	for (first = end; first && all->items[first - 1].start == function->start;)
		first--;
	*symbols = (struct claims){ .items = all->items + first, .count = end - first };
	return true;
}

static void free_parts(struct split *split)
{
	free(split->parts);
	free(split->starts.items);
}

static void free_split(struct split *split)
{
	for (size_t i = 0; split->pieces && i < split->starts.count; i++)
		free_parts(&split->pieces[i]);
	free(split->pieces);
	free_parts(split);
}

void tcsi_function_table_free(struct function_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; table->details && i < table->tiles.count; i++) {
		struct detail *detail = &table->details[i];

		for (size_t state = 0; detail->splits && state < 2; state++)
			free_split(&detail->splits[state]);
		free(detail->splits);
	}
	tcsi_pool_clear(&table->pool);
	tcsi_table_clear(&table->entered);
	tcsi_guesser_free(table->guesser);
	free(table->aarch32_starts.items);
	free(table->symbols.items);
	free(table->details);
	free(table->tiles.items);
	free(table);
}
