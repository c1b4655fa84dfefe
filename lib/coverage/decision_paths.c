// SPDX-License-Identifier: BSD-3-Clause
/* Follows each thread through the decisions whose counts do not give their paths. */
#include "coverage/decisions.h"
#include "coverage/model.h"
#include "image/image_private.h"
#include "pass/pass.h"
#include "pass/restore.h"

/* A condition can call a function, so evaluations nest. Those that a longjmp left pile up. */
#define DEEPEST 65536
#define FURTHEST_SEARCH 64

/* A conditional branch that is a condition of such a decision. */
struct site {
	struct place {
		uint64_t image, address; /* not a pointer, after which a key may have padding */
	} place;
	struct tcs_image *image;
	size_t first; /* its decision's first condition */
	unsigned index;
};

struct step {
	struct site site;
	bool taken;
};

/* What one of the decoder's paths does in such decisions: mostly nothing. */
struct known_steps {
	struct steps_key {
		const struct path *path;
		const struct tcs_mapping *mapping;
	} key;
	uint32_t first, count;
	bool known;
};

struct evaluation {
	size_t first;
	uint64_t path;
	unsigned next;
};

struct thread {
	struct thread_key {
		uint64_t source; /* its address; 0 if the thread can be followed between them */
		int64_t tid, context_id, level;
	} key;
	ARRAY(struct evaluation) open;
	uint64_t forced; /* the branch that comes next and is no evaluation of its condition */
	uint64_t losses; /* the tracker's, when it last ran */
};

struct known_binary {
	const struct tcs_image *image;
	struct code_marks marks;
	bool has_marks;
};

struct known_unit {
	const Dwarf_Die *die;
	bool judged, is_optimised;
};

struct tracker {
	struct table *paths;
	struct decision_finder finder;
	struct decisions decisions;
	struct body body;
	struct table binaries, units, functions, sites, known_steps, threads;
	ARRAY(struct step) steps;
	uint64_t losses;
	bool failed;
};

static bool add_sites(struct tracker *tracker, struct tcs_image *image)
{
	struct decisions *decisions = &tracker->decisions;

	decisions->list.count = 0;
	if (!tcsi_find_decisions(&tracker->finder, &tracker->body, decisions))
		return false;
	for (size_t i = 0; i < decisions->list.count; i++) {
		const struct decision *decision = &decisions->list.items[i];
		const struct condition *conditions = &decisions->conditions.items[decision->first];

		if (decision->problem || tcsi_decision_is_tree(conditions, decision->count))
			continue;
		for (unsigned j = 0; j < decision->count; j++) {
			struct place place = { (uintptr_t)image, conditions[j].address };
			struct site *site = tcsi_table_get(&tracker->sites, &place);

			if (!site)
				return false;
			*site = (struct site){ place, image, decision->first, j };
		}
	}
	return true;
}

/* Which binaries are in scope is known only after the pass, so all that ran are read. */
static bool read_function(struct tracker *tracker, struct tcs_image *image, uint64_t address,
			  bool aarch64)
{
	const struct tcs_function *function = tcsi_image_function(image, address, aarch64);
	struct binary object = { .image = image, .has_lines = true };
	struct source_rows *rows = &tracker->body.rows;
	struct known_binary *binary;
	struct known_unit *unit;

	if (!function || tcsi_table_find(&tracker->functions, &function))
		return function;
	rows->count = 0;
	if (!tcsi_table_get(&tracker->functions, &function) ||
	    !tcsi_image_rows(image, address, address + 1, rows))
		return false;
	if (!rows->count)
		return true;
	unit = tcsi_table_get(&tracker->units, &rows->items[0].unit);
	binary = tcsi_table_get(&tracker->binaries, &image);
	if (!unit || !binary)
		return false;
	if (!unit->judged)
		unit->is_optimised = tcsi_unit_is_optimised(image, rows->items[0].unit);
	unit->judged = true;
	if (unit->is_optimised)
		return true;
	if (!binary->has_marks && !tcsi_code_marks_read(image, &binary->marks))
		return false;
	binary->has_marks = true;
	return body_read(&tracker->body, &object, &binary->marks, function) &&
	       add_sites(tracker, image);
}

