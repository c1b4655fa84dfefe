// SPDX-License-Identifier: BSD-3-Clause
#include "export/event_text.h"

#include <errno.h>
#include <inttypes.h>

#include "protocol/names.h"
#include "trace/source.h"
#include "util/notes.h"

void tcsi_put_source_heading(struct writer *out, const struct tcs_source *source)
{
	put(out, "== ");
	tcsi_put_source(out, source);
	put(out, "\n");
}

static void change_source(struct event_writer *writer, const struct tcs_source *source)
{
	if (source != writer->source)
		tcsi_put_source_heading(&writer->out, source);
	writer->source = source;
}

static void end_itm_line(struct event_writer *writer)
{
	if (!writer->line.length)
		return;
	change_source(writer, writer->line.first.context->source);
	put(&writer->out, "-- itm ");
	tcsi_put_itm_line(&writer->out, &writer->line);
	put(&writer->out, "\n");
}

struct tcs_error *tcsi_event_writer_close(struct event_writer *writer, struct tcs_error *error)
{
	end_itm_line(writer);
	return tcsi_writer_close(&writer->out, tcsi_writer_close(&writer->members, error));
}

void tcsi_begin_line(struct event_writer *writer, const char *type,
		     const struct tcs_context *context)
{
	struct writer *out = &writer->out, *members = &writer->members;

	if (!out->json) {
		if (writer->line.length && context != writer->line.first.context)
			end_itm_line(writer);
		change_source(writer, context->source);
		return;
	}
	if (context != writer->context) {
		writer->context = context;
		members->text.count = 0;
		tcsi_put_source(members, context->source);
		tcsi_json_known(members, "pid", context->pid);
		tcsi_json_known(members, "tid", context->tid);
	}
	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, "type", type);
	if (members->text.count)
		put_bytes(out, members->text.items, members->text.count);
}

void tcsi_put_suspect(struct writer *out)
{
	if (out->json)
		tcsi_json_bool(out, "suspect", true);
	else
		put(out, "  [suspect]");
}

bool tcsi_put_symbol(struct writer *out, const struct tcs_mapping *mapping, uint64_t address)
{
	const struct tcs_function *function =
		mapping ? tcs_mapping_function(mapping, address) : NULL;

	if (!function) {
		out->failure = mapping ? ENOMEM : out->failure;
		return false;
	}
	tcsi_put_frame_name(out, function->name, out->json ? NULL : mapping->image);
	if (address - mapping->bias != function->start) {
		put(out, "+");
		tcsi_put_hex(out, address - mapping->bias - function->start);
	}
	return true;
}

void tcsi_put_place(struct writer *out, struct place_keys keys, const struct tcs_context *context,
		    uint64_t address)
{
	const struct tcs_mapping *mapping = tcs_context_mapping(context, address);

	if (out->json)
		tcsi_json_address(out, keys.address, address);
	else
		tcsi_put_hex(out, address);
	if (!mapping)
		return;
	if (out->json) {
		const struct tcs_function *function = tcs_mapping_function(mapping, address);

		tcsi_json_begin_string(out, keys.symbol);
		tcsi_put_symbol(out, mapping, address);
		tcsi_json_end_string(out);
		if (keys.object && function && name_is_address(function->name))
			tcsi_json_string(out, keys.object, tcs_image_name(mapping->image));
	} else {
		put(out, " <");
		tcsi_put_symbol(out, mapping, address);
		put(out, ">");
	}
}

static void put_gap(struct writer *out, const struct tcs_event *event)
{
	const struct tcs_gap *gap = &event->gap;
	bool has_address = gap->reason == TCS_GAP_MISSING_CODE || gap->reason == TCS_GAP_NO_PATH;

	if (out->json)
		tcsi_json_string(out, "reason", tcs_gap_reason_name(gap->reason));
	else
		tcsi_put_format(out, ": %s%s", tcs_gap_reason_name(gap->reason),
				has_address ? " at " : "");
	if (has_address)
		tcsi_put_place(out, PLACE_KEYS("address"), event->context, gap->address);
	if (out->json && gap->object) {
		tcsi_json_string(out, "object", gap->object);
	} else if (gap->object) {
		put(out, " in ");
		tcsi_put_name(out, gap->object);
	}
	if (out->json && gap->bytes)
		tcsi_json_number(out, "bytes", gap->bytes);
	else if (gap->bytes)
		tcsi_put_format(out, ", %" PRIu64 " byte%s from offset %" PRIu64, gap->bytes,
				plural(gap->bytes), event->offset);
	if (out->json && gap->instructions)
		tcsi_json_number(out, "instructions", gap->instructions);
	else if (gap->instructions)
		tcsi_put_format(out, ", %" PRIu64 " instruction%s", gap->instructions,
				plural(gap->instructions));
}

