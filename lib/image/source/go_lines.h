/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_GO_LINES_H
#define TCS_IMAGE_SOURCE_GO_LINES_H

/* The source lines of a Go program that has no DWARF. */
#include "image/image.h"
#include "util/strings.h"

struct go_lines;

/* NULL if the image has no such table, or memory runs out. Paths are kept in `paths`. */
struct go_lines *tcsi_go_lines_new(const struct tcs_image *image, struct string_set *paths);
void tcsi_go_lines_free(struct go_lines *lines);

struct image_line tcsi_go_line(struct go_lines *lines, uint64_t address);

#endif
