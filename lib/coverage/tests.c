// SPDX-License-Identifier: BSD-3-Clause
/* Which tests ran code of each line and function. */
#include "coverage/model.h"
#include "pass/restore.h"

static int compare_runs(const void *left, const void *right)
{
	const struct test_run *a = left, *b = right;

	return a->owner != b->owner ? COMPARE(a->owner, b->owner) : strcmp(a->test, b->test);
}

/* How many runs begin below an address, or with `wholly`, lie below it. They are in that order. */
static size_t runs_below(const struct tcs_coverage *coverage, size_t object, uint64_t address,
			 bool wholly)
{
	size_t low = 0, high = coverage->runs.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct covered_instruction one =
			instruction_at(coverage, (uint32_t)middle + 1,
				       wholly ? run_length(coverage, (uint32_t)middle + 1) - 1 : 0);

		if (one.object < object || (one.object == object && one.address < address))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool add_run(struct tcs_coverage *coverage, const void *owner, const char *test)
{
	struct test_run run;

	memset(&run, 0, sizeof(run));
	run.owner = (uintptr_t)owner;
	run.test = test;
	return !owner || tcsi_table_get(&coverage->test_runs, &run);
}

/* `lines` has the index of the line of each run of instructions, plus one. */
static bool add_object(struct tcs_coverage *coverage, size_t index, const uint32_t *lines)
{
	const struct binary *object = &coverage->objects.list.items[index];

	for (size_t i = 0; i < object->tested.count; i++) {
		const struct tested_range *range = &object->tested.items[i];
		size_t end = runs_below(coverage, index, range->end, false);

		for (size_t j = runs_below(coverage, index, range->start, true); j < end; j++) {
			const struct covered_line *line =
				lines[j] ? table_entry(&coverage->lines, lines[j] - 1) : NULL;

			if (!add_run(coverage, coverage, range->test) ||
			    (line && (!add_run(coverage, line, range->test) ||
				      !add_run(coverage, line->function, range->test))))
				return false;
		}
	}
	return true;
}

bool tcsi_attribute_tests(struct tcs_coverage *coverage)
{
	const struct tcs_count *count;
	bool any = false, ok = true;
	uint32_t *lines;

	for (size_t i = 0; (count = tcs_decoder_count_at(coverage->decoder, i)); i++) {
		const char *test = tcsi_test_of(coverage->decoder, count->context);

		any |= test != NULL;
		coverage->only_test = !i || test == coverage->only_test ? test : NULL;
	}
	if (!any)
		return true;
	lines = calloc(coverage->runs.count + 1, sizeof(*lines));
	if (!lines)
		return false;
	for (uint32_t i = 0; i < coverage->lines.count; i++) {
		const struct covered_line *line = table_entry(&coverage->lines, i);

		for (uint32_t at = line->code.first; at; at = coverage->runs.items[at - 1].next)
			lines[at - 1] = i + 1;
	}
	for (size_t i = 0; ok && i < coverage->objects.list.count; i++)
		ok = add_object(coverage, i, lines);
	free(lines);
	if (coverage->test_runs.count)
		qsort(coverage->test_runs.entries, coverage->test_runs.count,
		      sizeof(struct test_run), compare_runs);
	return ok;
}

const char *tcsi_test_at(const struct tcs_coverage *coverage, const void *owner, size_t index)
{
	const struct table *runs = &coverage->test_runs;
	const struct test_run *run;

	index += count_up_to(runs->entries, runs->count, sizeof(*run), (uintptr_t)owner - 1);
	run = index < runs->count ? table_entry(runs, index) : NULL;
	return run && run->owner == (uintptr_t)owner ? run->test : NULL;
}
