/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_TEXT_H
#define TCS_IMAGE_SOURCE_TEXT_H

#include <tracecs/image.h>

#include "util/notes.h"

struct finder;

/* Source files, read once each. */
struct source_text;

/* The finder, if any, is told which files are read. NULL when memory runs out. */
struct source_text *tcsi_source_text_new(struct finder *finder);
void tcsi_source_text_free(struct source_text *sources);

/*
 * Line `line` (from 1) without its line ending; NULL if the file or the line is not there. `image`
 * was built from the file, and may be NULL.
 */
const char *tcsi_source_text_line(struct source_text *sources, const struct tcs_image *image,
				  const char *path, unsigned line);

/* Tells of files that could not be read, and of those that changed after the build. */
void tcsi_source_text_note(const struct source_text *sources, struct notes *notes);
void tcsi_note_missing_sources(struct notes *notes, size_t count, const char *first);

#endif
