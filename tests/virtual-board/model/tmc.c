// SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later
#include "tmc.h"

#include "../../sim/formatter.h"
#include "truth.h"

#include <stdlib.h>
#include <string.h>

enum {
	RSZ = 0x004,
	STS = 0x00c,
	RRD = 0x010,
	RRP = 0x014,
	RWP = 0x018,
	CTL = 0x020,
	MODE = 0x028,
	AXICTL = 0x110,
	DBALO = 0x118,
	FFCR = 0x304,
	AUTHSTATUS = 0xfb8,
	DEVID = 0xfc8,
};

#define STS_FULL 0x1U
#define STS_READY 0x4U
#define CTL_CAPTURE 0x1
#define MODE_CIRCULAR_BUFFER 0
#define MODE_HARDWARE_FIFO 2
#define AXICTL_SCATTER_GATHER 0x80
#define FFCR_FLUSH 0x40U
#define FFCR_STOP_ON_FLUSH 0x1000
#define NON_SECURE_DEBUG_ALLOWED 0xf
#define DEVID_ETF 0x380 /* with memory of 64 bits */
#define DEVID_ETR 0x340
#define NO_DATA 0xffffffff

/*
 * The manual's "TMC architectural state machine". Stopped is left only for Disabled, when
 * TraceCaptEn is cleared, and until then the TMC accepts trace and discards it.
 */
enum state {
	DISABLED,
	RUNNING,
	STOPPED,
};

struct tmc {
	enum state state;
	uint8_t *guest_ram, *own_ram;
	uint8_t *buffer;
	uint32_t base, size; /* the pointers' registers count from the base */
	uint32_t write_at, read_at;
	bool full;
	uint32_t unread; /* through RRD */
	uint64_t uncollected; /* bytes that no driver has yet asked the write pointer for */
	LIST(struct tagged_byte) input;
	struct formatter formatter;
};

static void update_registers(struct device *device)
{
	const struct tmc *tmc = device->tmc;
	uint32_t word = NO_DATA;

	if (tmc->state == STOPPED && tmc->unread)
		memcpy(&word, tmc->buffer + tmc->read_at, sizeof(word));
	REGISTER(device, RRD) = word;
	REGISTER(device, RRP) = tmc->base + tmc->read_at;
	REGISTER(device, RWP) = tmc->base + tmc->write_at;
	REGISTER(device, STS) =
		(tmc->full ? STS_FULL : 0) | (tmc->state == RUNNING ? 0 : STS_READY);
}

void tmc_create(struct device *device, uint8_t *ram)
{
	struct tmc *tmc = device->tmc = calloc(1, sizeof(*tmc) + device->size);

	if (!tmc)
		fail("out of memory");
	tmc->guest_ram = ram;
	tmc->own_ram = (uint8_t *)(tmc + 1);
	REGISTER(device, RSZ) = device->size / 4;
	REGISTER(device, DEVID) = device->kind == DEVICE_ETR ? DEVID_ETR : DEVID_ETF;
	REGISTER(device, AUTHSTATUS) = NON_SECURE_DEBUG_ALLOWED;
	update_registers(device);
}

static bool is_capturing(const struct device *device)
{
	return device->tmc->state == RUNNING && REGISTER(device, MODE) == MODE_CIRCULAR_BUFFER;
}

bool tmc_is_link(const struct device *device)
{
	return device->tmc->state == RUNNING && REGISTER(device, MODE) == MODE_HARDWARE_FIFO;
}

static void store_frame(struct tmc *tmc, const uint8_t *frame)
{
	memcpy(tmc->buffer + tmc->write_at, frame, FRAME_SIZE);
	tmc->write_at = (tmc->write_at + FRAME_SIZE) % tmc->size;
	truth_add_bytes(BYTES_CAPTURED, FRAME_SIZE);
	if (tmc->full)
		truth_add_bytes(BYTES_OVERWRITTEN, FRAME_SIZE);
	else
		tmc->uncollected = tmc->unread += FRAME_SIZE;
	tmc->full |= !tmc->write_at;
	if (tmc->full)
		tmc->read_at = tmc->write_at;
}

