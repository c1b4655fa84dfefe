/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later */
#ifndef BOARD_DEVICES_H
#define BOARD_DEVICES_H

/* The board's CoreSight components, and the way that trace takes through them. */

#include "../../sim/support.h"

#define RAM_START UINT64_C(0x40000000)

/* A register, by its offset in bytes. */
#define REGISTER(device, offset) ((device)->registers[(offset) / 4])

enum device_kind {
	DEVICE_ETM,
	DEVICE_FUNNEL,
	DEVICE_ETF,
	DEVICE_ETR,
	DEVICE_TPIU,
};

struct device {
	enum device_kind kind;
	uint32_t address;
	uint32_t next; /* the address of the component that its trace goes to */
	unsigned port; /* of that, if it is a funnel */
	unsigned size; /* of an ETF's RAM */
	volatile uint32_t *registers;
	struct device *downstream;
	uint32_t claim_tags;
	struct tmc *tmc;
};

/* `ram` is where QEMU holds the guest's memory. */
void devices_create(const char *board, uint8_t *ram);

/* After a CPU has read or written this physical address, which need not be a register's. */
void devices_access(unsigned cpu, uint64_t address, bool written);

/* Sends a trace unit's bytes as far as they get. */
void devices_send(const struct device *etm, uint8_t id, const uint8_t *bytes, size_t count);

#endif
