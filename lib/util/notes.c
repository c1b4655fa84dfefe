// SPDX-License-Identifier: BSD-3-Clause
#include "util/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_text(struct notes *notes, bool warning, const char *text)
{
	size_t size = strlen(text) + 1;
	struct tcs_note *note;

	for (size_t i = 0; i < notes->list.count; i++)
		if (strcmp(notes->list.items[i]->text, text) == 0)
			return;
	note = malloc(sizeof(*note) + size);
	if (!note || !ARRAY_PUSH(&notes->list, note)) {
		free(note);
		notes->out_of_memory = true;
		return;
	}
	*note = (struct tcs_note){ .text = memcpy(note + 1, text, size), .warning = warning };
}

PRINTF_LIKE(3, 0)
static void add(struct notes *notes, bool warning, const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0) {
		notes->out_of_memory = true;
		return;
	}
	add_text(notes, warning, text);
	free(text);
}

void tcsi_note(struct notes *notes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(notes, false, format, arguments);
	va_end(arguments);
}

void tcsi_warn(struct notes *notes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(notes, true, format, arguments);
	va_end(arguments);
}

void tcsi_notes_copy(struct notes *notes, const struct notes *from)
{
	for (size_t i = 0; i < from->list.count; i++)
		add_text(notes, from->list.items[i]->warning, from->list.items[i]->text);
	notes->out_of_memory |= from->out_of_memory;
}

void tcsi_notes_drop(struct notes *notes, const char *start)
{
	size_t kept = 0;

	for (size_t i = 0; i < notes->list.count; i++) {
		if (starts_with(notes->list.items[i]->text, start))
			free(notes->list.items[i]);
		else
			notes->list.items[kept++] = notes->list.items[i];
	}
	notes->list.count = kept;
}

struct notes_link *tcsi_notes_link(struct notes *notes)
{
	if (!notes->link) {
		notes->link = malloc(sizeof(*notes->link));
		if (!notes->link)
			return NULL;
		notes->link->notes = notes;
		atomic_init(&notes->link->holders, 1);
	}
	notes->link->holders++;
	return notes->link;
}

void tcsi_notes_unlink(struct notes_link *link)
{
	if (link && !--link->holders)
		free(link);
}

void tcsi_notes_clear(struct notes *notes)
{
	if (notes->link)
		notes->link->notes = NULL;
	tcsi_notes_unlink(notes->link);
	for (size_t i = 0; i < notes->list.count; i++)
		free(notes->list.items[i]);
	free(notes->list.items);
	*notes = (struct notes){ 0 };
}
