/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_SURVEY_H
#define TCS_DECODE_SURVEY_H

#include "decode/infer/inferred.h"
#include "decode/selection.h"
#include "decode/source.h"

/* The selected sources of a capture, buffer by buffer. All zeros is an empty survey. */
struct survey {
	ARRAY(struct frame_index *) indexes;
	ARRAY(struct source *) sources;
	size_t unselected;
	struct inferred inferred;
};

/* Clear the survey even if this fails. */
struct tcs_error *tcsi_survey_take(struct survey *survey, const struct tcs_capture *capture,
				   const struct selection *selection, struct notes *notes);
void tcsi_survey_clear(struct survey *survey);

/* Adds a copy. False when memory runs out. */
bool tcsi_survey_add(struct survey *survey, const struct source *source);

#endif
