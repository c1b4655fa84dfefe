/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_FINDING_H
#define TCS_TESTS_FINDING_H

/* A finder for each test, in an empty folder of the workshop, with no cache and no debuginfod. */

#include "image/find/finder.h"
#include "workshop.h"

extern struct finder *finder;
extern struct code_hints hints;

/* What the last find() gave. */
extern struct placement found;
extern const char *sought;

/* `build` runs once, in the workshop, which is ".." to the tests. */
void use_finder(TCase *tests, void (*build)(void));

struct tcs_image *give(const char *path);

/* A file's build ID according to readelf, padded to 20 bytes as older recorders do. */
struct build_id id_of(const char *path);

/* Whether the mapping got code. */
bool find(struct wanted_code wanted);
struct tcs_error *find_error(struct wanted_code wanted);

/* Whether the last find() made a note with this text in it. */
bool noted(const char *text);

/* At a run-time address in what was found. */
const char *name_at(uint64_t address);
uint32_t word_at(uint64_t address);

/* Checks the line of a run-time address against addr2line with these arguments. */
void check_line(uint64_t address, const char *arguments, uint64_t file_address);

#define ck_assert_sought(text) \
	ck_assert_msg(strstr(sought ? sought : "", text), "sought: %s", sought ? sought : "(found)")

#endif
