// SPDX-License-Identifier: BSD-3-Clause
/* Cortex-M firmware that faults as FAULT says, with a handler that waits for the debugger. */
#include <stdint.h>

#define WHOLE __attribute__((noinline))

extern char stack_top[];
void reset_handler(void);

static void (*volatile callback)(void);
static volatile uint32_t sum;

static WHOLE void read_sensor(void)
{
	sum += *(volatile uint32_t *)0x70000000; /* NOLINT(performance-no-int-to-ptr): bad load */
}

static WHOLE void notify(void)
{
	callback(); /* bad call */
	sum++;
}

/* As firmware often has it, without abort(). It waits for the debugger as the handler does. */
static void hard_fault_handler(void);
static WHOLE void failed_assertion(void) __asm__("__assert_func");

static void failed_assertion(void)
{
	hard_fault_handler();
	sum++;
}

/* The core cannot take the call while interrupts are masked. */
static WHOLE void start_scheduler(void)
{
	__asm__ volatile("cpsid i; svc #0" : : : "memory"); /* bad service call */
	sum++;
}

static WHOLE void control_loop(int fault)
{
	for (int i = 0; i < 10; i++)
		sum += 3;
	if (fault == 2) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		callback = (void (*)(void))0xe0100001;
	if (fault == 3) /* NOLINTNEXTLINE(performance-no-int-to-ptr): erased flash */
		callback = (void (*)(void))0xffffffff;
	if (fault == 4)
		failed_assertion(); /* bad assertion */
	if (fault == 5)
		start_scheduler();
	if (fault)
		notify();
	read_sensor();
	sum++;
}

void reset_handler(void)
{
	static volatile int fault;

#ifdef FAULT
	fault = FAULT;
#endif
	control_loop(fault);
	sum++;
}

/* After a while, semihosting's SYS_EXIT. */
static void hard_fault_handler(void)
{
	for (int i = 0; i < 100; i++)
		sum++;
	register uint32_t r0 __asm__("r0") = 0x18;
	register uint32_t r1 __asm__("r1") = 0x20026;

	__asm__ volatile("bkpt #0xab" : : "r"(r0), "r"(r1));
}

static const struct {
	char *stack;
	void (*handlers[3])(void);
} vectors __attribute__((section(".vectors"), used)) = {
	stack_top, { reset_handler, hard_fault_handler, hard_fault_handler }
};
