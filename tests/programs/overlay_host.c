// SPDX-License-Identifier: BSD-3-Clause
/* A bare-metal program that copies overlays into one slot and calls them, as `schedule` says. */
#include <stdint.h>

#ifndef SCHEDULE
#define SCHEDULE "01"
#endif
#define PSCI_SYSTEM_OFF 0x84000008

typedef unsigned overlay_entry(unsigned round, unsigned (*mix)(unsigned));

/* The linker is given these. */
extern uint32_t slot[];
extern const uint32_t overlay_0[], overlay_0_end[], overlay_1[], overlay_1_end[];
overlay_entry slot_entry;

/* As data, it leaves the code the same in every build. */
static volatile char schedule[16] = SCHEDULE;
static volatile unsigned result;

static unsigned mix(unsigned value)
{
	return value * 2654435761U >> 20;
}

static void load(const uint32_t *from, const uint32_t *end)
{
	for (volatile uint32_t *to = slot; from < end; from++)
		*to++ = *from;
	__asm__ volatile("dsb sy; ic iallu; dsb sy; isb" : : : "memory");
}

static __attribute__((used)) void run(void)
{
	for (unsigned i = 0; schedule[i]; i++) {
		if (schedule[i] == '0')
			load(overlay_0, overlay_0_end);
		else
			load(overlay_1, overlay_1_end);
		for (unsigned round = 0; round < 40; round++)
			result += slot_entry(round, mix);
	}
	__asm__ volatile("mov x0, %0; hvc #0" : : "r"((uint64_t)PSCI_SYSTEM_OFF) : "x0");
}

__asm__(".text\n.global _start\n_start: mov x0, #0x40300000; mov sp, x0; b run");
