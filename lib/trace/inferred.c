// SPDX-License-Identifier: BSD-3-Clause
#include "trace/inferred.h"

#include <stdio.h>
#include <stdlib.h>

void tcsi_inferred_note(const struct inferred *inferred, struct notes *notes)
{
	char *text = NULL;
	size_t size;
	FILE *line;

	notes->out_of_memory |= inferred->phrases.out_of_memory || inferred->options.out_of_memory;
	if (!inferred->phrases.list.count)
		return;
	line = open_memstream(&text, &size);
	for (size_t i = 0; line && i < inferred->phrases.list.count; i++)
		fprintf(line, "%s%s", i ? "; " : "", inferred->phrases.list.items[i]->text);
	if (line && fclose(line) == 0)
		tcsi_note(notes, "inferred: %s", text);
	else
		notes->out_of_memory = true;
	free(text);
}

void tcsi_inferred_clear(struct inferred *inferred)
{
	tcsi_notes_clear(&inferred->phrases);
	tcsi_notes_clear(&inferred->options);
}
