// SPDX-License-Identifier: BSD-3-Clause
/* Gives the frames of the stacks their addresses, their source lines and what is inlined there. */
#include "analysis/cursor/backtrace.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/stacks/threads.h"
#include "image/source/inlines.h"

struct backtrace_thread {
	const struct tcs_context *context;
	const char *task;
	size_t first, count; /* of the frames */
};

struct tcs_backtrace {
	ARRAY(struct backtrace_thread) threads;
	ARRAY(struct tcs_backtrace_frame) frames;
};

/* Where a frame's function is; 0 if that is not known. */
static uint64_t address_in(const struct walker *walker, const struct stack_frame *frame)
{
	bool innermost = frame == thread_top(&walker->thread);
	uint64_t address = innermost ? last_instruction(walker) : frame[1].site;

	/* A signal has no call site, only the place that it interrupted. */
	if (!address && !innermost && frame_is_exception(&frame[1]))
		address = frame[1].return_address;
	return routine_holds(frame->routine, address) ? address : 0;
}

static bool add_frames(struct tcs_backtrace *backtrace, const struct walker *walker,
		       const struct stack_frame *from)
{
	const struct routine *routine = from->routine;
	struct tcs_backtrace_frame frame = { .kind = TCS_FRAME_INLINED };
	const struct inline_scope *scope = NULL;

	if (routine->function) {
		frame.address = address_in(walker, from);
		frame.mapping = routine->mapping;
	}
	if (frame.address) {
		scope = tcsi_image_inline(frame.mapping->image, frame.address - frame.mapping->bias)
				.scope;
		if (frame.address < frame.mapping->start || frame.address >= frame.mapping->end)
			frame.mapping = tcs_context_mapping(walker->thread.context, frame.address);
		frame.mapping = frame.mapping ? frame.mapping : routine->mapping;
		tcs_mapping_line(frame.mapping, frame.address, &frame.file, &frame.line);
	}
	for (; scope; scope = scope->outer) {
		frame.name = scope->name;
		if (!ARRAY_PUSH(&backtrace->frames, frame))
			return false;
		frame.file = scope->call_file;
		frame.line = scope->call_line;
	}
	frame.name = routine->name;
	frame.kind = routine->kind;
	return ARRAY_PUSH(&backtrace->frames, frame);
}

bool tcsi_backtrace_add(struct tcs_backtrace *backtrace, const struct walker *walker)
{
	struct backtrace_thread thread = { walker->thread.context, walker->thread.task,
					   backtrace->frames.count, 0 };

	for (size_t i = walker->thread.frames.count; i--;)
		if (!add_frames(backtrace, walker, &walker->thread.frames.items[i]))
			return false;
	thread.count = backtrace->frames.count - thread.first;
	return !thread.count || ARRAY_PUSH(&backtrace->threads, thread);
}

bool tcsi_thread_has_exited(const struct thread *thread)
{
	for (size_t i = 0; i < thread->frames.count; i++) {
		const struct routine *routine = thread->frames.items[i].routine;

		if (routine->kind == TCS_FRAME_SYSTEM_CALL &&
		    (strcmp(routine->name, "[syscall exit]") == 0 ||
		     strcmp(routine->name, "[syscall exit_group]") == 0))
			return true;
	}
	return false;
}

struct tcs_backtrace *tcsi_backtrace_empty(void)
{
	return calloc(1, sizeof(struct tcs_backtrace));
}

struct tcs_backtrace *tcsi_backtrace_new(const struct stacks *stacks)
{
	struct tcs_backtrace *backtrace = stacks->failed ? NULL : tcsi_backtrace_empty();
	bool ok = backtrace && (!stacks->walker || tcsi_backtrace_add(backtrace, stacks->walker));

	for (size_t i = 0; ok && i < stacks->threads.count; i++) {
		const struct walker *walker = walker_at(stacks, i);

		if (walker != stacks->walker && !tcsi_thread_has_exited(&walker->thread))
			ok = tcsi_backtrace_add(backtrace, walker);
	}
	if (ok)
		return backtrace;
	tcs_backtrace_free(backtrace);
	return NULL;
}

void tcs_backtrace_free(struct tcs_backtrace *backtrace)
{
	if (!backtrace)
		return;
	free(backtrace->threads.items);
	free(backtrace->frames.items);
	free(backtrace);
}

const struct tcs_context *tcs_backtrace_thread_at(const struct tcs_backtrace *backtrace,
						  size_t index)
{
	return index < backtrace->threads.count ? backtrace->threads.items[index].context : NULL;
}

const char *tcs_backtrace_task_at(const struct tcs_backtrace *backtrace, size_t index)
{
	return index < backtrace->threads.count ? backtrace->threads.items[index].task : NULL;
}

const struct tcs_backtrace_frame *tcs_backtrace_frame_at(const struct tcs_backtrace *backtrace,
							 size_t thread, size_t index)
{
	if (thread >= backtrace->threads.count || index >= backtrace->threads.items[thread].count)
		return NULL;
	return &backtrace->frames.items[backtrace->threads.items[thread].first + index];
}
