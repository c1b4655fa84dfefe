// SPDX-License-Identifier: BSD-3-Clause
/* The source files, functions and lines that the code of all objects is merged onto. */
#include "coverage/model.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "image/paths.h"
#include "util/bytes.h"

static bool matches_any(const struct strings *globs, const char *path)
{
	for (size_t i = 0; i < globs->count; i++)
		if (tcsi_glob_matches(globs->items[i], path))
			return true;
	return false;
}

/* Source files come first. */
static int compare_files(const void *left, const void *right)
{
	const struct covered_file *a = left, *b = right;

	if (a->path && b->path)
		return strcmp(a->path, b->path);
	return a->path || b->path ? COMPARE(!a->path, !b->path) : COMPARE(a->object, b->object);
}

/* Takes over the path. */
static struct covered_file *find_file(struct tcs_coverage *coverage, struct covered_file wanted)
{
	struct covered_file **known = tfind(&wanted, &coverage->file_tree, compare_files);
	struct covered_file *file = known ? NULL : malloc(sizeof(*file));

	if (!file || !ARRAY_PUSH(&coverage->files, file)) {
		free(wanted.path);
		free(file);
		return known ? *known : NULL;
	}
	*file = wanted;
	file->wanted = !coverage->include.count && (file->path || !coverage->changes);
	if (file->path) {
		file->wanted |= matches_any(&coverage->include, file->path);
		file->wanted &= !matches_any(&coverage->exclude, file->path);
		if (file->wanted && !tcsi_choose_lines(coverage, file))
			return NULL;
	}
	return tsearch(file, &coverage->file_tree, compare_files) ? file : NULL;
}

struct covered_file *tcsi_covered_file(struct tcs_coverage *coverage, const char *path)
{
	struct known_path *known = tcsi_table_get(&coverage->files_by_pointer, &path);
	char *tidy;

	if (!known || known->file)
		return known ? known->file : NULL;
	tidy = tcsi_path_tidy(path, true);
	if (tidy)
		known->file = find_file(coverage, (struct covered_file){ .path = tidy });
	return known->file;
}

struct covered_file *tcsi_covered_code(struct tcs_coverage *coverage, const struct binary *object)
{
	return find_file(coverage, (struct covered_file){ .object = object });
}

/* By name, since a constructor or destructor has several symbols. */
static int compare_identities(const void *left, const void *right)
{
	const struct covered_function *a = left, *b = right;

	if (a->file != b->file)
		return COMPARE((uintptr_t)a->file, (uintptr_t)b->file);
	return a->declared != b->declared ? COMPARE(a->declared, b->declared)
					  : strcmp(a->name, b->name);
}

struct covered_function *tcsi_add_function(struct tcs_coverage *coverage,
					   const struct covered_function *wanted)
{
	struct covered_function *function =
		pool_take(&coverage->pool, sizeof(*function), _Alignof(struct covered_function));

	if (!function || !ARRAY_PUSH(&coverage->functions, function))
		return NULL;
	*function = *wanted;
	return function;
}

struct covered_function *tcsi_covered_function(struct tcs_coverage *coverage,
					       const struct covered_function *wanted)
{
	struct covered_function **known =
		tfind(wanted, &coverage->function_tree, compare_identities);
	struct covered_function *function;

	if (known) {
		(*known)->line = MIN((*known)->line, wanted->line);
		/* The same one in any order, and a base destructor rather than a deleting one. */
		if (strcmp(wanted->symbol, (*known)->symbol) > 0)
			(*known)->symbol = wanted->symbol;
		return *known;
	}
	function = tcsi_add_function(coverage, wanted);
	return function && tsearch(function, &coverage->function_tree, compare_identities)
		       ? function
		       : NULL;
}

struct covered_line *tcsi_covered_line(struct tcs_coverage *coverage, struct covered_file *file,
				       unsigned number)
{
	return tcsi_table_get(&coverage->lines, &(struct line_key){ file, number });
}

static bool is_in_stretch(const struct covered_stretch *stretch,
			  const struct covered_instruction *instruction)
{
	return instruction->address - stretch->start <= UINT16_MAX &&
	       instruction->count == stretch->count && instruction->taken == stretch->taken &&
	       instruction->object == stretch->object && instruction->cases == stretch->cases;
}