/* Formats the input until no more than `left` bytes wait. */
static void format(struct tmc *tmc, size_t left)
{
	struct formatter *formatter = &tmc->formatter;

	formatter->input = tmc->input.items;
	formatter->count = tmc->input.count;
	while (formatter->next + left < formatter->count) {
		format_frame(formatter);
		store_frame(tmc, LAST(&formatter->frames.bytes) + 1 - FRAME_SIZE);
	}
}

bool tmc_capture(struct device *device, uint8_t id, const uint8_t *bytes, size_t count)
{
	if (!is_capturing(device))
		return false;
	for (size_t i = 0; i < count; i++)
		APPEND(&device->tmc->input, (struct tagged_byte){ id, bytes[i] });
	format(device->tmc, FRAME_SIZE);
	update_registers(device);
	return true;
}

static void start(struct device *device)
{
	struct tmc *tmc = device->tmc;
	bool etr = device->kind == DEVICE_ETR;

	if (REGISTER(device, AXICTL) & AXICTL_SCATTER_GATHER)
		fail("the model's ETR has no scatter-gather");
	free(tmc->input.items);
	free(tmc->formatter.frames.bytes.items);
	free(tmc->formatter.frames.id_changes.items);
	*tmc = (struct tmc){
		.state = RUNNING,
		.guest_ram = tmc->guest_ram,
		.own_ram = tmc->own_ram,
		.buffer =
			etr ? tmc->guest_ram + (REGISTER(device, DBALO) - RAM_START) : tmc->own_ram,
		.base = etr ? REGISTER(device, DBALO) : 0,
		.size = 4 * REGISTER(device, RSZ),
	};
}

/* The stop sequence is padding, in a frame of its own if the last was full. */
static void stop(struct device *device)
{
	struct tmc *tmc = device->tmc;

	if (is_capturing(device)) {
		format(tmc, 0);
		if (tmc->formatter.id != PADDING_ID)
			store_frame(tmc, (const uint8_t[FRAME_SIZE]){ PADDING_ID << 1 | 1 });
	}
	tmc->state = STOPPED;
}

void tmc_write(struct device *device, unsigned offset)
{
	struct tmc *tmc = device->tmc;
	uint32_t value = REGISTER(device, offset);

	if (offset == CTL && value & CTL_CAPTURE && tmc->state == DISABLED) {
		start(device);
	} else if (offset == CTL && !(value & CTL_CAPTURE)) {
		truth_add_bytes(BYTES_ABANDONED, tmc->uncollected);
		tmc->uncollected = 0;
		tmc->state = DISABLED;
	} else if (offset == FFCR && value & FFCR_FLUSH) {
		if (tmc->state == RUNNING && value & FFCR_STOP_ON_FLUSH)
			stop(device);
		REGISTER(device, FFCR) = value & ~FFCR_FLUSH;
	} else if (offset == RRP && tmc->state == STOPPED) {
		tmc->read_at = value - tmc->base;
		tmc->unread = (tmc->write_at + tmc->size - tmc->read_at) % tmc->size;
	}
	update_registers(device);
}

void tmc_read(struct device *device, unsigned offset)
{
	struct tmc *tmc = device->tmc;

	if (tmc->state != STOPPED || (offset != RWP && offset != RRD))
		return;
	/* A-Sync and Trace Info fill one frame, and the stop sequence is another. */
	if (tmc->uncollected <= 2 * FRAME_SIZE)
		truth_add_bytes(BYTES_SYNC_ONLY, tmc->uncollected);
	tmc->uncollected = 0;
	if (offset == RRD && tmc->unread) {
		tmc->read_at = (tmc->read_at + 4) % tmc->size;
		tmc->unread -= 4;
		update_registers(device);
	}
}
