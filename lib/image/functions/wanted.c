// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/wanted.h"

#include "image/functions/claims.h"

/* Steps over one level of brackets, such as a template's arguments; NULL if it never closes. */
static const char *after_brackets(const char *name, char open, char close)
{
	for (int depth = 0; *name; name++) {
		depth += (*name == open) - (*name == close);
		if (!depth)
			return name + 1;
	}
	return NULL;
}

/* What follows the wanted words, among which a namespace without a name may be left out. */
static const char *after_words(const char *name, const char *wanted)
{
	static const char nameless[] = "(anonymous namespace)::";

	while (*wanted) {
		if (*name == *wanted) {
			name++;
			wanted++;
		} else if (strncmp(name, nameless, strlen(nameless)) == 0) {
			name += strlen(nameless);
		} else {
			return NULL;
		}
	}
	return name;
}

static bool begins_with_name(const char *name, const char *wanted)
{
	name = after_words(name, wanted);
	if (name && strncmp(name, "[abi:", 5) == 0)
		name = after_brackets(name, '[', ']');
	if (name && *name == '<')
		name = after_brackets(name, '<', '>');
	if (!name || strstr(name, "@plt"))
		return false;
	/* What follows the parameters of an enclosing function is a lambda or a local class. */
	if (*name == '(') {
		name = after_brackets(name, '(', ')');
		return name && !strstr(name, "::");
	}
	return !*name || strchr(".[@", *name) || strncmp(name, " [clone", 7) == 0;
}

bool tcsi_name_matches(const char *name, const char *wanted)
{
	int depth = 0;

	if (strcmp(name, wanted) == 0 || (*wanted && begins_with_name(name, wanted)))
		return true;
	/* A template's name comes after its return type. */
	for (; *wanted && *name && (depth || *name != '('); name++) {
		depth += (*name == '<') - (*name == '>');
		if (*name == ' ' && !depth && strchr(name, '<') &&
		    begins_with_name(name + 1, wanted))
			return true;
	}
	return false;
}

bool tcsi_function_matches(const char *name, const struct tcs_image *image,
			   const struct tcs_function *function, const char *wanted,
			   struct notes *notes)
{
	bool matches = tcsi_name_matches(name, wanted);
	struct claims symbols = { 0 };

	if (function && !tcsi_function_symbols(image, function, &symbols))
		notes->out_of_memory = true;
	for (size_t i = 0; i < symbols.count; i++) {
		const struct claim *symbol = &symbols.items[i];

		if (symbol->kind == CLAIM_NONE || !begins_with_name(symbol->name, wanted))
			continue;
		matches = true;
		if (GELF_ST_TYPE(symbol->info) == STT_GNU_IFUNC)
			tcsi_warn(notes,
				  "%s in %s is an indirect function, which only chooses among "
				  "versions for each CPU; to see the work, name the one that "
				  "csreport lists",
				  wanted, tcs_image_name(image));
	}
	return matches;
}

struct tcs_error *tcsi_error_never_ran(const char *function)
{
	return tcsi_error(TCS_ERROR_NOTHING_DECODED,
			  "no function named '%s' ran in this trace; csreport --call-graph lists "
			  "those that did",
			  function);
}
