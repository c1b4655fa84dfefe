/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_CODE_FILTER_H
#define TCS_RECORD_CODE_FILTER_H

#include "record/board/board.h"
#include "record/core/recorder.h"

#define SHARED_PAGE                                                                             \
	"shares a page with read-only data: Linux cannot filter by that in a running process; " \
	"start the program from csrecord"

/* No trace unit has more. */
#define MOST_RANGES 8

struct address_range {
	uint64_t start, size;
};

/*
 * The settings' address filters, as the kernel takes them: a range includes its start plus its
 * size. All zeros is none.
 */
struct filters {
	char *text;
	unsigned count;
	struct address_range ranges[MOST_RANGES]; /* the first of them */
	bool clipped; /* because some code SHARED_PAGE */
	ARRAY(int) files; /* kept open, for a text that names them by descriptor */
};

/* Release the filters even after a failure. */
struct tcs_error *tcsi_filters_resolve(struct filters *filters,
				       const struct tcs_record_settings *settings,
				       const struct board *board);
void tcsi_filters_release(struct filters *filters);

#endif
