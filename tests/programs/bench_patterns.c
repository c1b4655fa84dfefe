// SPDX-License-Identifier: BSD-3-Clause
/* Compiles random regular expressions and matches them: much code, and deep calls. */
#include <regex.h>

#include "bench.h"

#define LINES 40
#define LINE_SIZE 80

static const char *random_piece(void)
{
	static const char *const pieces[] = { "a",       "b+",      "[c-f]", "(ab|cd)",
					      "[^a]{2}", "(e|fg)*", ".",     "h?" };

	return pieces[random_below(sizeof(pieces) / sizeof(pieces[0]))];
}

static unsigned one_round(void)
{
	char text[LINE_SIZE];
	unsigned matches = 0;
	regex_t pattern;
	size_t used = 0;

	for (unsigned left = 2 + random_below(5); left; left--)
		used += (size_t)snprintf(text + used, sizeof(text) - used, "%s", random_piece());
	if (regcomp(&pattern, text, REG_EXTENDED))
		abort();
	for (unsigned line = 0; line < LINES; line++) {
		unsigned length = random_below(LINE_SIZE);
		regmatch_t groups[2];

		for (unsigned i = 0; i < length; i++)
			text[i] = (char)('a' + random_below(8));
		text[length] = '\0';
		matches += regexec(&pattern, text, 2, groups, 0) == 0;
	}
	regfree(&pattern);
	return matches;
}

int main(int argc, char **argv)
{
	return run_rounds(argc, argv, one_round);
}
