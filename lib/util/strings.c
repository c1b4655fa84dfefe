// SPDX-License-Identifier: BSD-3-Clause
#include "util/strings.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

const char *tcsi_strings_add(struct strings *list, const char *text)
{
	char *copy = strdup(text);

	if (copy && ARRAY_PUSH(list, copy))
		return copy;
	free(copy);
	return NULL;
}

void tcsi_strings_clear(struct strings *list)
{
	while (list->count)
		free(list->items[--list->count]);
	free(list->items);
	*list = (struct strings){ 0 };
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *tcsi_intern(struct string_set *set, char *text)
{
	char **known = text ? tsearch(text, &set->tree, compare_texts) : NULL;

	if (!known || *known != text)
		free(text);
	return known ? *known : NULL;
}

void tcsi_string_set_clear(struct string_set *set)
{
	tdestroy(set->tree, free);
	set->tree = NULL;
}
