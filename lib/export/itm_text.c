// SPDX-License-Identifier: BSD-3-Clause
#include "export/itm_text.h"

#include <inttypes.h>

#include "export/event_text.h"
#include "protocol/names.h"

/* Samples and timestamps come between the characters of a message. */
#define MOST_OTHERS 4
#define FIRST_IRQ 16

/* A wider write is text only if all of it is printable ASCII; else it is likelier a number. */
static bool is_text(const struct tcs_event *event)
{
	if (event->type != TCS_EVENT_ITM || event->itm.kind != TCS_ITM_STIMULUS)
		return false;
	for (unsigned i = 0; i < event->itm.size; i++) {
		uint8_t byte = (uint8_t)(event->itm.value >> 8 * i);

		if (byte < ' ' ? byte != '\n' && byte != '\r' && byte != '\t'
			       : byte >= 0x7f && event->itm.size > 1)
			return false;
	}
	return true;
}

bool tcsi_itm_line_ends(const struct itm_line *line, const struct tcs_event *event)
{
	if (!line->length)
		return false;
	if (line->is_whole || event->type != TCS_EVENT_ITM || event->context != line->first.context)
		return true;
	if (event->itm.kind == TCS_ITM_STIMULUS)
		return !is_text(event) || event->itm.index != line->first.itm.index;
	return event->itm.kind == TCS_ITM_OVERFLOW || event->itm.kind == TCS_ITM_LOST ||
	       line->others == MOST_OTHERS;
}

bool tcsi_itm_line_take(struct itm_line *line, const struct tcs_event *event)
{
	if (!is_text(event)) {
		line->others++;
		return false;
	}
	if (!line->length)
		line->first = *event;
	for (unsigned i = 0; i < event->itm.size; i++)
		line->text[line->length++] = (char)(event->itm.value >> 8 * i);
	line->others = 0;
	line->is_whole = line->text[line->length - 1] == '\n' ||
			 line->length + sizeof(uint32_t) >= sizeof(line->text);
	return true;
}

void tcsi_put_itm_line(struct writer *out, struct itm_line *line)
{
	while (line->length && strchr("\r\n", line->text[line->length - 1]))
		line->length--;
	line->text[line->length] = '\0';
	line->length = 0;
	tcsi_put_format(out, "port %" PRIu32 ": ", line->first.itm.index);
	tcsi_put_name(out, "\"");
	tcsi_put_name(out, line->text);
	tcsi_put_name(out, "\"");
}

static void put_exception(struct writer *out, uint32_t number)
{
	const char *name = number ? tcsi_m_exception_name(number) : "thread mode";

	if (out->json) {
		tcsi_json_string(out, "name", name);
		tcsi_json_number(out, "number", number);
		tcsi_json_known(out, "irq", (int64_t)number - FIRST_IRQ);
	} else if (number >= FIRST_IRQ) {
		tcsi_put_format(out, ": IRQ %" PRIu32, number - FIRST_IRQ);
	} else {
		tcsi_put_format(out, ": %s", name);
	}
}

static void put_counters(struct writer *out, uint64_t wrapped)
{
	static const char *const names[] = { "CPI", "exception", "sleep", "LSU", "fold", "cycles" };

	put(out, ":");
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (wrapped >> i & 1)
			tcsi_put_format(out, " %s", names[i]);
}

enum shape {
	SHAPE_NONE,
	SHAPE_BYTES,
	SHAPE_NUMBER,
	SHAPE_PLACE,
	SHAPE_EXCEPTION,
	SHAPE_COUNTERS,
};

static const struct {
	const char *key, *words;
	const char *index; /* what that is, if it is shown */
	enum shape shape;
} kinds[] = {
	[TCS_ITM_STIMULUS] = { "stimulus", "", "port", SHAPE_BYTES },
	[TCS_ITM_EXCEPTION_ENTRY] = { "exception-entry", "enter", NULL, SHAPE_EXCEPTION },
	[TCS_ITM_EXCEPTION_EXIT] = { "exception-exit", "exit", NULL, SHAPE_EXCEPTION },
	[TCS_ITM_EXCEPTION_RESUME] = { "exception-resume", "resume", NULL, SHAPE_EXCEPTION },
	[TCS_ITM_PC_SAMPLE] = { "pc-sample", "PC", NULL, SHAPE_PLACE },
	[TCS_ITM_SLEEP_SAMPLE] = { "sleep-sample", "asleep", NULL, SHAPE_NONE },
	[TCS_ITM_COUNTERS] = { "counters", "counters wrapped", NULL, SHAPE_COUNTERS },
	[TCS_ITM_DATA_PC] = { "data-pc", " PC", "comparator", SHAPE_PLACE },
	[TCS_ITM_DATA_ADDRESS] = { "data-address", " address", "comparator", SHAPE_BYTES },
	[TCS_ITM_DATA_READ] = { "data-read", " read", "comparator", SHAPE_BYTES },
	[TCS_ITM_DATA_WRITE] = { "data-write", " write", "comparator", SHAPE_BYTES },
	[TCS_ITM_LOCAL_TIME] = { "local-time", "ticks passed", NULL, SHAPE_NUMBER },
	[TCS_ITM_GLOBAL_TIME] = { "global-time", "global time", NULL, SHAPE_NUMBER },
	[TCS_ITM_OVERFLOW] = { "overflow", "overflow", NULL, SHAPE_NONE },
	[TCS_ITM_LOST] = { "lost", "lost", NULL, SHAPE_NONE },
};

void tcsi_put_itm(struct writer *out, const struct tcs_event *event)
{
	const struct tcs_itm *itm = &event->itm;
	/* Armv8-M may give only the low bytes of a PC. */
	enum shape shape = itm->kind == TCS_ITM_DATA_PC && itm->size < 4 ? SHAPE_BYTES
									 : kinds[itm->kind].shape;
	const char *index = kinds[itm->kind].index;

	if (out->json)
		tcsi_json_string(out, "kind", kinds[itm->kind].key);
	if (index && out->json)
		tcsi_json_number(out, index, itm->index);
	else if (index)
		tcsi_put_format(out, "%s %" PRIu32, index, itm->index);
	put(out, out->json ? "" : kinds[itm->kind].words);
	if (shape == SHAPE_EXCEPTION) {
		put_exception(out, itm->index);
	} else if (shape == SHAPE_PLACE) {
		put(out, out->json ? "" : ": ");
		tcsi_put_place(out, PLACE_KEYS("address"), event->context, itm->value);
	} else if (shape != SHAPE_NONE && out->json) {
		tcsi_json_number(out, "value", itm->value);
		tcsi_json_known(out, "size", shape == SHAPE_BYTES ? (int64_t)itm->size : -1);
	} else if (shape == SHAPE_COUNTERS) {
		put_counters(out, itm->value);
	} else if (shape == SHAPE_NUMBER) {
		tcsi_put_format(out, ": %" PRIu64, itm->value);
	} else if (shape == SHAPE_BYTES) {
		tcsi_put_format(out, ": 0x%0*" PRIx64, 2 * (int)itm->size, itm->value);
	}
}