static bool extends_last_run(const struct tcs_coverage *coverage, const struct chain *chain,
			     const struct covered_instruction *instruction)
{
	const struct instruction_run *run;
	const struct covered_stretch *stretch;

	if (!chain->last || chain->last != coverage->runs.count)
		return false;
	run = &coverage->runs.items[chain->last - 1];
	stretch = &coverage->stretches.items[run->stretch];
	return is_in_stretch(stretch, instruction) && instruction->isa == run->isa &&
	       instruction->size == run->size && instruction->condition == run->condition &&
	       instruction->address - stretch->start - run->offset ==
		       (uint64_t)run_length(coverage, chain->last) * run->size;
}

static bool begin_run(struct tcs_coverage *coverage, struct chain *chain,
		      const struct covered_instruction *first)
{
	uint32_t number = (uint32_t)coverage->runs.count + 1;
	size_t last = coverage->stretches.count - 1;
	struct instruction_run *run;

	if ((!coverage->stretches.count ||
	     !is_in_stretch(&coverage->stretches.items[last], first)) &&
	    !ARRAY_PUSH(&coverage->stretches,
			(struct covered_stretch){ first->address, first->count, first->taken,
						  first->object, first->cases }))
		return false;
	if (!ARRAY_RESERVE(&coverage->runs, 1))
		return false;
	last = coverage->stretches.count - 1;
	run = &coverage->runs.items[coverage->runs.count++];
	*run = (struct instruction_run){
		.stretch = (uint32_t)last,
		.first = (uint32_t)coverage->traits.count,
		.offset = (uint16_t)(first->address - coverage->stretches.items[last].start),
		.condition = first->condition,
		.isa = first->isa & 7U,
		.size = first->size & 7U,
	};
	*(chain->last ? &coverage->runs.items[chain->last - 1].next : &chain->first) = number;
	chain->last = number;
	return true;
}

bool tcsi_store_run(struct tcs_coverage *coverage, struct chain *chain,
		    const struct covered_instruction *first, const uint8_t *traits, size_t length)
{
	if (length >= UINT32_MAX - coverage->traits.count ||
	    !ARRAY_RESERVE(&coverage->traits, length) ||
	    (!extends_last_run(coverage, chain, first) && !begin_run(coverage, chain, first)))
		return false;
	memcpy(coverage->traits.items + coverage->traits.count, traits, length);
	coverage->traits.count += length;
	return true;
}

static uint8_t traits_of(const struct covered_instruction *instruction)
{
	return (instruction->is_branch ? TRAIT_BRANCH : 0) | (instruction->hides ? TRAIT_HIDES : 0);
}

bool tcsi_store_instruction(struct tcs_coverage *coverage, struct chain *chain,
			    const struct covered_instruction *instruction)
{
	uint8_t traits = traits_of(instruction);

	return tcsi_store_run(coverage, chain, instruction, &traits, 1);
}

void tcsi_totals_add_run(struct totals *totals, const struct covered_instruction *first,
			 const uint8_t *traits, size_t length)
{
	const uint64_t each = UINT64_C(0x0101010101010101);
	uint64_t branches = 0, hidden = 0;
	size_t i = 0;

	for (; length - i >= 8; i += 8) {
		branches += (load64(traits + i) / TRAIT_BRANCH & each) * each >> 56;
		hidden += (load64(traits + i) / TRAIT_HIDES & each) * each >> 56;
	}
	for (; i < length; i++) {
		branches += (traits[i] & TRAIT_BRANCH) != 0;
		hidden += (traits[i] & TRAIT_HIDES) != 0;
	}
	totals->of[TCS_COVERAGE_INSTRUCTIONS].total += length;
	totals->of[TCS_COVERAGE_INSTRUCTIONS].covered += first->count ? length : 0;
	totals->hidden += hidden;
	totals->branches[outcomes_of(first)] += branches;
	totals->of[TCS_COVERAGE_BRANCHES].total += 2 * branches;
	totals->of[TCS_COVERAGE_BRANCHES].covered +=
		branches * ((uint64_t)(first->taken != 0) + (first->count > first->taken));
}

