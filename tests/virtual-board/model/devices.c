// SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later
#include "devices.h"

#include "cpu.h"
#include "etm.h"
#include "tmc.h"
#include "truth.h"

#include <pthread.h>
#include <string.h>

#define PAGE_SIZE 4096
#define LOWEST_DEVICE 0xec000000

enum {
	FUNNEL_CONTROL = 0x000,
	TPIU_FFSR = 0x300,
	TPIU_FFCR = 0x304,
	CLAIMSET = 0xfa0,
	CLAIMCLR = 0xfa4,
	PIDR0 = 0xfe0,
	CIDR0 = 0xff0,
};

#define TPIU_STOPPED 0x2
#define TPIU_FLUSH 0x40U
#define ALL_CLAIM_TAGS 0xf
#define CORESIGHT_CLASS 0xb105900d

/*
 * The trace units come first, in the order of their CPUs. Static funnels and replicators have no
 * registers and pass all trace, so they are left out. Only the 960's first two ETFs and its last
 * have known sizes.
 */
#define ETM(at, to, input)                                                         \
	{                                                                          \
		.kind = DEVICE_ETM, .address = (at), .next = (to), .port = (input) \
	}
#define FUNNEL(at, to)                                               \
	{                                                            \
		.kind = DEVICE_FUNNEL, .address = (at), .next = (to) \
	}
#define ETF(at, to, kib)                                                              \
	{                                                                             \
		.kind = DEVICE_ETF, .address = (at), .next = (to), .size = (kib)*1024 \
	}

static struct device hikey620[] = {
	ETM(0xf659c000, 0xf6501000, 0),
	ETM(0xf659d000, 0xf6501000, 1),
	ETM(0xf659e000, 0xf6501000, 2),
	ETM(0xf659f000, 0xf6501000, 3),
	ETM(0xf65dc000, 0xf6501000, 4),
	ETM(0xf65dd000, 0xf6501000, 5),
	ETM(0xf65de000, 0xf6501000, 6),
	ETM(0xf65df000, 0xf6501000, 7),
	FUNNEL(0xf6501000, 0xf6401000),
	FUNNEL(0xf6401000, 0xf6402000),
	ETF(0xf6402000, 0xf6404000, 16),
	{ .kind = DEVICE_ETR, .address = 0xf6404000 },
	{ .kind = DEVICE_TPIU, .address = 0xf6405000 },
	{ 0 },
};

static struct device hikey960[] = {
	ETM(0xecc40000, 0xec801000, 0),
	ETM(0xecd40000, 0xec801000, 1),
	ETM(0xece40000, 0xec801000, 2),
	ETM(0xecf40000, 0xec801000, 3),
	ETM(0xed440000, 0xed001000, 0),
	ETM(0xed540000, 0xed001000, 1),
	ETM(0xed640000, 0xed001000, 2),
	ETM(0xed740000, 0xed001000, 3),
	FUNNEL(0xec801000, 0xec802000),
	FUNNEL(0xed001000, 0xed002000),
	ETF(0xec802000, 0xec031000, 16),
	ETF(0xed002000, 0xec031000, 16),
	FUNNEL(0xec031000, 0xec036000),
	ETF(0xec036000, 0xec033000, 4),
	{ .kind = DEVICE_ETR, .address = 0xec033000 },
	{ .kind = DEVICE_TPIU, .address = 0xec032000 },
	{ 0 },
};

static struct device *devices;

/* Over the sinks and the claim tags. A trace unit is used only by its own CPU's thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct device *device_at(uint64_t address)
{
	for (struct device *device = devices; device->address; device++)
		if (device->address == address)
			return device;
	return NULL;
}

/* An ID is spread over four registers, a byte in each. */
static void set_id(struct device *device, unsigned offset, uint32_t id)
{
	for (unsigned i = 0; i < 4; i++)
		REGISTER(device, offset + 4 * i) = id >> 8 * i & 0xff;
}

void devices_create(const char *board, uint8_t *ram)
{
	static const uint32_t parts[] = { [DEVICE_ETM] = 0xbb95d,
					  [DEVICE_FUNNEL] = 0xbb908,
					  [DEVICE_ETF] = 0xbb961,
					  [DEVICE_ETR] = 0xbb961,
					  [DEVICE_TPIU] = 0xbb912 };

	if (strcmp(board, "hikey620") != 0 && strcmp(board, "hikey960") != 0)
		fail("the board is hikey620 or hikey960, not %s", board);
	devices = strcmp(board, "hikey620") == 0 ? hikey620 : hikey960;
	for (struct device *device = devices; device->address; device++) {
		device->registers = (void *)(ram + (device->address - RAM_START));
		device->downstream = device_at(device->next);
		set_id(device, PIDR0, parts[device->kind]);
		set_id(device, CIDR0, CORESIGHT_CLASS);
		REGISTER(device, CLAIMSET) = ALL_CLAIM_TAGS;
		if (device->kind == DEVICE_ETM)
			etm_create((unsigned)(device - devices), device);
		else if (device->kind == DEVICE_ETF || device->kind == DEVICE_ETR)
			tmc_create(device, ram);
		else if (device->kind == DEVICE_TPIU)
			REGISTER(device, TPIU_FFSR) = TPIU_STOPPED;
	}
}

static void write_claim_tags(struct device *device, unsigned offset)
{
	if (offset == CLAIMSET)
		device->claim_tags |= REGISTER(device, CLAIMSET);
	else
		device->claim_tags &= ~REGISTER(device, CLAIMCLR);
	REGISTER(device, CLAIMSET) = ALL_CLAIM_TAGS;
	REGISTER(device, CLAIMCLR) = device->claim_tags;
}

void devices_access(unsigned cpu, uint64_t address, bool written)
{
	unsigned offset = address % PAGE_SIZE;
	struct device *device = address < LOWEST_DEVICE ? NULL : device_at(address - offset);
	bool claims = written && (offset == CLAIMSET || offset == CLAIMCLR);

	if (!device)
		return;
	if (device->kind == DEVICE_ETM && !claims) {
		if (written)
			etm_write((unsigned)(device - devices), offset, cpu);
		return;
	}
	pthread_mutex_lock(&lock);
	if (claims)
		write_claim_tags(device, offset);
	else if (device->tmc && written)
		tmc_write(device, offset);
	else if (device->tmc)
		tmc_read(device, offset);
	else if (device->kind == DEVICE_TPIU)
		REGISTER(device, TPIU_FFCR) &= ~TPIU_FLUSH;
	pthread_mutex_unlock(&lock);
}

static bool passes_on(const struct device *device, unsigned port)
{
	return device->kind == DEVICE_FUNNEL ? REGISTER(device, FUNNEL_CONTROL) >> port & 1
					     : tmc_is_link(device);
}

void devices_send(const struct device *etm, uint8_t id, const uint8_t *bytes, size_t count)
{
	const struct device *from = etm;

	pthread_mutex_lock(&lock);
	while (passes_on(from->downstream, from->port))
		from = from->downstream;
	if (!from->downstream->tmc || !tmc_capture(from->downstream, id, bytes, count))
		truth_add_bytes(BYTES_DROPPED, count);
	pthread_mutex_unlock(&lock);
}
