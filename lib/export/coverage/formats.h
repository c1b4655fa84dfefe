/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_COVERAGE_FORMATS_H
#define TCS_EXPORT_COVERAGE_FORMATS_H

#include "coverage/model.h"
#include "export/phrases.h"
#include "image/instructions/disassembler.h"

void tcsi_put_coverage_summary(struct writer *out, const struct tcs_coverage *coverage);
void tcsi_put_lcov(struct writer *out, const struct tcs_coverage *coverage);
void tcsi_put_cobertura(struct writer *out, const struct tcs_coverage *coverage);
void tcsi_put_coverage_listing(struct writer *out, const struct tcs_coverage *coverage,
			       struct disassembler *disassembler);

/* With a disassembler, every instruction is listed too. */
void tcsi_put_coverage_json(struct writer *out, const struct tcs_coverage *coverage,
			    struct disassembler *disassembler);

/* The lines that begin a report in text: its scope, the optimised units, the decode's health. */
void tcsi_put_coverage_preamble(struct writer *out, const struct tcs_coverage *coverage);

/* Such as "lines 3/4 (75.0%), functions 1/1 (100.0%), ...". */
void tcsi_put_coverage_totals(struct writer *out, const struct totals *totals);

void tcsi_put_covered_text(struct writer *out, const struct tcs_coverage *coverage,
			   struct disassembler *disassembler,
			   const struct covered_instruction *instruction);

void tcsi_put_decision(struct writer *out, const struct tcs_coverage *coverage,
		       const struct decision *decision);
void tcsi_put_json_decisions(struct writer *out, const struct tcs_coverage *coverage,
			     const struct covered_file *file);
void tcsi_put_lcov_decisions(struct writer *out, const struct tcs_coverage *coverage,
			     const struct covered_file *file);

extern const char *const tcsi_metric_names[METRIC_COUNT];

#endif
