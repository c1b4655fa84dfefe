/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_REPORTS_ANNOTATION_TEXT_H
#define TCS_EXPORT_REPORTS_ANNOTATION_TEXT_H

#include "analysis/annotation.h"
#include "export/names.h"
#include "image/source/text.h"
#include "util/json.h"

/* The instruction, with the name of its target as the writer shows names. */
void tcsi_put_row_text(struct writer *out, const struct annotated_row *row);

/* The rows with their source lines: as lines of text, or as the JSON member "listing". */
void tcsi_put_annotation(struct writer *out, struct source_text *sources,
			 const struct annotation *annotation, bool cycles);

#endif
