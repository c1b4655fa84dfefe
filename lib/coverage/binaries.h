/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_BINARIES_H
#define TCS_COVERAGE_BINARIES_H

#include <tracecs/decoder.h>

#include "util/array.h"
#include "util/table.h"

struct missing_file;

/* Each instruction from here to the next level ran `count` times. */
struct level {
	uint64_t start;
	uint64_t count;
	enum tcs_isa isa;
};

/* Or another instruction, and how often its condition failed. */
struct taken_branch {
	uint64_t address;
	uint64_t count;
};

struct tested_range {
	uint64_t start, end;
	const char *test;
};

/* One build of a binary, however often and wherever it was loaded. Addresses are its own. */
struct binary {
	struct tcs_image *image;
	struct patched_text *text; /* NULL unless it is a kernel's */
	bool ran;
	bool outcomes_traced, outcomes_untraced; /* of some instructions that are no branches */
	bool given; /* the user named its file */
	bool in_scope;
	bool is_system; /* left out by default, though it has line tables */
	bool has_lines;
	bool estimated; /* nothing tells some of its code from data */
	bool unverified; /* some input has neither its build ID nor a copy of its code */
	ARRAY(struct level) levels;
	struct table taken;
	ARRAY(struct tested_range) tested; /* of the runs that have a name */
};

enum scope_rule {
	SCOPE_NAMED,
	SCOPE_LINE_TABLES,
	SCOPE_MAIN_PROGRAM,
	SCOPE_ALL_THAT_RAN,
};

/* In an order that does not depend on that of the inputs. */
struct binaries {
	ARRAY(struct binary) list;
	enum scope_rule rule;
};

/* All the code that a decoder has met, with its counts. False when memory runs out. */
bool tcsi_binaries_collect(struct binaries *objects, const struct tcs_decoder *decoder);
void tcsi_binaries_clear(struct binaries *objects);

/* Whether two images are copies of one binary. */
bool tcsi_same_build(const struct tcs_image *a, const struct tcs_image *b);

/* Sets `in_scope`, from a list that ends with NULL, or by default if that is NULL or empty. */
struct tcs_error *tcsi_binaries_choose(struct binaries *objects, const char *const *names);

/* Nearly every program enters these, and they are under test only where --object says so. */
bool tcsi_is_language_runtime(const char *name);

/* A language's runtime, or a library whose debug file is a distribution's; unless it was given. */
bool tcsi_is_system_library(const struct binary *object);

/* Whether a file that was not found could be in scope if it were. `names` is as above. */
bool tcsi_missing_may_be_in_scope(const struct missing_file *file, const char *const *names);

/* Whether a glob matches a path, or the end of it from after any slash. */
bool tcsi_glob_matches(const char *glob, const char *path);

#endif
