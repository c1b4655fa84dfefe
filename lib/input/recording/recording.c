// SPDX-License-Identifier: BSD-3-Clause
#include "input/recording/private.h"

#include <stdlib.h>
#include <string.h>

/* An interval with more spans or epochs than this is judged by its last ones. */
#define MOST_CANDIDATES 8

struct recording *tcsi_recording_new(void)
{
	struct recording *recording = calloc(1, sizeof(*recording));

	if (recording) {
		recording->threads = TABLE_OF(struct recorded_thread, int64_t);
		recording->processes = TABLE_OF(struct process, int64_t);
		recording->turns = TABLE_OF(struct cpu_turns, int64_t);
		recording->only_thread = -1;
	}
	return recording;
}

void tcsi_recording_free(struct recording *recording)
{
	if (!recording)
		return;

	for (size_t i = 0; i < recording->threads.count; i++)
		free(((struct recorded_thread *)table_entry(&recording->threads, i))->spans.items);
	for (size_t i = 0; i < recording->maps.count; i++)
		free(recording->maps.items[i]);
	for (size_t i = 0; i < recording->programs.count; i++) {
		struct program *program = recording->programs.items[i];

		free(program->maps.items);
		free(program->times.items);
		free(program->epochs.items);
		free(program);
	}
	tcsi_string_set_clear(&recording->strings);
	tcsi_table_clear(&recording->threads);
	free(recording->maps.items);
	free(recording->kernel_maps.items);
	free(recording->programs.items);
	for (size_t i = 0; i < recording->turns.count; i++)
		free(((struct cpu_turns *)table_entry(&recording->turns, i))->turns.items);
	for (size_t i = 0; i < recording->retired.count; i++)
		free(recording->retired.items[i]);
	tcsi_table_clear(&recording->turns);
	tcsi_table_clear(&recording->processes);
	free(recording->retired.items);
	free(recording->changed.items);
	free(recording->kernel);
	free(recording->absences.items);
	free(recording);
}

const char *tcsi_recording_string(struct recording *recording, const char *text, size_t length)
{
	return tcsi_intern(&recording->strings, strndup(text, length));
}

struct wanted_code *tcsi_recording_add_map(struct recording *recording,
					   const struct wanted_code *map)
{
	struct wanted_code *copy = ARRAY_ADD_NEW(&recording->maps);

	if (!copy)
		return NULL;
	*copy = *map;
	return copy;
}

/* The last item that began by `time`, or else the first. */
#define INDEX_AT(array, time) index_at(COUNT_UP_TO(&(array), time))

static size_t index_at(size_t begun)
{
	return begun - (begun > 0);
}

struct choice {
	struct thread_view view;
	int64_t tid;
	bool numbered;
	bool made;
	bool ambiguous;
	struct rivals programs; /* all that were considered */
	uint64_t duration;
};

/* Candidates come latest first. The one that lasted longest wins, if it has any code. */
static void consider(struct choice *choice, const struct thread_span *span,
		     const struct layout *layout, uint64_t duration)
{
	struct thread_view *view = &choice->view;

	if (!layout->count)
		layout = NULL;
	if (choice->made) {
		/* Without maps a process was not being recorded, as between a fork and its exec. */
		if (layout && view->layout)
			choice->ambiguous |=
				layout != view->layout || span->program->pid != view->pid;
		if (!layout || (view->layout && duration <= choice->duration))
			return;
	}
	view->pid = span->program->pid;
	view->command = span->command;
	view->layout = layout;
	choice->made = true;
	choice->duration = duration;
}

/* A program's layouts are the starts of one array, so its latest stands for them all. */
static void add_program(struct rivals *programs, const struct layout *layout)
{
	for (size_t i = 0; layout->count && i < COUNT_OF(programs->layouts); i++) {
		if (!programs->layouts[i])
			programs->layouts[i] = layout;
		if (programs->layouts[i]->maps == layout->maps)
			return;
	}
	programs->many |= layout->count != 0;
}

static void consider_span(struct choice *choice, const struct thread_span *span, uint64_t from,
			  uint64_t to)
{
	const struct program *program = span->program;
	size_t first = INDEX_AT(program->epochs, from), last = INDEX_AT(program->epochs, to);

	choice->view.changes |= program->epochs.count > 1;
	if (last + 1 < program->epochs.count)
		choice->view.until = MIN(choice->view.until, program->epochs.items[last + 1].time);
	if (choice->numbered && program->epochs.count > 1 && program->mapper != choice->tid)
		choice->ambiguous = true;
	add_program(
		&choice->programs,
		&program->epochs.items[choice->numbered ? program->epochs.count - 1 : last].layout);
	for (size_t n = 0; n <= last - first && n < MOST_CANDIDATES; n++) {
		const struct epoch *epoch = &program->epochs.items[last - n];
		uint64_t start = MAX(from, epoch->time);

		/* Record numbers measure no duration, so there the latest wins. */
		consider(choice, span, &epoch->layout, choice->numbered ? 0 : to - start);
		to = start;
	}
}