void tcsi_totals_add_instruction(const struct tcs_coverage *coverage, struct totals *totals,
				 const struct covered_instruction *instruction)
{
	uint8_t traits = traits_of(instruction);

	tcsi_totals_add_run(totals, instruction, &traits, 1);
	for (const struct covered_case *one = first_case(coverage, instruction); one;
	     one = next_case(one)) {
		totals->cases.total++;
		totals->cases.covered += one->count != 0;
		totals->of[TCS_COVERAGE_BRANCHES].total++;
		totals->of[TCS_COVERAGE_BRANCHES].covered += one->count != 0;
	}
}

void tcsi_totals_add(struct totals *sum, const struct totals *part)
{
	for (size_t i = 0; i < METRIC_COUNT; i++) {
		sum->of[i].total += part->of[i].total;
		sum->of[i].covered += part->of[i].covered;
	}
	for (size_t i = 0; i < COUNT_OF(sum->branches); i++)
		sum->branches[i] += part->branches[i];
	sum->unproven += part->unproven;
	sum->unrecovered += part->unrecovered;
	sum->hidden += part->hidden;
	sum->cases.total += part->cases.total;
	sum->cases.covered += part->cases.covered;
}

static void add_line(const struct tcs_coverage *coverage, struct totals *totals,
		     const struct covered_line *line)
{
	totals->of[TCS_COVERAGE_LINES].total++;
	totals->of[TCS_COVERAGE_LINES].covered += line_hits(coverage, line) != 0;
	totals->unproven += line_is_unproven(line);
}

static int compare_thunks(const void *a, const void *b)
{
	return strcmp(((const struct thunk *)a)->target, ((const struct thunk *)b)->target);
}

/* Leaves them sorted, with one for each target. */
static void sum_thunks(struct tcs_coverage *coverage)
{
	struct thunk *thunks = coverage->thunks.items;
	size_t last = 0;

	if (!thunks)
		return;
	qsort(thunks, coverage->thunks.count, sizeof(*thunks), compare_thunks);
	for (size_t i = 1; i < coverage->thunks.count; i++) {
		if (compare_thunks(&thunks[last], &thunks[i]))
			thunks[++last] = thunks[i];
		else
			thunks[last].count += thunks[i].count;
	}
	coverage->thunks.count = last + 1;
}

static uint64_t calls_through_thunks(const struct tcs_coverage *coverage, const char *name)
{
	const struct thunk *thunk = NULL;

	if (coverage->thunks.items)
		thunk = bsearch(&(struct thunk){ .target = name }, coverage->thunks.items,
				coverage->thunks.count, sizeof(*thunk), compare_thunks);
	return thunk ? thunk->count : 0;
}

/* As in gcov, the line with a function's name runs once for each call. */
static bool settle_function(struct tcs_coverage *coverage, struct covered_function *function)
{
	size_t before = coverage->lines.count;
	uint64_t thunked = calls_through_thunks(coverage, function->name);
	struct covered_line *line;

	function->count = MAX(function->count, function->deletions);
	if (function->file->path)
		function->count = MAX(function->count, thunked);
	/* The trace may begin inside it. */
	if (!function->count)
		function->count = function->ran;
	if (!function->declared || !tcsi_takes_line(coverage, function->file, function->declared))
		return true;
	line = tcsi_covered_line(coverage, function->file, function->declared);
	if (!line)
		return false;
	line->is_heading |= coverage->lines.count > before;
	if (line->is_heading)
		line->count += function->count;
	if (!line->function)
		line->function = function;
	return true;
}

static int compare_file_pointers(const void *a, const void *b)
{
	return compare_files(*(struct covered_file *const *)a, *(struct covered_file *const *)b);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct covered_function *a = *(struct covered_function *const *)left;
	const struct covered_function *b = *(struct covered_function *const *)right;

	return a->file != b->file ? COMPARE(a->file->rank, b->file->rank)
				  : strcmp(a->symbol, b->symbol);
}

static int compare_places(const void *left, const void *right)
{
	const struct covered_function *a = *(struct covered_function *const *)left;
	const struct covered_function *b = *(struct covered_function *const *)right;

	return a->file != b->file || a->line == b->line ? compare_symbols(left, right)
							: COMPARE(a->line, b->line);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line_key *a = left, *b = right;

	return a->file != b->file ? COMPARE(a->file->rank, b->file->rank)
				  : COMPARE(a->number, b->number);
}

