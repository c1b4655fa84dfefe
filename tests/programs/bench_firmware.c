// SPDX-License-Identifier: BSD-3-Clause
/* Cortex-M firmware that logs readings at each SysTick, and packs the log with Debian's zlib. */
#include <stddef.h>
#include <stdint.h>

#define SYSTICK_CONTROL 0xe000e010
#define SYSTICK_RELOAD 0xe000e014
#define COPROCESSOR_ACCESS 0xe000ed88
#define LOG_SIZE 16384

int compress2(uint8_t *to, unsigned long *size, const uint8_t *from, unsigned long given,
	      int level);
int uncompress(uint8_t *to, unsigned long *size, const uint8_t *from, unsigned long given);

/* What zlib needs of a C library. NOLINTBEGIN(bugprone-reserved-identifier, cert-*) */
uintptr_t __stack_chk_guard;
static uint64_t heap[40000];
static size_t heap_used;

void __stack_chk_fail(void)
{
	__builtin_trap();
}
/* NOLINTEND(bugprone-reserved-identifier, cert-*) */

int raise(int signal)
{
	return signal;
}

void *malloc(size_t size)
{
	heap_used += (size + 7) / 8;
	return heap + heap_used - (size + 7) / 8;
}

void free(void *memory)
{
	(void)memory;
}

void *memset(void *to, int byte, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile uint8_t *)to)[i] = (uint8_t)byte;
	return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile uint8_t *)to)[i] = ((const uint8_t *)from)[i];
	return to;
}

/* The linker gives `seed` its address, so that the code is the same for every seed. */
extern char seed[];
static uint32_t random_state;
static volatile uint32_t reading;

static uint32_t next_random(void)
{
	random_state = random_state * 1664525 + 1013904223;
	return random_state >> 16;
}

static void systick_handler(void)
{
	reading += next_random() % 16;
}

/* NOLINTNEXTLINE(misc-no-recursion): ten digits at most */
static __attribute__((noinline)) uint8_t *put_number(uint8_t *text, uint32_t number)
{
	if (number >= 10)
		text = put_number(text, number / 10);
	*text = (uint8_t)('0' + number % 10);
	return text + 1;
}

static void set_register(uintptr_t address, uint32_t value)
{
	*(volatile uint32_t *)address = value; /* NOLINT(performance-no-int-to-ptr) */
}

void reset_handler(void)
{
	static uint8_t text[LOG_SIZE + 16], packed[2 * LOG_SIZE];

	random_state = (uintptr_t)seed;
	set_register(COPROCESSOR_ACCESS, 0xf00000);
	set_register(SYSTICK_RELOAD, 20000);
	set_register(SYSTICK_CONTROL, 7);
	for (;; heap_used = 0) {
		unsigned long size = sizeof(packed), unpacked = sizeof(text);

		for (uint8_t *end = text; end < text + LOG_SIZE; *end++ = ',')
			end = put_number(end, reading + next_random() % 200);
		if (compress2(packed, &size, text, LOG_SIZE, 1 + (int)(next_random() % 5)) ||
		    uncompress(text, &unpacked, packed, size))
			__builtin_trap();
	}
}

static const struct {
	uintptr_t stack;
	void (*handlers[15])(void); /* exception 1 comes first */
} vectors __attribute__((section(".vectors"), used)) = {
	0x20100000,
	{ reset_handler, [14] = systick_handler },
};
