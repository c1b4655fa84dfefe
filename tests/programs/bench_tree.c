// SPDX-License-Identifier: BSD-3-Clause
/* Adds random words to a balanced tree and removes them: allocation, and calls through pointers. */
#include <search.h>
#include <string.h>

#include "bench.h"

#define LONGEST_WORD 6

static int compare_words(const void *a, const void *b)
{
	return strcmp(a, b);
}

static unsigned one_round(void)
{
	static void *root;
	char word[LONGEST_WORD + 1] = { 0 };
	char *const *found;
	char *copy;

	for (unsigned i = 0, length = 2 + random_below(LONGEST_WORD - 1); i < length; i++)
		word[i] = (char)('a' + random_below(5));
	found = tfind(word, &root, compare_words);
	if (found) {
		copy = *found;
		tdelete(word, &root, compare_words);
		free(copy);
		return 0;
	}
	copy = strdup(word);
	if (!copy || !tsearch(copy, &root, compare_words))
		abort();
	return 1;
}

int main(int argc, char **argv)
{
	return run_rounds(argc, argv, one_round);
}
