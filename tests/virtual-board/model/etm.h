/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later */
#ifndef BOARD_ETM_H
#define BOARD_ETM_H

/* Each CPU's trace unit: a Cortex-A53's registers around the simulator's encoder. */

#include "../../sim/step.h"
#include "block.h"
#include "devices.h"

void etm_create(unsigned cpu, struct device *device);

/* After `writer`, a CPU, has written to a register of this CPU's unit. */
void etm_write(unsigned cpu, unsigned offset, unsigned writer);

bool etm_is_enabled(unsigned cpu);
void etm_execute(unsigned cpu, const struct executed *executed);
void etm_take_exception(unsigned cpu, uint16_t exception, uint64_t return_address,
			uint32_t context_id);

#endif