static bool find_step(struct tracker *tracker, const struct tcs_range *range, struct step *step)
{
	const struct tcs_mapping *mapping = range->mapping;
	struct place place = { (uintptr_t)mapping->image,
			       range->end - range->last_size - mapping->bias };
	const struct site *site;

	if (range->branch != TCS_BRANCH_JUMP || range->end > mapping->end)
		return false;
	tracker->failed |=
		!read_function(tracker, mapping->image, place.address, range->isa == TCS_ISA_A64);
	site = tcsi_table_find(&tracker->sites, &place);
	if (site)
		*step = (struct step){ *site, range->flags & TCS_RANGE_TAKEN };
	return site;
}

/* Takes the innermost evaluation that waits for this condition off the thread. */
static bool resume(struct thread *thread, const struct site *site, struct evaluation *evaluation)
{
	struct evaluation *open = thread->open.items;
	size_t count = thread->open.count;

	for (size_t i = count; i-- > count - MIN(count, FURTHEST_SEARCH);) {
		if (open[i].first != site->first || open[i].next != site->index)
			continue;
		*evaluation = open[i];
		memmove(&open[i], &open[i + 1], (--thread->open.count - i) * sizeof(*open));
		return true;
	}
	return false;
}

static bool take_step(struct tracker *tracker, struct thread *thread, const struct step *step)
{
	const struct site *site = &step->site;
	const struct condition *conditions = &tracker->decisions.conditions.items[site->first];
	struct evaluation evaluation = { site->first, 1, 0 };
	bool is_forced = thread->forced == site->place.address;
	struct decision_path *path;

	if (thread->losses != tracker->losses || thread->open.count == DEEPEST)
		thread->open.count = 0;
	thread->losses = tracker->losses;
	thread->forced = conditions[site->index].forces[step->taken];
	if (is_forced || (site->index && !resume(thread, site, &evaluation)))
		return true;
	evaluation.path = evaluation.path << 1 | step->taken;
	evaluation.next = conditions[site->index].next[step->taken];
	if (evaluation.next < FIRST_EXIT)
		return ARRAY_PUSH(&thread->open, evaluation);
	path = table_get_sized(tracker->paths,
			       &(struct decision_path_key){ conditions->address, evaluation.path,
							    site->place.image },
			       sizeof(path->key));
	if (path) {
		path->image = site->image;
		path->times++;
	}
	return path;
}

static const struct known_steps *steps_of(struct tracker *tracker, const struct tcs_event *event)
{
	struct steps_key key = { event_path(event), event->range.mapping };
	struct known_steps *known = table_get_sized(&tracker->known_steps, &key, sizeof(key));

	if (!known || known->known)
		return known;
	known->known = true;
	known->first = (uint32_t)tracker->steps.count;
	for (unsigned i = 0; i < key.path->range_count; i++) {
		struct tcs_range range = range_in(path_ranges(key.path)[i], key.mapping);
		struct step step;

		if (find_step(tracker, &range, &step) && !ARRAY_PUSH(&tracker->steps, step))
			return NULL;
	}
	known->count = (uint32_t)tracker->steps.count - known->first;
	return known;
}

static bool take_steps(struct tracker *tracker, const struct batch *batch,
		       const struct tcs_context *context, const struct step *steps, size_t count)
{
	struct thread_key key = { context->tid >= 0 && batch->in_time_order
					  ? 0
					  : (uintptr_t)context->source,
				  context->tid, context->context_id, context->exception_level };
	struct thread *thread = table_get_sized(&tracker->threads, &key, sizeof(key));

	for (size_t i = 0; thread && i < count; i++)
		if (!take_step(tracker, thread, &steps[i]))
			return false;
	return thread;
}

