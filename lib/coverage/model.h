/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_MODEL_H
#define TCS_COVERAGE_MODEL_H

#include <elfutils/libdw.h>
#include <string.h>

#include <tracecs/coverage.h>

#include "coverage/binaries.h"
#include "coverage/decisions.h"
#include "util/pool.h"
#include "util/strings.h"

#define METRIC_COUNT (TCS_COVERAGE_MCDC + 1)

#define STALE_SOURCE                                                                             \
	"%s is not the text that was compiled, as its line %u shows; build and trace again, or " \
	"give the sources of that build with --source-map"

enum outcomes {
	OUTCOMES_NEITHER,
	OUTCOMES_TAKEN,
	OUTCOMES_NOT_TAKEN,
	OUTCOMES_BOTH,
};

struct totals {
	struct tcs_coverage_count of[METRIC_COUNT];
	uint64_t unproven; /* lines */
	uint64_t branches[OUTCOMES_BOTH + 1];
	uint64_t hidden; /* conditions */
	uint64_t unrecovered; /* conditions of decisions that cannot be covered */
	struct tcs_coverage_count cases; /* they are among the outcomes of branches */
};

/* A place that a jump table leads to. Those of one table follow each other. */
struct covered_case {
	uint64_t target;
	uint64_t count;
	bool is_last;
};

/* A kernel has millions of instructions, so those that follow each other share all this. */
struct covered_stretch {
	uint64_t start;
	uint64_t count;
	uint64_t taken;
	uint32_t object;
	uint32_t cases;
};

/* What is stored for each single instruction, as in struct covered_instruction. */
enum instruction_trait {
	TRAIT_BRANCH = 1 << 0,
	TRAIT_HIDES = 1 << 1,
};

/* Instructions in a row that differ only in their traits. */
struct instruction_run {
	uint32_t stretch;
	uint32_t next;
	uint32_t first; /* among the traits, where it goes up to the first of the run after it */
	uint16_t offset; /* from the start of the stretch */
	int8_t condition;
	unsigned isa : 3;
	unsigned size : 3;
};

struct covered_instruction {
	uint32_t number; /* of its run, as in a chain */
	uint32_t index; /* in that run */
	uint64_t address;
	uint64_t count;
	uint64_t taken;
	uint32_t object;
	uint32_t cases; /* the index of its jump table's first, plus one; or 0 */
	uint8_t isa; /* enum tcs_isa */
	uint8_t size;
	int8_t condition; /* from a T32 IT block, or -1 */
	bool is_branch; /* a conditional one */
	bool hides; /* a condition whose outcomes are not known */
};

/* Runs by object and address. Each number is an index plus one; 0 is none. */
struct chain {
	uint32_t first, last;
};

struct covered_function {
	struct covered_file *file;
	const char *name;
	const char *symbol; /* without the commas and spaces of a C++ name, where there is one */
	unsigned declared; /* its line, if DWARF says */
	unsigned line; /* else the lowest that its code begins at */
	uint64_t address; /* of code without source; else 0 */
	const Dwarf_Die *unit; /* the first that defines it in its own source; or NULL */
	uint64_t count;
	uint64_t deletions; /* calls of a deleting destructor, which may go on to the plain one */
	bool ran;
	bool uncounted; /* it has instructions, but is not known to be one function */
	bool shares_symbol; /* with another function of its file */
	struct chain code; /* of code without source */
	struct totals totals;
};

/* It adjusts `this` for a method, and goes on to it or to a copy that DWARF may not describe. */
struct thunk {
	const char *target;
	uint64_t count;
};

struct covered_line {
	struct line_key {
		struct covered_file *file;
		uintptr_t number;
	} key;
	uint64_t count; /* how often it is proven to have run */
	uint64_t apparent; /* how often, if all of its code is believed */
	struct covered_function *function; /* may be NULL */
	bool is_heading; /* it names a function, and the line tables do not have it */
	struct chain code;
};

enum line_flag {
	LINE_CHANGED = 1 << 0,
	LINE_EXCLUDED = 1 << 1,
	LINE_BRANCHES_EXCLUDED = 1 << 2,
	LINE_TALLIED = 1 << 3, /* among the excluded lines that have code */
};

/* A source file, or all of one object's code that has no source. */
struct covered_file {
	char *path; /* NULL for the latter */
	const struct binary *object; /* NULL for the former */
	bool wanted; /* by the globs and the diff */
	ARRAY(uint8_t) line_flags; /* by number, as far as any are set */
	ARRAY(uint8_t) indents; /* of each line, if it is C or C++ and can be read */
	unsigned misfit_line; /* the first at which code was found where the text has none; or 0 */
	bool has_two_units; /* that were compiled from its path, with other functions on one line */
	size_t rank; /* its place in the list of files */
	struct covered_line *lines;
	size_t line_count;
	struct covered_function **functions;
	size_t function_count;
	const struct decision *decisions;
	size_t decision_count;
	struct totals totals;
};

