// SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-or-later
#include "etm.h"

#include "../../sim/encoder.h"
#include "cpu.h"
#include "truth.h"

#include <stdatomic.h>

enum {
	TRCPRGCTLR = 0x004,
	TRCSTATR = 0x00c,
	TRCCONFIGR = 0x010,
	TRCSYNCPR = 0x034,
	TRCCCCTLR = 0x038,
	TRCTRACEIDR = 0x040,
	TRCVICTLR = 0x080,
	TRCVIIECTLR = 0x084,
	TRCVISSCTLR = 0x088,
	TRCIDR0 = 0x1e0,
	TRCOSLSR = 0x304,
	TRCPDSR = 0x314,
	TRCACVR0 = 0x400,
	TRCACATR0 = 0x480,
	TRCAUTHSTATUS = 0xfb8,
	TRCDEVARCH = 0xfbc,
	TRCDEVTYPE = 0xfcc,
};

#define STATUS_IDLE_AND_STABLE 0x3
#define CONFIG_BRANCH_BROADCAST (1U << 3)
#define CONFIG_CYCLE_COUNTS (1U << 4)
#define CONFIG_CONTEXT_IDS (1U << 6)
#define CONFIG_TIMESTAMPS (1U << 11)
#define CONFIG_RETURN_STACK (1U << 12)
#define VIEW_EVENT 0xff
#define VIEW_EVENT_ALWAYS 1
#define VIEW_STARTED (1U << 9)
#define VIEW_WITHOUT_EL0 (1U << 20) /* non-secure; EL1 has the next bit */
#define COMPARATOR_WITHOUT_EL0 (1U << 12) /* likewise */
#define RANGES 4
#define EXCLUDING_RANGES 16

struct etm {
	_Alignas(64) struct device *device;
	struct options options;
	struct encoder *encoder; /* NULL while it is disabled */
	size_t sent;
	bool tracing;
	bool within_range; /* instructions have been traced since the last atom or exception */
};

static const struct unit cortex_a53 = { .core = "Cortex-A53" };
static struct etm etms[CPUS];

/* One tick for each instruction that any CPU runs while its unit is enabled. */
static _Atomic uint64_t ticks = 0x2500000000;

void etm_create(unsigned cpu, struct device *device)
{
	static const uint32_t ids[] = { 0x28000ea1, 0x4100f403, 0x00000488,
					0x0d7b0004, 0x11170004, 0x28c7081e };

	etms[cpu].device = device;
	for (unsigned i = 0; i < sizeof(ids) / sizeof(ids[0]); i++)
		REGISTER(device, TRCIDR0 + 4 * i) = ids[i];
	REGISTER(device, TRCSTATR) = STATUS_IDLE_AND_STABLE;
	REGISTER(device, TRCOSLSR) = 0x8;
	REGISTER(device, TRCPDSR) = 0x1;
	REGISTER(device, TRCAUTHSTATUS) = 0xcc;
	REGISTER(device, TRCDEVARCH) = 0x47704a13;
	REGISTER(device, TRCDEVTYPE) = 0x13;
}

static void send(struct etm *etm, const byte_list *bytes)
{
	if (bytes->count > etm->sent)
		devices_send(etm->device, REGISTER(etm->device, TRCTRACEIDR) & 0x7f,
			     bytes->items + etm->sent, bytes->count - etm->sent);
	etm->sent = bytes->count;
}

static void enable(struct etm *etm)
{
	const struct device *device = etm->device;
	uint32_t config = REGISTER(device, TRCCONFIGR), period = REGISTER(device, TRCSYNCPR);

	if (REGISTER(device, TRCVISSCTLR) ||
	    (REGISTER(device, TRCVICTLR) & VIEW_EVENT) > VIEW_EVENT_ALWAYS)
		fail("the model has no start and stop comparators, and no ViewInst events");
	etm->options = (struct options){
		.seed = ticks,
		.branch_broadcast = config & CONFIG_BRANCH_BROADCAST,
		.cycle_threshold = config & CONFIG_CYCLE_COUNTS ? REGISTER(device, TRCCCCTLR) : 0,
		.context_ids = config & CONFIG_CONTEXT_IDS,
		.timestamps = config & CONFIG_TIMESTAMPS,
		.return_stack = config & CONFIG_RETURN_STACK,
		.sync_period = period ? UINT64_C(1) << period : 0,
	};
	etm->encoder = encoder_start(0, &cortex_a53, &etm->options);
	etm->sent = 0;
	etm->tracing = etm->within_range = false;
	encoder_synchronise(etm->encoder);
	send(etm, encoder_bytes(etm->encoder));
}