/* Code that is filtered out or missing is what a condition called, and the evaluation goes on. */
static bool loses_track(const struct tcs_event *event)
{
	if (event->type == TCS_EVENT_GAP)
		return event->gap.reason != TCS_GAP_FILTERED &&
		       event->gap.reason != TCS_GAP_MISSING_CODE;
	return event->type == TCS_EVENT_RANGE && event->range.flags & TCS_RANGE_SUSPECT;
}

static bool consume(void *data, const struct batch *batch)
{
	struct tracker *tracker = data;
	bool ok = true;

	for (const struct tcs_event *event = batch->events;
	     ok && event < batch->events + batch->count; event++) {
		const struct known_steps *known;
		struct step step;

		if (event->type == EVENT_PATH) {
			known = steps_of(tracker, event);
			ok = known &&
			     (!known->count ||
			      take_steps(tracker, batch, event->context,
					 &tracker->steps.items[known->first], known->count));
		} else if (loses_track(event)) {
			tracker->losses++;
		} else if (event->type == TCS_EVENT_RANGE &&
			   find_step(tracker, &event->range, &step)) {
			ok = take_steps(tracker, batch, event->context, &step, 1);
		}
	}
	tracker->failed |= !ok;
	return !tracker->failed;
}

static void clear(struct tracker *tracker)
{
	for (size_t i = 0; i < tracker->threads.count; i++)
		free(((struct thread *)table_entry(&tracker->threads, i))->open.items);
	for (size_t i = 0; i < tracker->binaries.count; i++)
		free(((struct known_binary *)table_entry(&tracker->binaries, i))->marks.list.items);
	tcsi_table_clear(&tracker->binaries);
	tcsi_table_clear(&tracker->units);
	tcsi_table_clear(&tracker->functions);
	tcsi_table_clear(&tracker->sites);
	tcsi_table_clear(&tracker->known_steps);
	tcsi_table_clear(&tracker->threads);
	free(tracker->steps.items);
	tcsi_body_clear(&tracker->body);
	decisions_clear(&tracker->decisions);
	tcsi_source_text_free(tracker->finder.sources);
	tcsi_disassembler_free(tracker->finder.disassembler);
}

static struct tcs_error *check_saved(const struct tcs_capture *capture)
{
	if (capture->buffers.count)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "MC/DC takes either traces or saved counts; save the traces with "
				  "--mcdc first");
	for (size_t i = 0; i < capture->saved.count; i++)
		if (!capture->saved.items[i].has_paths)
			return tcsi_error(
				TCS_ERROR_UNSUPPORTED,
				"%s: these saved counts have no MC/DC; save each run again "
				"from its trace, with cscov --mcdc",
				capture->saved.items[i].blob->name);
	return NULL;
}

struct tcs_error *tcsi_trace_decisions(struct tcs_decoder *decoder)
{
	struct restored *restored = tcsi_pass_restored(decoder);
	struct tracker tracker = {
		.paths = &restored->paths,
		.binaries = TABLE_OF(struct known_binary, const void *),
		.units = TABLE_OF(struct known_unit, const void *),
		.functions = TABLE_OF(const void *, const void *),
		.sites = TABLE_OF(struct site, struct place),
		.known_steps = TABLE_OF(struct known_steps, struct steps_key),
		.threads = TABLE_OF(struct thread, struct thread_key),
	};
	struct tcs_error *error;

	if (tcsi_pass_capture(decoder)->saved.count)
		return check_saved(tcsi_pass_capture(decoder));
	if (restored->traced_paths)
		return NULL;
	tracker.finder.sources = tcsi_source_text_new(NULL);
	error = tracker.finder.sources ? tcsi_disassembler_new(&tracker.finder.disassembler)
				       : tcsi_error_memory();
	if (!error)
		error = pass_run_one(
			decoder,
			(struct consumer){ .data = &tracker,
					   .consume = consume,
					   .needs = { .counts = true, .takes_paths = true } });
	if (!error && tracker.failed)
		error = tcsi_error_memory();
	restored->traced_paths = !error;
	clear(&tracker);
	return error;
}
