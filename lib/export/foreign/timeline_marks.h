/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_FOREIGN_TIMELINE_MARKS_H
#define TCS_EXPORT_FOREIGN_TIMELINE_MARKS_H

/* ITM and DWT events for a timeline, each placed by the instructions that came before it. */

#include "export/itm_text.h"
#include "pass/consumer.h"

struct timeline_mark {
	uint64_t position;
	size_t text; /* where in `texts` it begins; a NUL ends it */
};

/* All zeros is empty. */
struct timeline_marks {
	ARRAY(struct timeline_mark) list;
	struct writer texts;
	uint64_t left_out; /* after the list was full */

	uint64_t instructions, line_position;
	struct itm_line line;
};

struct consumer tcsi_marks_consumer(struct timeline_marks *marks);
struct tcs_error *tcsi_marks_clear(struct timeline_marks *marks, struct tcs_error *error);

#endif
