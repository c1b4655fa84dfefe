/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_EVENT_TEXT_H
#define TCS_EXPORT_EVENT_TEXT_H

#include <tracecs/event.h>

#include "export/itm_text.h"
#include "export/phrases.h"

/* Writes the events of a stream, whose sources may alternate. */
struct event_writer {
	struct writer out;
	const struct tcs_source *source; /* of the last line of text */
	const struct tcs_context *context; /* that `members` is for */
	struct writer members;
	struct itm_line line; /* that has not been written yet */
};

struct tcs_error *tcsi_event_writer_close(struct event_writer *writer, struct tcs_error *error);

/* In JSON, opens an object with the members that all events have. In text, names a new source. */
void tcsi_begin_line(struct event_writer *writer, const char *type,
		     const struct tcs_context *context);

static inline void end_line(struct writer *out)
{
	if (out->json)
		tcsi_json_end_document(out);
	else
		put(out, "\n");
}

/* A whole line for any event but a range. */
void tcsi_write_event(struct event_writer *writer, const struct tcs_event *event);

/* Marks the line of a range that may not have run. */
void tcsi_put_suspect(struct writer *out);

void tcsi_put_source_heading(struct writer *out, const struct tcs_source *source);

/* "main+0x10". False, and nothing written, where there is no code. */
bool tcsi_put_symbol(struct writer *out, const struct tcs_mapping *mapping, uint64_t address);

struct place_keys {
	const char *address, *symbol;
	const char *object; /* NULL if the caller writes it */
};

#define PLACE_KEYS(key) ((struct place_keys){ key, key "_symbol", key "_object" })

/* In text "0x400580 <main+0x10>". In JSON members, with the object if the code has no name. */
void tcsi_put_place(struct writer *out, struct place_keys keys, const struct tcs_context *context,
		    uint64_t address);

#endif
