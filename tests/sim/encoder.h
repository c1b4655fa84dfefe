/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_ENCODER_H
#define SIM_ENCODER_H

#include "step.h"
#include "stream.h"
#include "unit.h"

/* Traces the steps of one CPU as its trace unit would. */
struct stream encode(const step_list *steps, uint8_t id, const struct unit *unit,
		     const struct options *options);

#endif
