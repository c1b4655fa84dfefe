// SPDX-License-Identifier: BSD-3-Clause
#include "export/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "image/functions/qualified.h"
#include "image/image_private.h"

/* Past this length, a few digits tell two functions apart better than their arguments do. */
#define LONGEST_UNFOLDED 100
/* As for lambdas within lambdas, which are long even when folded. */
#define LONGEST 160

/* In the order in which they are tried. */
static const struct unfolding unfoldings[] = { { 0, 0, false }, { 0, 1, false }, { 1, 0, false },
					       { 1, 1, false }, { 2, 0, false }, { 2, 2, false } };

struct function {
	uint64_t digest;
	const char *shown; /* NULL until it is asked for */
};

struct spelling {
	uint64_t digest;
	uint64_t last; /* the digest of the last function that has it */
	bool shared;
};

void tcsi_short_names_clear(struct short_names *names)
{
	tcsi_table_clear(&names->functions);
	tcsi_table_clear(&names->spellings);
	tcsi_strings_clear(&names->texts);
	free(names->scratch.text.items);
	*names = (struct short_names){ 0 };
}

/* Ends the scratch text, and notes that the function can be spelt so. NULL without memory. */
static const struct spelling *claim_spelling(struct short_names *names, uint64_t function)
{
	struct spelling *spelling;
	size_t known = names->spellings.count;

	put_bytes(&names->scratch, "", 1);
	if (names->scratch.failure)
		return NULL;
	spelling = tcsi_table_get(&names->spellings,
				  &(uint64_t){ tcsi_name_digest(names->scratch.text.items) });
	if (spelling) {
		spelling->shared |= known == names->spellings.count && spelling->last != function;
		spelling->last = function;
	}
	return spelling;
}

static void spell(struct short_names *names, const char *name, struct unfolding unfolding)
{
	names->scratch.text.count = 0;
	tcsi_put_folded(&names->scratch, name, unfolding);
}

/* NULL if the name stays as it is. */
static struct function *function_of(struct writer *out, const char *name)
{
	struct short_names *names = out->short_names;
	struct function *function;
	size_t known;

	if (!names || !strpbrk(name, "<("))
		return NULL;
	if (!names->functions.key_size) {
		names->functions = TABLE_OF(struct function, uint64_t);
		names->spellings = TABLE_OF(struct spelling, uint64_t);
	}
	known = names->functions.count;
	function = tcsi_table_get(&names->functions, &(uint64_t){ tcsi_name_digest(name) });
	for (size_t i = 0; function && known < names->functions.count && i <= COUNT_OF(unfoldings);
	     i++) {
		/* Beside "f(int)", "f(...)" would read as if it stood for that too. */
		spell(names, name,
		      i < COUNT_OF(unfoldings) ? unfoldings[i] : (struct unfolding){ 0, 0, true });
		if (!claim_spelling(names, function->digest))
			function = NULL;
	}
	if (!function)
		out->failure = ENOMEM;
	return function;
}

void tcsi_expect_name(struct writer *out, const char *name)
{
	function_of(out, name);
}

/* Leaves it in the scratch text. False when memory runs out. */
static bool choose_spelling(struct short_names *names, const char *name, uint64_t digest)
{
	struct writer *scratch = &names->scratch;
	const struct spelling *spelling;

	for (size_t i = 0; i < COUNT_OF(unfoldings); i++) {
		spell(names, name, unfoldings[i]);
		if (scratch->text.count > (i ? LONGEST_UNFOLDED : LONGEST))
			continue;
		spelling = claim_spelling(names, digest);
		if (!spelling || !spelling->shared)
			return spelling;
	}
	for (int digits = 4;; digits += 4) {
		spell(names, name, unfoldings[0]);
		if (scratch->text.count > LONGEST) {
			scratch->text.count = LONGEST;
			put(scratch, ELLIPSIS);
		}
		tcsi_put_format(scratch, " #%0*" PRIx64, digits, digest >> (64 - 4 * digits));
		spelling = claim_spelling(names, digest);
		if (!spelling || !spelling->shared || digits == 16)
			return spelling;
	}
}

const char *tcsi_shown_name(struct writer *out, const char *name)
{
	struct function *function = function_of(out, name);
	struct short_names *names = out->short_names;

	if (!function)
		return name;
	if (!function->shown && choose_spelling(names, name, function->digest))
		function->shown = tcsi_strings_add(&names->texts, names->scratch.text.items);
	if (!function->shown)
		out->failure = ENOMEM;
	return function->shown ? function->shown : name;
}

void tcsi_put_function_name(struct writer *out, const char *name)
{
	tcsi_put_name(out, tcsi_shown_name(out, name));
}

void tcsi_put_frame_name(struct writer *out, const char *name, const struct tcs_image *image)
{
	/* An address in a copy of memory is the one at which the code ran, and so is clear. */
	if (image && image->code && name_is_address(name)) {
		tcsi_put_name(out, tcs_image_name(image));
		put(out, "+");
	}
	tcsi_put_function_name(out, name);
}

void tcsi_put_patterns(struct writer *out, const char *lines)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		tcsi_put_name_start(out, lines, (size_t)(end - lines));
		put(out, " or ");
	}
	tcsi_put_name(out, lines);
}