struct known_path {
	const char *path; /* as an image gives it */
	struct covered_file *file;
};

enum optimisation {
	OPTIMISATION_OFF,
	OPTIMISATION_ON,
	OPTIMISATION_UNKNOWN,
};

struct covered_unit {
	Dwarf_Die *die;
	const struct binary *object;
	const char *name;
	enum optimisation declared; /* by its switches or its entries */
	enum optimisation optimisation; /* which any one function can turn on */
	bool is_gcc;
	bool is_c; /* or C++, by GCC */
	bool in_scope;
};

struct test_run {
	uint64_t owner; /* the address of a line, a function or the whole coverage */
	const char *test;
};

struct tcs_coverage {
	struct tcs_decoder *decoder; /* NULL once this is made */
	struct tcs_capture *capture;
	struct tcs_health health;
	struct notes_link *notes; /* to the decoder's, for what writing finds */
	unsigned flags;
	struct strings include, exclude;
	bool only_changed;
	struct strings unmeasured; /* the files of the diff that have no changed line with code */
	uint64_t excluded_lines;
	struct binaries objects;
	struct table units;
	struct pool pool; /* of the functions */
	ARRAY(uint8_t) traits;
	ARRAY(struct instruction_run) runs;
	ARRAY(struct covered_stretch) stretches;
	ARRAY(struct covered_case) cases;

	/* When it is complete, these are in the order of the source. */
	ARRAY(struct covered_file *) files;
	ARRAY(struct covered_file *) reported; /* those that are wanted and have something */
	ARRAY(struct covered_function *) functions;
	struct table lines;
	struct decisions decisions;
	uint64_t untold_paths; /* evaluations of decisions whose path is not known */
	struct table test_runs;
	const char *only_test; /* the name of all the runs, if they have one and the same */
	struct totals totals;
	struct totals with_source;
	enum tcs_coverage_accuracy accuracy;
	char *doubt; /* why it is uncertain, and the remedy; else NULL */

	/* For look-ups until then. */
	const struct tcs_changes *changes;
	struct change_match *matches; /* one for each of its files */
	void *file_tree, *function_tree;
	struct table files_by_pointer;
	ARRAY(struct thunk) thunks; /* those that ran */
};

/* Each finds or adds, and returns NULL when memory runs out. Lines and units move. */
struct covered_file *tcsi_covered_file(struct tcs_coverage *coverage, const char *path);
struct covered_file *tcsi_covered_code(struct tcs_coverage *coverage, const struct binary *object);
struct covered_function *tcsi_covered_function(struct tcs_coverage *coverage,
					       const struct covered_function *wanted);
struct covered_line *tcsi_covered_line(struct tcs_coverage *coverage, struct covered_file *file,
				       unsigned number);
struct covered_unit *tcsi_covered_unit(struct tcs_coverage *coverage, const struct binary *object,
				       Dwarf_Die *die);

/* For code without source, in the order of objects and addresses. NULL when memory runs out. */
struct covered_function *tcsi_add_function(struct tcs_coverage *coverage,
					   const struct covered_function *wanted);

/* Appends it to the chain. False when memory runs out. */
bool tcsi_store_instruction(struct tcs_coverage *coverage, struct chain *chain,
			    const struct covered_instruction *instruction);

/* The same for instructions in a row, which are like `first` but for their traits. */
bool tcsi_store_run(struct tcs_coverage *coverage, struct chain *chain,
		    const struct covered_instruction *first, const uint8_t *traits, size_t length);

/* Sets a new file's line flags, from its markers and the diff. False when memory runs out. */
bool tcsi_choose_lines(struct tcs_coverage *coverage, struct covered_file *file);

/* False when memory runs out. */
bool tcsi_read_indents(struct covered_file *file, struct source_text *source);

/* A path that stands for several files; NULL if there is none. */
const struct covered_file *tcsi_find_merged_file(const struct tcs_coverage *coverage);

/* A file that has changed since the build, and if `chooses`, whose text chooses lines. Or NULL. */
const struct covered_file *tcsi_find_stale_file(const struct tcs_coverage *coverage, bool chooses);

/* Whether a line that has code counts. */
bool tcsi_takes_line(struct tcs_coverage *coverage, struct covered_file *file, unsigned line);

/* Before the first file is added, and once the coverage is complete. */
bool tcsi_changes_begin(struct tcs_coverage *coverage, const struct tcs_changes *changes);
struct tcs_error *tcsi_changes_check(struct tcs_coverage *coverage);

/* Adds all of an object's code. */
struct tcs_error *tcsi_coverage_add_object(struct tcs_coverage *coverage, struct binary *object);

/* Whether its line tables are still compressed: libelf unpacks zstd from 0.189, if built to. */
bool tcsi_has_zstd_lines(const struct tcs_image *image);

