// SPDX-License-Identifier: BSD-3-Clause
#include "words.h"

#include <inttypes.h>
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
	size_t bucket = (size_t)(host / 64 % WORD_BUCKETS);

	if (words->listed)
		APPEND(&words->buckets[bucket], (struct translation){ host, words->word });
	words->listed = false;
	for (size_t i = words->buckets[bucket].count; i > 0; i--)
		if (words->buckets[bucket].items[i - 1].host == host)
			return words->buckets[bucket].items[i - 1].word;
	fail("QEMU ran its block %#" PRIx64 " without listing it", host);
}

void words_free(struct words *words)
{
	for (size_t i = 0; i < WORD_BUCKETS; i++)
		free(words->buckets[i].items);
}
