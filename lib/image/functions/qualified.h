/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_QUALIFIED_H
#define TCS_IMAGE_FUNCTIONS_QUALIFIED_H

/* The parts of a demangled name, such as "void ns::Box<int>::get<long>(char*) const". */

#include "util/writer.h"

#define ELLIPSIS "..."

/* A place in a name, which is read one part at a time. */
struct name_part {
	enum {
		PART_END,
		PART_TEXT, /* a word, an operator or another character */
		PART_ARGUMENTS, /* of a template, with their brackets */
		PART_PARAMETERS, /* likewise */
		PART_ENCLOSED, /* other brackets, as in "<T as Trait>::next" and "main.(*T).Read" */
		PART_HIDDEN, /* what the source does not say: an ABI tag or a nameless namespace */
	} kind;
	const char *start, *end;
	bool takes_brackets; /* those that follow it hold its arguments or parameters */
};

/* The part after `part`, in a text that ends at `limit`. Begin with only `end` set. */
struct name_part tcsi_next_part(struct name_part part, const char *limit);

static inline bool is_worth_folding(const struct name_part *brackets)
{
	return (size_t)(brackets->end - brackets->start) > strlen("<" ELLIPSIS ">");
}

/* What follows the parameters of an enclosing function is a lambda or a local class. */
static inline bool has_scope_after(const struct name_part *part, const char *limit)
{
	return memmem(part->end, (size_t)(limit - part->end), "::", 2);
}

struct name_span {
	const char *start, *end;
};

/* Only a function template's name has a return type. */
struct name_span tcsi_without_return_type(const char *name);

/* How many levels of each kind of bracket are written out. */
struct unfolding {
	unsigned arguments, parameters;
	bool folds_short; /* also brackets that the ELLIPSIS makes no shorter, unless they are empty
			   */
};

/* Without its return type and hidden parts, and with ELLIPSIS in the deeper brackets. */
void tcsi_put_folded(struct writer *out, const char *name, struct unfolding unfolding);

/* The same with no parameters, nor what follows the last: "ns::Box::get", or with `arguments`. */
void tcsi_put_bare(struct writer *out, const char *name, bool arguments);

/* Its hexadecimal digits follow " #" in a folded name that another function has too. */
uint64_t tcsi_name_digest(const char *name);

#endif
