/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_REGISTERS_H
#define TCS_INFER_REGISTERS_H

/* Works out what the registers behind a raw dump would have said, from its packets. */
#include "trace/source_list.h"

struct tcs_error *tcsi_registers_from_packets(struct source_list *source_list,
					      const struct tcs_capture *capture);

/* Adds what the steps found to source_list->inferred. */
struct tcs_error *tcsi_registers_report(struct source_list *source_list,
					const struct tcs_capture *capture, struct notes *notes);

#endif
