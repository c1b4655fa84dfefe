// SPDX-License-Identifier: BSD-3-Clause
#include "patches/pins.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "input/capture.h"
#include "patches/call_stack.h"

/* A letter tells how many open variables come before its own: a capital is true. A dot is 26. */
#define LETTERS 26

/* It covers the numbering, so that a pin is never read under another. */
static uint32_t digest_of(const struct patch_table *table)
{
	uint64_t digest = table->lasting_count;

	for (size_t i = 0; i < table->sites.count; i++) {
		const struct patch_site *site = &table->sites.items[i];

		if (site->cause == PATCH_ALTERNATIVE || site->cause == PATCH_STATIC_KEY)
			digest = mix_digest(mix_digest(digest, site->address),
					    2 * site->variable + site->when);
	}
	return (uint32_t)(digest >> 32);
}

/* The capabilities are in the pin of vmlinux. */
static uint32_t first_pinned(const struct kernel_file *file)
{
	return file->image->links ? CAPABILITY_LIMIT : 0;
}

char *tcsi_pin_write(const struct kernel_file *file, const uint8_t *known)
{
	char *pin = malloc(PIN_DIGITS + 2 + file->table->lasting_count), *first, *next;
	unsigned open = 0;

	if (!pin)
		return NULL;
	first = next = pin + sprintf(pin, "%0*" PRIx32 ":", PIN_DIGITS, digest_of(file->table));
	for (uint32_t i = first_pinned(file); i < file->table->lasting_count; i++, open++) {
		enum truth value = known[file_variable(file, i)];

		if (value == TRUTH_OPEN)
			continue;
		for (; open >= LETTERS; open -= LETTERS)
			*next++ = '.';
		*next++ = (char)((value == TRUTH_TRUE ? 'A' : 'a') + open);
		open = UINT_MAX;
	}
	*(next == first ? pin : next) = '\0';
	return pin;
}

bool tcsi_pin_read(const struct kernel_file *file, const char *pin, uint8_t *known)
{
	uint64_t variable = first_pinned(file);

	if (strtoul(pin, NULL, 16) != digest_of(file->table))
		return false;
	for (const char *c = pin + PIN_DIGITS + 1; *c; c++) {
		bool value = *c < 'a';

		variable += *c == '.' ? LETTERS : (unsigned)(*c - (value ? 'A' : 'a'));
		if (*c != '.' && variable < file->table->lasting_count)
			known[file_variable(file, (uint32_t)variable++)] = truth_of(value);
	}
	return true;
}
