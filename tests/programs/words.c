// SPDX-License-Identifier: BSD-3-Clause
/* Library calls: malloc, string functions, printf, and callbacks from qsort and bsearch. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS 200

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *make_word(unsigned *state)
{
	char text[32];

	*state = *state * 1664525 + 1013904223;
	snprintf(text, sizeof(text), "%c%x-%.2f", 'a' + *state % 26, *state >> 20, *state / 1e8);
	return strdup(text);
}

int main(void)
{
	static char *words[WORDS];
	unsigned state = 1;
	unsigned found = 0;

	for (size_t i = 0; i < WORDS; i++) {
		words[i] = make_word(&state);
		if (!words[i])
			return 1;
	}
	qsort(words, WORDS, sizeof(words[0]), compare_words);
	for (size_t i = 0; i < WORDS; i++)
		found += bsearch(&words[i], words, WORDS, sizeof(words[0]), compare_words) != NULL;
	printf("%u words from %s to %s\n", found, words[0], words[WORDS - 1]);
	for (size_t i = 0; i < WORDS; i++)
		free(words[i]);
	return found != WORDS;
}