static void put_exception(struct writer *out, const struct tcs_event *event)
{
	const struct tcs_exception *exception = &event->exception;
	int irq = tcsi_external_interrupt(&((const struct source *)event->context->source)->config,
					  exception->number);

	if (out->json) {
		tcsi_json_string(out, "name", exception->name);
		tcsi_json_number(out, "number", exception->number);
		tcsi_json_known(out, "irq", irq);
	} else if (irq >= 0) {
		tcsi_put_format(out, ": IRQ %d", irq);
	} else {
		tcsi_put_format(out, ": %s (%" PRIu32 ")", exception->name, exception->number);
	}
	if (exception->has_target) {
		put(out, out->json ? "" : " to ");
		tcsi_put_place(out, PLACE_KEYS("target"), event->context, exception->target);
	}
	if (exception->has_return_address) {
		put(out, out->json ? "" : ", return to ");
		tcsi_put_place(out, PLACE_KEYS("return_address"), event->context,
			       exception->return_address);
	}
}

static void put_context(struct writer *out, const struct tcs_event *event)
{
	static const char *const security[] = { NULL, "non-secure", "secure", "realm", "root" };
	const struct tcs_context *context = event->context;
	const char *state = context->aarch64 ? "AArch64" : "AArch32";

	if (out->json) {
		tcsi_json_string(out, "state", state);
		tcsi_json_known(out, "exception_level", context->exception_level);
		if (context->security)
			tcsi_json_string(out, "security", security[context->security]);
		tcsi_json_known(out, "context_id", context->context_id);
		tcsi_json_known(out, "vmid", context->vmid);
		if (context->command)
			tcsi_json_string(out, "command", context->command);
		return;
	}
	tcsi_put_format(out, ": %s", state);
	if (context->exception_level >= 0)
		tcsi_put_format(out, " EL%d", context->exception_level);
	if (context->security)
		tcsi_put_format(out, " %s", security[context->security]);
	if (context->pid >= 0) {
		put(out, ", ");
		tcsi_put_name(out, context->command ? context->command : "process");
		tcsi_put_format(out, " %" PRId64 "/%" PRId64, context->pid, context->tid);
		return;
	}
	if (context->context_id >= 0)
		tcsi_put_format(out, ", context ID %" PRId64, context->context_id);
	if (context->vmid >= 0)
		tcsi_put_format(out, ", VMID %" PRId64, context->vmid);
}

static void put_value(struct writer *out, const char *key, uint64_t value)
{
	if (out->json) {
		tcsi_json_number(out, key, value);
	} else {
		put(out, ": ");
		tcsi_put_decimal(out, value);
	}
}

static void put_timestamp(struct writer *out, const struct tcs_event *event)
{
	uint64_t time = event->timestamp.nanoseconds;

	put_value(out, "ticks", event->timestamp.ticks);
	if (event->timestamp.has_nanoseconds && out->json)
		tcsi_json_number(out, "ns", time);
	else if (event->timestamp.has_nanoseconds)
		tcsi_put_format(out, " (%" PRIu64 ".%09" PRIu64 " s)", time / 1000000000,
				time % 1000000000);
	if (event->timestamp.has_cycles && out->json)
		tcsi_json_number(out, "cycles", event->timestamp.cycles);
	else if (event->timestamp.has_cycles)
		tcsi_put_format(out, ", cycles %" PRIu64, event->timestamp.cycles);
}

static void put_cycles(struct writer *out, const struct tcs_event *event)
{
	put_value(out, "cycles", event->cycles);
}

static void put_trigger(struct writer *out, const struct tcs_event *event)
{
	put_value(out, "events", event->trigger);
}

static void put_transaction(struct writer *out, const struct tcs_event *event)
{
	static const char *const names[] = { "start", "commit", "fail" };

	if (out->json)
		tcsi_json_string(out, "action", names[event->transaction]);
	else
		tcsi_put_format(out, ": %s", names[event->transaction]);
}

static void put_itm(struct writer *out, const struct tcs_event *event)
{
	put(out, out->json ? "" : " ");
	tcsi_put_itm(out, event);
}

void tcsi_write_event(struct event_writer *writer, const struct tcs_event *event)
{
	static const struct {
		const char *name;
		void (*put_details)(struct writer *out, const struct tcs_event *event);
	} types[] = {
		[TCS_EVENT_RANGE] = { "range", NULL },
		[TCS_EVENT_GAP] = { "gap", put_gap },
		[TCS_EVENT_EXCEPTION] = { "exception", put_exception },
		[TCS_EVENT_EXCEPTION_RETURN] = { "exception-return", NULL },
		[TCS_EVENT_CONTEXT] = { "context", put_context },
		[TCS_EVENT_TIMESTAMP] = { "timestamp", put_timestamp },
		[TCS_EVENT_CYCLES] = { "cycles", put_cycles },
		[TCS_EVENT_TRIGGER] = { "trigger", put_trigger },
		[TCS_EVENT_TRANSACTION] = { "transaction", put_transaction },
		[TCS_EVENT_ITM] = { "itm", put_itm },
	};
	struct writer *out = &writer->out;

	if (tcsi_itm_line_ends(&writer->line, event))
		end_itm_line(writer);
	if (!out->json && event->type == TCS_EVENT_ITM &&
	    tcsi_itm_line_take(&writer->line, event)) {
		if (writer->line.is_whole)
			end_itm_line(writer);
		return;
	}
	tcsi_begin_line(writer, types[event->type].name, event->context);
	if (out->json) {
		tcsi_json_number(out, "offset", event->offset);
	} else {
		put(out, "-- ");
		put(out, types[event->type].name);
	}
	if (types[event->type].put_details)
		types[event->type].put_details(out, event);
	end_line(out);
}
