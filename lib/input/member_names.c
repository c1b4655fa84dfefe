// SPDX-License-Identifier: BSD-3-Clause
#include "input/member_names.h"

#include <stdio.h>
#include <stdlib.h>

struct renaming {
	const char *folder;
	const char *archive;
};

/* NULL if the text does not name the folder, or when memory runs out: the old text then serves. */
static char *renamed(const struct renaming *renaming, const char *text)
{
	const char *found = strstr(text, renaming->folder);
	char *result = NULL;
	size_t size;
	FILE *stream = found ? open_memstream(&result, &size) : NULL;

	if (!stream)
		return NULL;
	for (; found; found = strstr(text, renaming->folder)) {
		fprintf(stream, "%.*s%s", (int)(found - text), text, renaming->archive);
		text = found + strlen(renaming->folder);
	}
	fputs(text, stream);
	fclose(stream);
	return result;
}

static void rename_in_place(const struct renaming *renaming, char **text)
{
	char *result = renamed(renaming, *text);

	if (result) {
		free(*text);
		*text = result;
	}
}

static void rename_notes(const struct renaming *renaming, struct notes *notes, size_t first)
{
	struct notes added = { 0 };

	for (size_t i = first; i < notes->list.count; i++) {
		struct tcs_note *note = notes->list.items[i];
		char *text = renamed(renaming, note->text);

		if (note->warning)
			tcsi_warn(&added, "%s", text ? text : note->text);
		else
			tcsi_note(&added, "%s", text ? text : note->text);
		free(text);
		free(note);
	}
	notes->list.count = first;
	tcsi_notes_copy(notes, &added);
	tcsi_notes_clear(&added);
}

struct tcs_error *tcsi_name_members(struct tcs_capture *capture, const struct capture_mark *since,
				    const char *folder, const char *archive,
				    struct tcs_error *error)
{
	struct renaming renaming = { folder, archive };
	struct tcs_error *result;
	char *text;

	for (size_t i = since->blobs; i < capture->blobs.count; i++)
		rename_in_place(&renaming, &capture->blobs.items[i]->name);
	for (size_t i = since->buffers; i < capture->buffers.count; i++)
		rename_in_place(&renaming, &capture->buffers.items[i]->name);
	for (size_t i = since->images; i < capture->images.count; i++) {
		text = renamed(&renaming, tcs_image_path(capture->images.items[i]));
		if (text)
			tcsi_image_set_path(capture->images.items[i], text);
	}
	rename_notes(&renaming, &capture->notes, since->notes);
	text = error ? renamed(&renaming, tcs_error_message(error)) : NULL;
	if (!text)
		return error;
	result = tcsi_error(tcs_error_code(error), "%s", text);
	tcs_error_free(error);
	free(text);
	return result;
}
