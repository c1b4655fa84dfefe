// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/qualified.h"

#include <ctype.h>
#include <lzma.h>

#include "util/text.h"

#define NAMELESS "(anonymous namespace)::"
/* Brackets that are not arguments may nest without end in a damaged name. */
#define DEEPEST 8

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' ||
	       text[length] & 0x80)
		length++;
	return length;
}

/* The sign after "operator". The demangler puts a space between "<" and a template's arguments. */
static size_t sign_length(const char *text)
{
	static const char *const signs[] = { "()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
					     ">>", "<=", ">=",  "->",  "<",   ">" };

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (starts_with(text, signs[i]))
			return strlen(signs[i]) + starts_with(text + strlen(signs[i]), " <");
	return strspn(text, "+-*/%^&|~!=,");
}

/* With its sign, if it is "operator". */
static const char *after_word(const char *text)
{
	size_t length = word_length(text);

	return text + length +
	       (length == strlen("operator") && starts_with(text, "operator")
			? sign_length(text + length)
			: 0);
}

/* NULL if they never close. Comparisons within a template's arguments have parentheses. */
static const char *after_brackets(const char *start, const char *limit)
{
	size_t angles = 0, rounds = 0;

	for (const char *at = start; at < limit; at = MAX(after_word(at), at + 1)) {
		if (*at == '(' || *at == ')')
			rounds += *at == '(' ? 1 : -(size_t)(rounds > 0);
		else if (!rounds && *at == '<' && (at == start || at[-1] != ')'))
			angles++;
		else if (!rounds && *at == '>' && at[-1] != '-')
			angles--;
		if (!rounds && !angles)
			return at + 1;
	}
	return NULL;
}

struct name_part tcsi_next_part(struct name_part part, const char *limit)
{
	const char *at = part.end, *end;
	struct name_part next = { PART_TEXT, at, at + 1, true };

	if (at >= limit)
		return (struct name_part){ PART_END, at, at, false };
	if (starts_with(at, NAMELESS))
		return (struct name_part){ PART_HIDDEN, at, at + strlen(NAMELESS), false };
	if (starts_with(at, "[abi:") && (end = memchr(at, ']', (size_t)(limit - at))))
		return (struct name_part){ PART_HIDDEN, at, end + 1, true };
	if (*at == '<' || *at == '(') {
		end = after_brackets(at, limit);
		next.end = end ? end : limit;
		if (end)
			next.kind = !part.takes_brackets ? PART_ENCLOSED
				    : *at == '<'         ? PART_ARGUMENTS
							 : PART_PARAMETERS;
	} else if (word_length(at)) {
		next.end = MIN(after_word(at), limit);
	} else {
		/* As in "operator new[](...)", "operator char*()" and Rust's "f::<T>". */
		next.takes_brackets = strchr("]*&", *at) || starts_with(at, ":<");
	}
	return next;
}

/* As in "int (*pick<long>(long))(int)", which returns a pointer to a function, or to an array. */
static bool holds_declarator(const struct name_part *part)
{
	return part->kind == PART_ENCLOSED && *part->start == '(' &&
	       (*part->end == '(' || starts_with(part->end, " ["));
}

struct name_span tcsi_without_return_type(const char *name)
{
	const struct name_span whole = { name, name + strlen(name) };
	struct name_part part = { .end = name };
	bool is_template = false, is_operator = false;
	struct name_span span = whole;
	unsigned depth = 0;

	while ((part = tcsi_next_part(part, span.end)).kind != PART_END) {
		if (part.kind == PART_PARAMETERS)
			return is_template ? span : whole;
		is_template = part.kind == PART_ARGUMENTS;
		is_operator |= starts_with(part.start, "operator") && !word_length(part.start + 8);
		if (is_operator)
			continue;
		if (holds_declarator(&part) && depth++ < DEEPEST) {
			span = (struct name_span){ part.start + 1, part.end - 1 };
			part = (struct name_part){ .end = span.start };
		} else if (*part.start == ' ' ||
			   (span.end != whole.end && strchr("*&", *part.start))) {
			span.start = part.end;
			part.takes_brackets = false;
		}
	}
	return whole;
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST */
static void fold(struct writer *out, const char *text, const char *limit,
		 struct unfolding unfolding, unsigned depth)
{
	struct name_part part = { .end = text };

	while ((part = tcsi_next_part(part, limit)).kind != PART_END) {
		size_t length = (size_t)(part.end - part.start);
		unsigned levels = part.kind == PART_ARGUMENTS    ? unfolding.arguments
				  : part.kind == PART_PARAMETERS ? unfolding.parameters
								 : 1;

		if (part.kind == PART_HIDDEN)
			continue;
		if (part.kind == PART_TEXT ||
		    !(unfolding.folds_short ? length > 2 : is_worth_folding(&part))) {
			put_bytes(out, part.start, length);
			continue;
		}
		put_bytes(out, part.start, 1);
		if (levels && depth < DEEPEST)
			fold(out, part.start + 1, part.end - 1 - (part.end[-2] == ' '),
			     part.kind == PART_ENCLOSED
				     ? unfolding
				     : (struct unfolding){ levels - 1, levels - 1, false },
			     depth + 1);
		else
			put(out, ELLIPSIS);
		put_bytes(out, part.end - 1, 1);
	}
}

void tcsi_put_folded(struct writer *out, const char *name, struct unfolding unfolding)
{
	struct name_span span = tcsi_without_return_type(name);

	fold(out, span.start, span.end, unfolding, 0);
}

void tcsi_put_bare(struct writer *out, const char *name, bool arguments)
{
	struct name_span span = tcsi_without_return_type(name);
	struct name_part part = { .end = span.start };

	while ((part = tcsi_next_part(part, span.end)).kind != PART_END) {
		if (part.kind == PART_PARAMETERS && !has_scope_after(&part, span.end) &&
		    *part.end != '#')
			return;
		if (part.kind == PART_TEXT || part.kind == PART_ENCLOSED ||
		    (arguments && part.kind == PART_ARGUMENTS))
			put_bytes(out, part.start, (size_t)(part.end - part.start));
	}
}

uint64_t tcsi_name_digest(const char *name)
{
	return lzma_crc64((const uint8_t *)name, strlen(name), 0);
}
