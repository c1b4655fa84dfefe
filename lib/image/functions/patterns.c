// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/patterns.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "image/functions/namesakes.h"
#include "image/functions/qualified.h"
#include "util/text.h"

#define LONGEST_COMPARED 128

static bool is_digest_of(const char *pattern, const char *name)
{
	size_t digits = starts_with(pattern, " #") ? strspn(pattern + 2, "0123456789abcdef") : 0;

	return digits && digits <= 16 && !pattern[2 + digits] &&
	       strtoull(pattern + 2, NULL, 16) == tcsi_name_digest(name) >> (64 - 4 * digits);
}

static bool is_elided(const struct name_part *part, const char *pattern)
{
	return is_worth_folding(part) && *pattern == *part->start &&
	       starts_with(pattern + 1, ELLIPSIS) && pattern[strlen(ELLIPSIS) + 1] == part->end[-1];
}

/* Steps over a pattern's copy of the text. Returns where the text goes on, or NULL. */
static const char *after_pattern(struct name_span text, const char **pattern)
{
	struct name_part part = { .end = text.start };
	const char *wanted = *pattern;

	while (*wanted && !starts_with(wanted, " #") && strncmp(wanted, ELLIPSIS " #", 5) != 0) {
		size_t length;

		part = tcsi_next_part(part, text.end);
		length = (size_t)(part.end - part.start);
		if (part.kind == PART_END)
			return NULL;
		if (!strncmp(wanted, part.start, length)) {
			wanted += length;
		} else if (part.kind == PART_TEXT) {
			/* The demangler's space in "> >" is optional. */
			if (!starts_with(part.start, " >"))
				return NULL;
		} else if (part.kind != PART_HIDDEN && is_elided(&part, wanted)) {
			wanted += strlen(ELLIPSIS) + 2;
		} else if (part.kind != PART_HIDDEN && *wanted == *part.start) {
			/* Something within may be left out. */
			part = (struct name_part){ .end = part.start + 1 };
			wanted++;
		} else if (part.kind == PART_ENCLOSED) {
			return NULL;
		}
	}
	*pattern = wanted;
	return part.end;
}

/* Whether the rest of a name, after what the pattern has, still belongs to the same function. */
static bool is_optional(const char *name, struct name_span rest, const char *pattern)
{
	struct name_part part = { .end = rest.start, .takes_brackets = true };

	do
		part = tcsi_next_part(part, rest.end);
	while (part.kind == PART_HIDDEN || part.kind == PART_ARGUMENTS);
	if (strstr(rest.start, "@plt"))
		return false;
	if (part.kind == PART_PARAMETERS)
		return !has_scope_after(&part, rest.end);
	/* Go numbers closures as GCC does static functions: "main.run.func1.2" is no clone. */
	if (*part.start == '.')
		return name + tcsi_uncloned_length(name) <= part.start &&
		       !(isdigit((unsigned char)part.start[1]) && strchr(pattern, '.') &&
			 !pattern[tcsi_uncloned_length(pattern)]);
	return part.kind == PART_END || *part.start == '@' || *part.start == '[' ||
	       starts_with(part.start, " [clone");
}

static bool matches_from(const char *name, struct name_span span, const char *pattern)
{
	const char *unread = pattern;

	span.start = after_pattern(span, &unread);
	return span.start && !*unread && is_optional(name, span, pattern);
}

/* The stars in "f(char*)" and "operator*" are no wildcards, and "[IRQ]" is a name. */
static bool is_glob(const char *pattern)
{
	struct name_part part = { .end = pattern };
	const char *limit = pattern + strlen(pattern);

	while ((part = tcsi_next_part(part, limit)).kind != PART_END) {
		if (starts_with(part.start, "<*") || *part.start == '*' || *part.start == '?' ||
		    (*part.start == '[' && part.start > pattern &&
		     part.end[strcspn(part.end, " .:,]")] == ']'))
			return true;
	}
	return false;
}

static bool matches_glob(const char *name, const char *pattern, struct writer *scratch)
{
	struct name_span span = tcsi_without_return_type(name);

	if (*pattern == '[' && *name == '[')
		return fnmatch(pattern + 1, name + 1, 0) == 0;
	if (strstr(name, "@plt") && !strchr(pattern, '@'))
		return false;
	scratch->text.count = 0;
	/* Otherwise "*parse*" would match every function that takes a parser. */
	if (strchr(pattern, '('))
		put_bytes(scratch, span.start, (size_t)(span.end - span.start));
	else
		tcsi_put_bare(scratch, name, strchr(pattern, '<'));
	put_bytes(scratch, "", 1);
	return !scratch->failure && fnmatch(pattern, scratch->text.items, 0) == 0;
}

bool tcsi_name_matches(const char *name, const char *pattern, struct writer *scratch)
{
	const char *digest = strrchr(pattern, '#'), *unread = pattern;

	if (!*pattern)
		return false;
	if (digest && digest > pattern && is_digest_of(digest - 1, name))
		return strstr(pattern, ELLIPSIS " #") ||
		       after_pattern(tcsi_without_return_type(name), &unread);
	return !strcmp(name, pattern) ||
	       matches_from(name, (struct name_span){ name, name + strlen(name) }, pattern) ||
	       matches_from(name, tcsi_without_return_type(name), pattern) ||
	       (is_glob(pattern) && matches_glob(name, pattern, scratch));
}

/* How many letters must be added, dropped or changed, whatever their case. */
static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
	size_t row[LONGEST_COMPARED + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			size_t changed = diagonal + (tolower((unsigned char)*a) !=
						     tolower((unsigned char)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[b_length];
}

size_t tcsi_name_distance(const char *bare_name, const char *pattern)
{
	size_t length = MIN(strcspn(pattern, "<("), LONGEST_COMPARED);
	size_t allowed = length / 4 + (length > 2), best = UNLIKE;

	/* The user may have left out a namespace or a package. */
	for (const char *tail = bare_name; *tail; tail += strspn(tail, ":.")) {
		if (strlen(tail) <= length + allowed)
			best = MIN(best, edit_distance(tail, pattern, length));
		tail += strcspn(tail, ":.");
	}
	if (best <= allowed)
		return best;
	return length > 2 && strcasestr(bare_name, pattern) ? strlen(bare_name) : UNLIKE;
}