/* Sets the accuracy, and marks the unverified objects. False when memory runs out. */
bool tcsi_coverage_assess(struct tcs_coverage *coverage, const char *const *names);

/* True also if that is not known. */
bool tcsi_unit_is_optimised(struct tcs_image *image, Dwarf_Die *die);

void tcsi_sort_decisions(struct tcs_coverage *coverage);
void tcsi_sum_decisions(const struct tcs_coverage *coverage, struct covered_file *file);

/* Once the coverage is complete. False when memory runs out. */
bool tcsi_attribute_tests(struct tcs_coverage *coverage);

/* The tests that ran a line, a function or any of the coverage, by name. NULL after the last. */
const char *tcsi_test_at(const struct tcs_coverage *coverage, const void *owner, size_t index);

/* Sorts and sums. False when memory runs out. */
bool tcsi_coverage_complete(struct tcs_coverage *coverage);

void tcsi_totals_add(struct totals *sum, const struct totals *part);
void tcsi_totals_add_instruction(const struct tcs_coverage *coverage, struct totals *totals,
				 const struct covered_instruction *instruction);

/* For a run without cases. */
void tcsi_totals_add_run(struct totals *totals, const struct covered_instruction *first,
			 const uint8_t *traits, size_t length);

static inline unsigned line_flags(const struct covered_file *file, unsigned line)
{
	return line < file->line_flags.count ? file->line_flags.items[line] : 0;
}

static inline size_t metric_count(const struct tcs_coverage *coverage)
{
	return coverage->flags & TCS_COVERAGE_MCDC_PATHS ? METRIC_COUNT : TCS_COVERAGE_CONDITIONS;
}

static inline const struct condition *conditions_of(const struct tcs_coverage *coverage,
						    const struct decision *decision)
{
	return &coverage->decisions.conditions.items[decision->first];
}

static inline enum outcomes outcomes_of(const struct covered_instruction *branch)
{
	return (branch->taken ? OUTCOMES_TAKEN : 0) |
	       (branch->count > branch->taken ? OUTCOMES_NOT_TAKEN : 0);
}

/* Where the entries into one of a function's symbols are counted. */
static inline uint64_t *calls_of(struct covered_function *function, const char *symbol)
{
	size_t length = strlen(symbol);

	return length > 4 && !strcmp(symbol + length - 4, "D0Ev") ? &function->deletions
								  : &function->count;
}

static inline bool line_is_unproven(const struct covered_line *line)
{
	return !line->count && line->apparent;
}

/* What reports give as the line's count. */
static inline uint64_t line_hits(const struct tcs_coverage *coverage,
				 const struct covered_line *line)
{
	return !line->count && coverage->flags & TCS_COVERAGE_ACCEPT_UNPROVEN ? line->apparent
									      : line->count;
}

static inline uint32_t run_length(const struct tcs_coverage *coverage, uint32_t number)
{
	const struct instruction_run *run = &coverage->runs.items[number - 1];

	return (number < coverage->runs.count ? run[1].first : (uint32_t)coverage->traits.count) -
	       run->first;
}

/* All zeros for the number 0. */
static inline struct covered_instruction instruction_at(const struct tcs_coverage *coverage,
							uint32_t number, uint32_t index)
{
	const struct instruction_run *run;
	const struct covered_stretch *stretch;
	unsigned traits;

	if (!number)
		return (struct covered_instruction){ 0 };
	run = &coverage->runs.items[number - 1];
	stretch = &coverage->stretches.items[run->stretch];
	traits = coverage->traits.items[run->first + index];
	return (struct covered_instruction){ .number = number,
					     .index = index,
					     .address = stretch->start + run->offset +
							(uint64_t)index * run->size,
					     .count = stretch->count,
					     .taken = stretch->taken,
					     .object = stretch->object,
					     .cases = stretch->cases,
					     .isa = run->isa,
					     .size = run->size,
					     .condition = run->condition,
					     .is_branch = traits & TRAIT_BRANCH,
					     .hides = traits & TRAIT_HIDES };
}

/* These two go along a chain, and give all zeros at its end. */
static inline struct covered_instruction first_instruction(const struct tcs_coverage *coverage,
							   struct chain chain)
{
	return instruction_at(coverage, chain.first, 0);
}

static inline struct covered_instruction next_instruction(const struct tcs_coverage *coverage,
							  const struct covered_instruction *one)
{
	if (one->index + 1 < run_length(coverage, one->number))
		return instruction_at(coverage, one->number, one->index + 1);
	return instruction_at(coverage, coverage->runs.items[one->number - 1].next, 0);
}

static inline const struct covered_case *first_case(const struct tcs_coverage *coverage,
						    const struct covered_instruction *jump)
{
	return jump->cases ? &coverage->cases.items[jump->cases - 1] : NULL;
}

static inline const struct covered_case *next_case(const struct covered_case *one)
{
	return one->is_last ? NULL : one + 1;
}

#endif