static bool has_code_at(const struct thread_span *span, uint64_t address)
{
	const struct program *program = span->program;
	const struct layout *layout = &program->epochs.items[program->epochs.count - 1].layout;

	for (size_t i = 0; i < layout->count; i++)
		if (address >= layout->maps[i]->start && address < layout->maps[i]->end)
			return true;
	return false;
}

/* Leaves out the spans at either end that have no code at the address, unless none has. */
static void narrow(const struct thread_span *spans, size_t *first, size_t *last, uint64_t address)
{
	size_t low = *first, high = *last;

	if (!address || low == high || high - low > MOST_CANDIDATES)
		return;
	while (low <= high && !has_code_at(&spans[low], address))
		low++;
	if (low > high)
		return;
	while (high > low && !has_code_at(&spans[high], address))
		high--;
	*first = low;
	*last = high;
}

struct lifetime tcsi_recording_lifetime(const struct recording *recording, int64_t tid)
{
	const struct recorded_thread *thread = tcsi_table_find(&recording->threads, &tid);

	if (!thread || !thread->spans.count)
		return (struct lifetime){ 0, TIME_LATEST };
	return (struct lifetime){ thread->spans.items[0].time,
				  thread->spans.items[thread->spans.count - 1].exit_time };
}

bool tcsi_recording_is_numbered(const struct recording *recording)
{
	return recording->numbered;
}

struct thread_view tcsi_recording_thread(const struct recording *recording, int64_t tid,
					 uint64_t from, uint64_t to, uint64_t address)
{
	const struct recorded_thread *thread = tcsi_table_find(&recording->threads, &tid);
	struct choice choice = { .view.pid = -1, .tid = tid, .numbered = recording->numbered };
	size_t first, last;

	if (!thread || !thread->spans.count)
		return choice.view;
	to = MAX(from, to);
	first = INDEX_AT(thread->spans, from);
	last = INDEX_AT(thread->spans, to);
	/* A thread is traced a little beyond its EXIT record, so only a successor replaces it. */
	if (first < last && thread->spans.items[first].exit_time < from)
		first++;
	narrow(thread->spans.items, &first, &last, address);
	if (last + 1 < thread->spans.count)
		to = MAX(from, MIN(to, thread->spans.items[last + 1].time - 1));
	choice.view.changes = thread->spans.count > 1 || recording->is_live;
	/* A stream's records are still coming. */
	if (!recording->is_live)
		choice.view.until = last + 1 < thread->spans.count
					    ? thread->spans.items[last + 1].time
					    : TIME_LATEST;
	for (size_t n = 0; n <= last - first; n++) {
		/* The earliest always counts, so that no change goes unnoticed. */
		const struct thread_span *span =
			&thread->spans.items[n < MOST_CANDIDATES ? last - n : first];
		uint64_t start = MIN(MAX(from, span->time), to);

		consider_span(&choice, span, start, to);
		if (n == MOST_CANDIDATES)
			break;
		to = start > from ? start - 1 : from;
	}
	if (choice.ambiguous)
		choice.view.rivals = choice.programs;
	return choice.view;
}

struct thread_view tcsi_recording_any_thread(const struct recording *recording, uint64_t from,
					     uint64_t to, uint64_t address)
{
	struct thread_view view = { .pid = -1 };

	if (recording->only_process > 0)
		view = tcsi_recording_thread(recording, recording->only_process, from, to, address);
	/* Each thread has a name of its own. */
	view.command = NULL;
	return view;
}

const struct layout *tcsi_recording_kernel(const struct recording *recording)
{
	return recording->kernel;
}

const struct layout *tcsi_recording_all_maps(const struct recording *recording)
{
	return &recording->all;
}

bool tcsi_recording_lacks_records(const struct recording *recording)
{
	return recording->lacks_records;
}

bool tcsi_recording_begins_late(const struct recording *recording)
{
	return recording->begins_late;
}

const struct code_hints *tcsi_recording_hints(const struct recording *recording)
{
	return &recording->hints;
}

bool tcsi_recording_time(const struct recording *recording, uint64_t ticks, uint64_t *time)
{
	const struct clock *clock = &recording->clock;
	uint64_t low;

	/* Some hardware has no counter wired to its trace units, and stamps everything 0. */
	if (!clock->usable || !ticks)
		return false;
	ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
	low = ticks & ((UINT64_C(1) << clock->shift) - 1);
	*time = clock->zero + (ticks >> clock->shift) * clock->multiplier +
		(low * clock->multiplier >> clock->shift);
	return true;
}
