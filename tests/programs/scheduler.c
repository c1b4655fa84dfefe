// SPDX-License-Identifier: BSD-3-Clause
/*
 * A preemptive scheduler for a Cortex-M. Three tasks sleep in one function, and a fourth is cut by
 * every tick. With TWINS, two more have one entry function. With POLLING, sleep_ticks() spins. With
 * SHARED, two tasks are cut in one function.
 */
#include <stdint.h>

#define SYSTICK_CONTROL 0xe000e010
#define SYSTICK_RELOAD 0xe000e014
#define INTERRUPT_CONTROL 0xe000ed04
#define HANDLER_PRIORITIES 0xe000ed20
#define PENDSV_SET (1U << 28)
#define THUMB_STATE (1U << 24)
#define STACK_WORDS 1024
#define MOST_TASKS 8
#define LAST_TICK 90
#ifndef TICK_PERIOD
#define TICK_PERIOD 613
#endif

#define WHOLE __attribute__((noinline))

struct task {
	uint32_t *stack_pointer;
	uint32_t wakes; /* at this tick */
};

void reset_handler(void);
uint32_t *choose_task(uint32_t *stack_pointer);
extern char stack_top[];

static uint32_t stacks[MOST_TASKS][STACK_WORDS] __attribute__((aligned(4096)));
static struct task tasks[MOST_TASKS];
static unsigned task_count, current = MOST_TASKS - 1;
static volatile uint32_t ticks, output;

static inline __attribute__((always_inline)) volatile uint32_t *device(uintptr_t address)
{
	return (volatile uint32_t *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Semihosting's SYS_EXIT. */
static void halt(void)
{
	register uint32_t r0 __asm__("r0") = 0x18;
	register uint32_t r1 __asm__("r1") = 0x20026;

	__asm__ volatile("bkpt #0xab" : : "r"(r0), "r"(r1));
}

uint32_t *choose_task(uint32_t *stack_pointer)
{
	tasks[current].stack_pointer = stack_pointer;
	do
		current = (current + 1) % task_count;
	while (tasks[current].wakes > ticks);
	return tasks[current].stack_pointer;
}

#ifdef PSP_IN_HELPER
static __attribute__((naked, used)) void set_process_stack(void)
{
	__asm__("msr psp, r0\n\t"
		"bx lr");
}
#endif

static __attribute__((naked)) void pendsv_handler(void)
{
	__asm__("mrs r0, psp\n\t"
		"stmdb r0!, {r4-r11}\n\t"
		"bl choose_task\n\t"
		"ldmia r0!, {r4-r11}\n\t"
#ifdef PSP_IN_HELPER
		"bl set_process_stack\n\t"
#else
		"msr psp, r0\n\t"
#endif
		"mvn lr, #2\n\t"
		"bx lr");
}

static void systick_handler(void)
{
	if (++ticks == LAST_TICK)
		halt();
	*device(INTERRUPT_CONTROL) = PENDSV_SET;
}

static WHOLE void yield(void)
{
	*device(INTERRUPT_CONTROL) = PENDSV_SET;
	__asm__ volatile("dsb\n\tisb" : : : "memory");
}

static WHOLE void sleep_ticks(uint32_t count)
{
#ifdef POLLING
	for (uint32_t end = ticks + count; ticks < end;)
		yield();
#else
	tasks[current].wakes = ticks + count;
	yield();
#endif
}

static WHOLE void crc(unsigned bytes)
{
	uint32_t sum = output;

	for (unsigned bit = 0; bit < 8 * bytes; bit++)
		sum = sum & 1 ? sum >> 1 ^ 0xedb88320 : sum >> 1;
	output = sum + 1;
}

static WHOLE void scramble(unsigned rounds)
{
#ifdef SHARED
	crc(rounds / 8);
#else
	while (rounds--)
		output = output * 5 + 1;
#endif
}

static WHOLE void blink(void)
{
	output ^= ticks;
	sleep_ticks(1);
}

static WHOLE void sample(void)
{
	sleep_ticks(2);
	for (unsigned i = ticks % 5; i--;)
		output++;
}

static WHOLE void report(void)
{
	scramble(160 + ticks % 7 * 8);
	sleep_ticks(3);
	output++;
}

static WHOLE void checksum(void)
{
	crc(60 + ticks % 40);
}

static WHOLE void serve(void)
{
	sleep_ticks(1 + current % 2);
	output += current;
}

#define TASK(name, job)        \
	static void name(void) \
	{                      \
		for (;;)       \
			job(); \
	}

TASK(led_task, blink)
TASK(sensor_task, sample)
TASK(log_task, report)
TASK(flash_task, checksum)
TASK(worker_task, serve)

/* With the registers as pendsv_handler() and the exception's entry would have saved them. */
static void create(void (*entry)(void))
{
	uint32_t *frame = stacks[task_count] + STACK_WORDS - 32;

	frame[14] = (uint32_t)entry & ~1U;
	frame[15] = THUMB_STATE;
	tasks[task_count++].stack_pointer = frame;
}

void reset_handler(void)
{
	void (*const entries[])(void) = { led_task,   sensor_task, log_task,
					  flash_task, worker_task, worker_task };
#ifdef TWINS
	unsigned count = 6;
#else
	unsigned count = 4;
#endif

	for (unsigned i = 0; i < count; i++)
		create(entries[i]);
	__asm__ volatile("msr psp, %0" : : "r"(stacks[current] + STACK_WORDS));
	*device(HANDLER_PRIORITIES) = 0x00ff0000;
	*device(SYSTICK_RELOAD) = TICK_PERIOD;
	*device(SYSTICK_CONTROL) = 7;
	yield();
}

static const struct {
	char *stack;
	void (*handlers[15])(void); /* exception 1 comes first */
} vectors __attribute__((section(".vectors"), used)) = {
	stack_top + 0x10000,
	{ reset_handler, halt, halt, [13] = pendsv_handler, systick_handler },
};
