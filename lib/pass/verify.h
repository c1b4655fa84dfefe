/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_VERIFY_H
#define TCS_PASS_VERIFY_H

#include "pass/source_reader.h"

/* Takes `count` events from the OpenCSD reader, and fails unless they are these. */
struct tcs_error *tcsi_verify_events(struct source_reader *reference,
				     const struct tcs_event *events, size_t count);

/* Fails unless the OpenCSD feed has ended too. */
struct tcs_error *tcsi_verify_end(struct source_reader *reference);

#endif
