// SPDX-License-Identifier: BSD-3-Clause
/*
 * Any packets through any code, in every protocol: the engines must agree, and counts must equal
 * events. An input is a header, some words of code, and the trace that follows a fixed start.
 */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "pass/decoder.h"

#define CODE_ADDRESS 0x1000
#define ZEROS_SIZE 0x100000

struct header {
	uint8_t core;
	uint8_t options;
	uint8_t speculation_depth;
	uint8_t old_options; /* of ETMv3 and PTM */
	uint8_t words;
};

enum option {
	WITH_RETURN_STACK = 1 << 0,
	WITH_Q = 1 << 1,
	WITH_WAITS = 1 << 2,
	WITH_COMMITS_IN_CYCLES = 1 << 3,
	WITH_SPECULATION = 1 << 4,
	WITH_ZEROS = 1 << 5, /* after the code */
	WITH_FULL_TABLE = 1 << 6,
	WITH_THUMB = 1 << 7,
};

static const char *const cores[] = { "cortex-a53", "ete", "cortex-m55", "cortex-a7", "cortex-a15" };

#define FIRST_OLD_CORE 3

static void set_registers(struct tcs_capture *capture, const struct header *header)
{
	uint32_t options = header->options, old = header->old_options;

	if (header->core >= FIRST_OLD_CORE) {
		/* Data trace, cycle counts, timestamps, the return stack and VMIDs. */
		must(tcs_capture_set_register(
			capture, "ETMCR", (old & 0x0c) | (old & 1) << 12 | (old >> 4 & 7) << 28));
		return;
	}
	must(tcs_capture_set_register(capture, "TRCCONFIGR",
				      options & WITH_RETURN_STACK ? 0x1001 : 1));
	must(tcs_capture_set_register(capture, "TRCIDR0",
				      0x08000ea1 | (options & WITH_Q ? 0x18000 : 0) |
					      (options & WITH_COMMITS_IN_CYCLES ? 0 : 1U << 29)));
	must(tcs_capture_set_register(capture, "TRCIDR2",
				      options & WITH_WAITS ? 0x80000488 : 0x488));
	must(tcs_capture_set_register(capture, "TRCIDR8",
				      options & WITH_SPECULATION ? header->speculation_depth : 0));
}

/* Synchronises at CODE_ADDRESS, which random bytes would seldom do. */
static size_t put_start(const struct header *header, uint8_t *trace)
{
	static const uint8_t a64[] = { [11] = 0x80, 1, 0, 4, 0x82, 0, 0x08, 0, 0, 0x31 },
			     t32[] = { [11] = 0x80, 1, 0, 4, 0x83, 0, 0x10, 0, 0, 0x21 };
	bool thumb = header->options & WITH_THUMB;
	const uint8_t etm3[] = { [5] = 0x80, 0x08, 0x21, thumb, 0x10, 0, 0 },
		      ptm[] = { [5] = 0x80, 0x08, thumb, 0x10, 0, 0, 0x21 };

	if (header->core < FIRST_OLD_CORE) {
		memcpy(trace, thumb ? t32 : a64, sizeof(a64));
		return sizeof(a64);
	}
	memcpy(trace, header->core == FIRST_OLD_CORE ? etm3 : ptm, sizeof(ptm));
	return sizeof(ptm);
}

static uint64_t read_instructions(struct tcs_decoder *decoder)
{
	struct tcs_event events[64];
	uint64_t instructions = 0;
	size_t count;

	while (passed(tcs_decoder_read(decoder, events, sizeof(*events), COUNT_OF(events),
				       &count)) &&
	       count) {
		for (const struct tcs_event *event = events; event < events + count; event++) {
			const struct tcs_range *range = &event->range;

			if (event->type != TCS_EVENT_RANGE)
				continue;
			REQUIRE(range->start >= range->mapping->start);
			REQUIRE(range->start < range->mapping->end);
			REQUIRE(range->count && range->start < range->end);
			REQUIRE(range->end - range->start <= 4 * (uint64_t)range->count);
			instructions += range->count;
		}
	}
	return instructions;
}

static uint64_t count_instructions(struct tcs_decoder *decoder)
{
	const struct tcs_count *count;
	uint64_t instructions = 0;

	passed(tcs_decoder_count(decoder));
	for (size_t i = 0; (count = tcs_decoder_count_at(decoder, i)); i++)
		instructions += count->times * count->range.count;
	return instructions;
}

static void compare(struct tcs_capture *capture, const struct header *header)
{
	struct tcs_decoder *decoder;
	struct tcs_health health;
	uint64_t instructions;

	must(tcs_decoder_new(capture, &decoder));
	must(tcs_decoder_set_engine(decoder, TCS_ENGINE_VERIFY));
	instructions = read_instructions(decoder);
	health = *tcs_decoder_health(decoder);
	tcs_decoder_reset(decoder);
	must(tcs_decoder_set_engine(decoder, TCS_ENGINE_AUTO));
	if (header->options & WITH_FULL_TABLE)
		decoder->trace.paths.limit = 0;
	REQUIRE(count_instructions(decoder) == instructions);
	REQUIRE(tcs_decoder_health(decoder)->suspect == health.suspect);
	REQUIRE(memcmp(tcs_decoder_health(decoder)->gaps, health.gaps, sizeof(health.gaps)) == 0);
	tcs_decoder_free(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t zeros[ZEROS_SIZE];
	struct tcs_capture *capture;
	struct header header;
	size_t code_size, start_size;
	uint8_t *trace;

	if (size < sizeof(header))
		return -1;
	memcpy(&header, data, sizeof(header));
	header.core %= COUNT_OF(cores);
	data += sizeof(header);
	size -= sizeof(header);
	code_size = 4 * (size_t)header.words;
	if (!code_size || size < code_size)
		return -1;
	trace = malloc(size + ETM4_LONGEST_PACKET);
	REQUIRE(trace);
	start_size = put_start(&header, trace);
	memcpy(trace + start_size, data + code_size, size - code_size);
	must(tcs_capture_new(&capture));
	must(tcs_capture_add_bytes(capture, "trace", trace, start_size + size - code_size));
	must(tcs_capture_set_framing(capture, TCS_FRAMING_NONE));
	must(tcs_capture_set_core(capture, cores[header.core]));
	set_registers(capture, &header);
	must(tcs_capture_add_code(capture, "code", data, code_size, CODE_ADDRESS));
	if (header.options & WITH_ZEROS)
		must(tcs_capture_add_code(capture, "zeros", zeros, sizeof(zeros),
					  CODE_ADDRESS + code_size));
	compare(capture, &header);
	tcs_capture_free(capture);
	free(trace);
	return 0;
}
