/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_TEXT_H
#define TCS_IMAGE_SOURCE_TEXT_H

#include "util/notes.h"

/* Source files, read once each. */
struct source_text;

/* NULL when memory runs out. */
struct source_text *tcsi_source_text_new(void);
void tcsi_source_text_free(struct source_text *sources);

/* Line `line` (from 1) without its line ending; NULL if the file or the line is not there. */
const char *tcsi_source_text_line(struct source_text *sources, const char *path, unsigned line);

/* Says how many files could not be read, and how to find them. */
void tcsi_source_text_note(const struct source_text *sources, struct notes *notes);
void tcsi_note_missing_sources(struct notes *notes, size_t count, const char *first);

#endif
