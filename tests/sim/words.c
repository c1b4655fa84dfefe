// SPDX-License-Identifier: BSD-3-Clause
#include "words.h"

#include <stdlib.h>
#include <string.h>

/* A listing is a line like "0xffff800080010800:  d503201f  nop". */
bool words_read(struct words *words, const char *line)
{
	const char *colon = strchr(line, ':');

	if (strncmp(line, "OBJD-T", strlen("OBJD-T")) == 0)
		fail("tracing Linux needs a QEMU that was built with Capstone");
	if (strncmp(line, "0x", 2) != 0 || !colon)
		return false;
	words->word = (uint32_t)strtoul(colon + 1, NULL, 16);
	words->listed = true;
	return true;
}

uint32_t words_find(struct words *words, uint64_t host)
{
	if (words->listed)
		translations_add(&words->table, host, words->word);
	words->listed = false;
	return translations_find(&words->table, host);
}

void words_free(struct words *words)
{
	translations_free(&words->table);
}