static void disable(struct etm *etm)
{
	struct stream stream = encoder_finish(etm->encoder);

	etm->encoder = NULL;
	send(etm, &stream.bytes);
	stream_free(&stream);
	truth_take_back_traced((unsigned)(etm - etms));
}

void etm_write(unsigned cpu, unsigned offset, unsigned writer)
{
	struct etm *etm = &etms[cpu];
	bool wanted = REGISTER(etm->device, TRCPRGCTLR) & 1;

	if (offset != TRCPRGCTLR || wanted == etm_is_enabled(cpu))
		return;
	if (writer != cpu)
		fail("CPU %u switched the trace unit of CPU %u", writer, cpu);
	if (wanted)
		enable(etm);
	else
		disable(etm);
	REGISTER(etm->device, TRCSTATR) = wanted ? 0 : STATUS_IDLE_AND_STABLE;
}

bool etm_is_enabled(unsigned cpu)
{
	return etms[cpu].encoder;
}

static uint64_t comparator(const struct device *device, unsigned number)
{
	return REGISTER(device, TRCACVR0 + 8 * number) |
	       (uint64_t)REGISTER(device, TRCACVR0 + 8 * number + 4) << 32;
}

/* A range includes both of its ends. */
static bool is_in_ranges(const struct device *device, uint32_t ranges, uint64_t address)
{
	for (unsigned i = 0; i < RANGES; i++)
		if (ranges >> i & 1 && address >= comparator(device, 2 * i) &&
		    address <= comparator(device, 2 * i + 1) &&
		    !(REGISTER(device, TRCACATR0 + 16 * i) & COMPARATOR_WITHOUT_EL0
								     << level_at(address)))
			return true;
	return false;
}

/* The architecture's ViewInst. */
static bool is_viewed(const struct device *device, uint64_t address)
{
	uint32_t control = REGISTER(device, TRCVICTLR), ranges = REGISTER(device, TRCVIIECTLR);

	return control & VIEW_EVENT && control & VIEW_STARTED &&
	       !(control & VIEW_WITHOUT_EL0 << level_at(address)) &&
	       (!(uint8_t)ranges || is_in_ranges(device, ranges, address)) &&
	       !is_in_ranges(device, ranges >> EXCLUDING_RANGES, address);
}

static struct step step_at(enum step_kind kind, uint64_t address, uint32_t context_id,
			   uint64_t time)
{
	return (struct step){ .kind = kind,
			      .place = { address, ISA_A64, level_at(address) },
			      .size = 4,
			      .thread_id = context_id,
			      .time = time };
}

static void end_range(struct etm *etm)
{
	etm->within_range = false;
	truth_commit_traced((unsigned)(etm - etms));
	send(etm, encoder_bytes(etm->encoder));
}

void etm_execute(unsigned cpu, const struct executed *executed)
{
	struct etm *etm = &etms[cpu];
	const struct block *block = executed->block;
	enum instruction_kind last = block->last.kind;
	uint64_t first = block->start, time;

	if (!etm->encoder || executed->end == first)
		return;
	time = atomic_fetch_add(&ticks, (executed->end - first) / 4);
	/* Once it has begun a range, a unit goes on to its end whatever the filters say. */
	for (; first < executed->end && !etm->within_range && !is_viewed(etm->device, first);
	     first += 4) {
		struct step step = step_at(STEP_UNTRACED, first, executed->context_id, time);

		if (etm->tracing)
			encoder_step(etm->encoder, &step);
		etm->tracing = false;
	}
	if (first == executed->end)
		return;
	for (uint64_t address = first; address < executed->end; address += 4) {
		struct step step = step_at(STEP_INSTRUCTION, address, executed->context_id, time++);

		if (address + 4 == block->end) {
			step.instruction = last;
			step.taken = executed->taken;
			step.link = block->last.link;
			step.exception_return = block->returns_from_exception;
		}
		encoder_step(etm->encoder, &step);
	}
	etm->tracing = etm->within_range = true;
	truth_add_traced(cpu, executed, first, time);
	if (executed->end == block->end &&
	    (last == INSN_DIRECT || last == INSN_INDIRECT || last == INSN_ISB))
		end_range(etm);
}

void etm_take_exception(unsigned cpu, uint16_t exception, uint64_t return_address,
			uint32_t context_id)
{
	struct etm *etm = &etms[cpu];
	struct step step;

	if (!etm->encoder || !etm->tracing)
		return;
	step = step_at(STEP_EXCEPTION, return_address, context_id, ticks++);
	step.exception = exception;
	encoder_step(etm->encoder, &step);
	end_range(etm);
}
