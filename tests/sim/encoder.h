/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_ENCODER_H
#define SIM_ENCODER_H

#include "step.h"
#include "stream.h"
#include "unit.h"

/* A trace unit, from when it is enabled. `unit` and `options` must outlive it. */
struct encoder *encoder_start(uint8_t id, const struct unit *unit, const struct options *options);

/* Writes A-sync and Trace Info, as hardware does when it is enabled in code that is filtered out.
 */
void encoder_synchronise(struct encoder *encoder);
void encoder_step(struct encoder *encoder, const struct step *step);

/* All that it has written so far. */
const byte_list *encoder_bytes(const struct encoder *encoder);

/* Writes what it has held back, and frees the encoder. */
struct stream encoder_finish(struct encoder *encoder);

/* Traces the steps of one CPU as its trace unit would. */
struct stream encode(const step_list *steps, uint8_t id, const struct unit *unit,
		     const struct options *options);

#endif
