/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_WORKSHOP_H
#define TCS_TESTS_WORKSHOP_H

/* A temporary folder in which the image tests build binaries and ask binutils about them. */

#include <stdio.h>

#include "../unit/suite.h"
#include "image/image.h"
#include "util/error.h"

#define A64 "aarch64-linux-gnu-"
#define A32 "arm-linux-gnueabihf-"

/* Runs the tests inside the folder, which starts with a copy of tests/images as src/. */
void use_workshop(TCase *tests);

/* Runs a shell command, which must succeed. */
void run(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, giving its output. Close it with fclose(). */
FILE *output_of(const char *format, ...) PRINTF_LIKE(1, 2);

/* The hexadecimal number that a command prints first. */
uint64_t number_from(const char *format, ...) PRINTF_LIKE(1, 2);

/* A symbol's address according to nm, without the Thumb bit. */
uint64_t address_of(const char *path, const char *symbol);

/* Reads a line without its ending; false at the end of the file. */
bool next_line(FILE *file, char *line, int size);

struct tcs_image *open_image(const char *path);

/* Overwrites two bytes of a file, the low one first. */
void patch(const char *path, size_t offset, unsigned value);

/* Does to an ELF file what sstrip does. */
void remove_section_headers(const char *path);

/* Checks that the functions cover every segment exactly, and counts them. */
size_t check_tiling(struct tcs_image *image);

#endif
