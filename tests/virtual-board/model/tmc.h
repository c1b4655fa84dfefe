/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later */
#ifndef BOARD_TMC_H
#define BOARD_TMC_H

/* A Trace Memory Controller, as an ETF or an ETR, after Arm's DDI 0461. */

#include "devices.h"

void tmc_create(struct device *device, uint8_t *ram);

/* After the access. */
void tmc_read(struct device *device, unsigned offset);
void tmc_write(struct device *device, unsigned offset);

/* Whether it is running as a hardware FIFO. */
bool tmc_is_link(const struct device *device);

/* False unless it is running as a circular buffer. */
bool tmc_capture(struct device *device, uint8_t id, const uint8_t *bytes, size_t count);

#endif
