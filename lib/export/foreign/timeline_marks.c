// SPDX-License-Identifier: BSD-3-Clause
#include "export/foreign/timeline_marks.h"

#include <errno.h>
#include <stdlib.h>

/* As many as a timeline has slices. */
#define MOST_MARKS 100000

/* Of the event, or without one of the line. */
static void add_mark(struct timeline_marks *marks, uint64_t position, const struct tcs_event *event)
{
	if (marks->list.count == MOST_MARKS) {
		marks->left_out++;
		marks->line.length = 0;
		return;
	}
	if (!ARRAY_PUSH(&marks->list, (struct timeline_mark){ position, marks->texts.text.count }))
		marks->texts.failure = ENOMEM;
	if (event)
		tcsi_put_itm(&marks->texts, event);
	else
		tcsi_put_itm_line(&marks->texts, &marks->line);
	put_bytes(&marks->texts, "", 1);
}

static bool consume(void *data, const struct batch *batch)
{
	struct timeline_marks *marks = data;

	if (batch->events->context->source->protocol != TCS_PROTOCOL_ITM) {
		for (size_t i = 0; i < batch->count; i++)
			marks->instructions += event_runs_code(&batch->events[i])
						       ? batch->events[i].range.count
						       : 0;
		return true;
	}
	for (const struct tcs_event *event = batch->events; event < batch->events + batch->count;
	     event++) {
		uint64_t position = batch->skipped + marks->instructions;

		if (tcsi_itm_line_ends(&marks->line, event))
			add_mark(marks, marks->line_position, NULL);
		if (!marks->line.length)
			marks->line_position = position;
		if (!tcsi_itm_line_take(&marks->line, event) &&
		    event->itm.kind != TCS_ITM_LOCAL_TIME)
			add_mark(marks, position, event);
	}
	return !marks->texts.failure;
}

static struct tcs_error *finish(void *data, struct tcs_error *error)
{
	struct timeline_marks *marks = data;

	if (marks->line.length)
		add_mark(marks, marks->line_position, NULL);
	return error || !marks->texts.failure ? error : tcsi_error_memory();
}

struct consumer tcsi_marks_consumer(struct timeline_marks *marks)
{
	return (struct consumer){ marks, consume, finish,
				  .needs = { .takes_paths = true, .itm = true } };
}

struct tcs_error *tcsi_marks_clear(struct timeline_marks *marks, struct tcs_error *error)
{
	free(marks->list.items);
	return tcsi_writer_close(&marks->texts, error);
}