/* Those without source come last, and stay in their order. */
static void sort_functions(struct tcs_coverage *coverage)
{
	struct covered_function **functions = coverage->functions.items;
	size_t with_source = coverage->functions.count;

	for (size_t i = with_source; i--;) {
		struct covered_function *function = functions[i];

		if (function->file->path)
			continue;
		functions[i] = functions[--with_source];
		functions[with_source] = function;
	}
	if (with_source) {
		qsort(functions, with_source, sizeof(struct covered_function *), compare_symbols);
		for (size_t i = 1; i < with_source; i++)
			if (!compare_symbols(&functions[i - 1], &functions[i]))
				functions[i - 1]->shares_symbol = functions[i]->shares_symbol =
					true;
		qsort(functions, with_source, sizeof(struct covered_function *), compare_places);
	}
	for (size_t i = 0; i < coverage->functions.count; i++)
		if (!functions[i]->file->function_count++)
			functions[i]->file->functions = &functions[i];
}

static bool is_left_out(const struct tcs_coverage *coverage,
			const struct covered_function *function)
{
	unsigned flags = line_flags(function->file, function->line);
	const struct tcs_coverage_count *of = function->totals.of;

	return flags & LINE_EXCLUDED ||
	       (coverage->only_changed && !(flags & LINE_CHANGED) &&
		!of[TCS_COVERAGE_LINES].total && !of[TCS_COVERAGE_INSTRUCTIONS].total);
}

/* Those that are left out move behind the file's count. */
static void sum_functions(const struct tcs_coverage *coverage, struct covered_file *file)
{
	size_t count = file->function_count;

	file->function_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct covered_function *function = file->functions[i];
		struct tcs_coverage_count itself = { 1, function->count != 0 };

		if (is_left_out(coverage, function))
			continue;
		file->functions[i] = file->functions[file->function_count];
		file->functions[file->function_count++] = function;
		if (function->uncounted)
			continue;
		function->totals.of[TCS_COVERAGE_FUNCTIONS] = itself;
		file->totals.of[TCS_COVERAGE_FUNCTIONS].total++;
		file->totals.of[TCS_COVERAGE_FUNCTIONS].covered += itself.covered;
	}
}

static void sum_lines(const struct tcs_coverage *coverage, struct covered_file *file)
{
	struct covered_function *above = NULL;
	size_t next = 0;

	for (size_t i = 0; i < file->line_count; i++) {
		struct covered_line *line = &file->lines[i];

		while (next < file->function_count &&
		       file->functions[next]->line <= line->key.number)
			above = file->functions[next++];
		if (!line->function)
			line->function = above;
		add_line(coverage, &file->totals, line);
		if (line->function)
			add_line(coverage, &line->function->totals, line);
	}
}

bool tcsi_coverage_complete(struct tcs_coverage *coverage)
{
	struct covered_file **files = coverage->files.items;

	if (!coverage->files.count)
		return true;
	qsort(files, coverage->files.count, sizeof(struct covered_file *), compare_file_pointers);
	for (size_t i = 0; i < coverage->files.count; i++)
		files[i]->rank = i;
	sort_functions(coverage);
	sum_thunks(coverage);
	tcsi_sort_decisions(coverage);
	for (size_t i = 0; i < coverage->functions.count; i++)
		if (!settle_function(coverage, coverage->functions.items[i]))
			return false;
	if (coverage->lines.count)
		qsort(coverage->lines.entries, coverage->lines.count, sizeof(struct covered_line),
		      compare_lines);
	for (size_t i = 0; i < coverage->lines.count; i++) {
		struct covered_line *line = table_entry(&coverage->lines, i);

		if (!line->key.file->line_count++)
			line->key.file->lines = line;
	}
	for (size_t i = 0; i < coverage->files.count; i++) {
		struct covered_file *file = files[i];

		if (!file->wanted)
			continue;
		sum_lines(coverage, file);
		tcsi_sum_decisions(coverage, file);
		sum_functions(coverage, file);
		if (!file->line_count && !file->function_count)
			continue;
		if (!ARRAY_PUSH(&coverage->reported, file))
			return false;
		tcsi_totals_add(&coverage->totals, &file->totals);
		if (file->path)
			tcsi_totals_add(&coverage->with_source, &file->totals);
	}
	return true;
}
