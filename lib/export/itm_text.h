/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_ITM_TEXT_H
#define TCS_EXPORT_ITM_TEXT_H

/* What ITM and DWT events say, in words. */

#include <tracecs/event.h>

#include "util/writer.h"

/* Characters that were written to one stimulus port, close together. All zeros has none. */
struct itm_line {
	struct tcs_event first;
	char text[128];
	size_t length;
	unsigned others; /* events since its last character */
	bool is_whole;
};

/* Whether the line must be shown, and emptied, before an event of any type is taken. */
bool tcsi_itm_line_ends(const struct itm_line *line, const struct tcs_event *event);

/* False if the event is no text, and so is to be shown itself. */
bool tcsi_itm_line_take(struct itm_line *line, const struct tcs_event *event);

/* As in `port 0: "On"`. It empties the line. */
void tcsi_put_itm_line(struct writer *out, struct itm_line *line);

/* As in `exception entry: SysTick`. In JSON, the members of an object. */
void tcsi_put_itm(struct writer *out, const struct tcs_event *event);

#endif
