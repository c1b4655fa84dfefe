// SPDX-License-Identifier: BSD-3-Clause
#include "export/formats.h"

static const char *outcome(const struct tcs_range *range)
{
	if (!(range->flags & TCS_RANGE_CONDITIONAL) &&
	    ((range->flags & TCS_RANGE_TAKEN) || !(range->flags & TCS_RANGE_SUSPECT)))
		return "";
	return range->flags & TCS_RANGE_TAKEN ? " taken" : " not taken";
}

static void put_json(struct writer *out, const struct tcs_event *event)
{
	static const char *const isas[] = { "A64", "A32", "T32" };
	const struct tcs_range *range = &event->range;

	tcsi_json_address(out, "start", range->start);
	tcsi_json_address(out, "end", range->end);
	tcsi_json_number(out, "count", range->count);
	tcsi_json_string(out, "isa", isas[range->isa]);
	tcsi_json_string(out, "branch", tcs_branch_name(range->branch));
	tcsi_json_bool(out, "taken", range->flags & TCS_RANGE_TAKEN);
	tcsi_json_bool(out, "conditional", range->flags & TCS_RANGE_CONDITIONAL);
	tcsi_json_begin_string(out, "symbol");
	tcsi_put_symbol(out, range->mapping, range->start);
	tcsi_json_end_string(out);
	tcsi_json_string(out, "object", tcs_image_name(range->mapping->image));
	tcsi_json_known(out, "exception_level", event->context->exception_level);
	tcsi_json_number(out, "offset", event->offset);
	if (range->flags & TCS_RANGE_SUSPECT)
		tcsi_put_suspect(out);
}

static void put_text(struct writer *out, const struct tcs_range *range)
{
	tcsi_put_hex(out, range->start);
	put(out, " ");
	tcsi_put_hex(out, range->end);
	tcsi_put_spaces(out, 1U + (range->count < 100) + (range->count < 10));
	tcsi_put_decimal(out, range->count);
	put(out, "  ");
	tcsi_put_symbol(out, range->mapping, range->start);
	if (range->branch != TCS_BRANCH_NONE) {
		put(out, "  ");
		put(out, tcs_branch_name(range->branch));
		put(out, outcome(range));
	}
	if (range->flags & TCS_RANGE_SUSPECT)
		tcsi_put_suspect(out);
}

static void write_range(void *data, const struct tcs_event *event)
{
	struct event_writer *writer = data;

	if (event->type != TCS_EVENT_RANGE) {
		tcsi_write_event(writer, event);
		return;
	}
	tcsi_begin_line(writer, "range", event->context);
	if (writer->out.json)
		put_json(&writer->out, event);
	else
		put_text(&writer->out, &event->range);
	end_line(&writer->out);
}

struct tcs_error *tcsi_write_ranges(const struct request *request)
{
	return tcsi_for_each_event(request, write_range, request->writer);
}
