// SPDX-License-Identifier: BSD-3-Clause
/*
 * The recorder's filter on random trace from the simulator. The decoder's parser, which shares no
 * code with it, must find the same branches of the kept thread before and after, and no other's.
 */
#include <stdlib.h>
#include <string.h>

/* The simulator and the library each have a struct of this name. */
#define unit simulated_unit
#include "../sim/encoder.h"
#undef unit
#include "../sim/formatter.h"
#include "protocol/packet.h"
#include "record/perf/context_filter.h"
#include "suite.h"

#define KEPT 1001
#define STEPS 20000
#define ID 0x12

typedef LIST(uint64_t) number_list;

struct transcript {
	number_list branches; /* for each atom or exception, the last address and what it was */
	number_list times;
	unsigned strangers; /* contexts of other threads */
	unsigned overflows;
};

/* Few addresses, so that many packets refer to earlier ones. */
static struct place random_place(uint64_t *random, uint32_t thread)
{
	static const uint64_t bases[] = { 0x400000, 0x408000, 0xaaaa12340000, 0xffff9d470000 };
	bool thumb = thread == KEPT + 1 || (thread == KEPT && random_below(random, 64) == 0);

	return (struct place){ .address = bases[random_below(random, thumb ? 2 : 4)] +
					  0x124 * random_below(random, 3),
			       .isa = thumb ? ISA_T32 : ISA_A64 };
}

static step_list random_steps(uint64_t random)
{
	struct step step = { .thread_id = KEPT, .size = 4 };
	step_list steps = { 0 };

	step.place = random_place(&random, KEPT);
	while (steps.count < STEPS) {
		step.time += 1 + random_below(&random, 300);
		/* Linux changes the thread with interrupts off. */
		step.kind = random_below(&random, 40) || (steps.count &&
							  LAST(&steps)->thread_id != step.thread_id)
				    ? STEP_INSTRUCTION
				    : STEP_EXCEPTION;
		step.exception = EXCEPTION_IRQ;
		step.instruction = random_below(&random, 3) ? INSN_DIRECT : INSN_INDIRECT;
		step.taken = step.instruction == INSN_INDIRECT || random_below(&random, 2);
		APPEND(&steps, step);
		/* The kernel may be filtered out, or change the thread between two branches. */
		if (step.kind == STEP_EXCEPTION && random_below(&random, 2)) {
			step.kind = STEP_UNTRACED;
			APPEND(&steps, step);
		}
		if (step.kind != STEP_INSTRUCTION || random_below(&random, 200) == 0)
			step.thread_id = KEPT - 1 + (uint32_t)random_below(&random, 3);
		step.place = random_place(&random, step.thread_id);
	}
	return steps;
}

static void transcribe_branches(number_list *branches, const struct etm4_packet *packet,
				uint64_t address)
{
	if (packet->kind == ETM4_EXCEPTION) {
		APPEND(branches, address);
		APPEND(branches, packet->address);
	}
	for (unsigned i = 0; packet->kind == ETM4_ATOMS && i < atom_count(packet->value); i++) {
		APPEND(branches, address);
		APPEND(branches, packet->value >> i & 1);
	}
}

static struct transcript transcribe(const uint8_t *bytes, size_t size,
				    const struct simulated_unit *unit)
{
	struct trace_config config = { .protocol = TCS_PROTOCOL_ETMV4 };
	struct transcript found = { 0 };
	struct etm4_parser parser;
	struct etm4_packet packet;
	int64_t thread = -1;
	uint64_t address = 0;

	register_set(&config.registers, REG_TRCCONFIGR, unit->configr);
	register_set(&config.registers, REG_TRCIDR0, unit->idr0);
	register_set(&config.registers, REG_TRCIDR1, unit->idr1);
	register_set(&config.registers, REG_TRCIDR2, unit->idr2);
	tcsi_etm4_parser_init(&parser, &config);
	for (size_t at = 0; at < size; at += packet.size) {
		tcsi_etm4_parse(&parser, bytes + at, size - at, &packet);
		ck_assert_msg(packet.kind < ETM4_BAD, "a bad packet at %zu", at);
		if (packet.context_bytes && packet.state.context_id >= 0) {
			thread = packet.state.context_id;
			found.strangers += thread != KEPT;
		}
		if (thread == KEPT)
			transcribe_branches(&found.branches, &packet, address);
		if (packet.has_address)
			address = packet.address;
		if (packet.kind == ETM4_TIMESTAMP)
			APPEND(&found.times, packet.value);
		found.overflows += packet.kind == ETM4_OVERFLOW;
	}
	return found;
}

static bool is_kept(const void *data, uint32_t thread)
{
	return thread == *(const uint32_t *)data;
}

static bool is_subsequence(const number_list *part, const number_list *whole)
{
	size_t matched = 0;

	for (size_t i = 0; i < whole->count && matched < part->count; i++)
		matched += whole->items[i] == part->items[matched];
	return matched == part->count;
}

static void transcript_free(struct transcript *transcript)
{
	free(transcript->branches.items);
	free(transcript->times.items);
}

START_TEST(the_kept_thread_loses_nothing)
{
	struct options options = { .seed = (uint64_t)_i + 1,
				   .context_ids = true,
				   .timestamps = true,
				   .cycle_threshold = _i & 1 ? 256 : 0,
				   .sync_period = _i & 2 ? 256 : 4096,
				   .overflow_period = _i & 4 ? 3000 : 0 };
	struct simulated_unit unit = unit_describe(&options, &(struct program){ .aarch64 = true });
	struct context_filter filter = { VMID_SIZE(unit.idr2), .keeps = is_kept,
					 .data = &(uint32_t){ KEPT } };
	step_list steps = random_steps(options.seed);
	struct stream stream = encode(&steps, ID, &unit, &options);
	struct transcript before, after;
	struct sources sources = { 0 };
	byte_array kept = { 0 };

	ck_assert(tcsi_sources_add_bytes(&sources, ID, stream.bytes.items, stream.bytes.count));
	ck_assert(tcsi_filter_contexts(&filter, &sources.bytes[ID], &kept));
	ck_assert(!filter.lost && !filter.saw_no_thread);
	before = transcribe(stream.bytes.items, stream.bytes.count, &unit);
	after = transcribe(kept.items, kept.count, &unit);
	ck_assert_uint_gt(before.strangers, 100);
	ck_assert_uint_eq(after.strangers, 0);
	ck_assert_uint_eq(after.overflows, before.overflows);
	ck_assert_uint_eq(after.branches.count, before.branches.count);
	ck_assert(is_subsequence(&after.branches, &before.branches));
	ck_assert_uint_gt(after.times.count, 100);
	ck_assert(is_subsequence(&after.times, &before.times));
	transcript_free(&before);
	transcript_free(&after);
	tcsi_sources_release(&sources);
	stream_free(&stream);
	free(steps.items);
	free(kept.items);
}
END_TEST

START_TEST(trace_without_thread_ids_is_not_kept)
{
	struct options options = { .seed = 1, .sync_period = 256 };
	struct simulated_unit unit = unit_describe(&options, &(struct program){ .aarch64 = true });
	struct context_filter filter = { VMID_SIZE(unit.idr2), .keeps = is_kept,
					 .data = &(uint32_t){ 0 } };
	step_list steps = random_steps(1);
	struct stream stream = encode(&steps, ID, &unit, &options);
	struct sources sources = { 0 };
	byte_array kept = { 0 };

	ck_assert(tcsi_sources_add_bytes(&sources, ID, stream.bytes.items, stream.bytes.count));
	ck_assert(tcsi_filter_contexts(&filter, &sources.bytes[ID], &kept));
	ck_assert(filter.lost && filter.saw_no_thread);
	ck_assert_uint_eq(kept.count, 0);
	tcsi_sources_release(&sources);
	stream_free(&stream);
	free(steps.items);
	free(kept.items);
}
END_TEST

/* Through the simulator's formatter and ours, for each length of the last frame. */
START_TEST(frames_keep_each_source)
{
	uint64_t random = (uint64_t)_i + 1;
	struct tagged_byte mixed[300];
	size_t count = COUNT_OF(mixed) - (size_t)_i, next[2] = { 0 };
	struct sources first = { 0 }, second = { 0 };
	byte_array ours = { 0 };
	struct frames theirs;

	for (size_t i = 0; i < count; i++)
		mixed[i] = (struct tagged_byte){ i && random_below(&random, 20)
							 ? mixed[i - 1].id
							 : (uint8_t)(1 + random_below(&random, 2)),
						 (uint8_t)random_below(&random, 256) };
	theirs = format_frames(mixed, count);
	ck_assert(tcsi_sources_add_frames(&first, theirs.bytes.items, theirs.bytes.count));
	for (unsigned id = 1; id <= 2; id++)
		ck_assert(tcsi_format_source(&ours, id, first.bytes[id].items,
					     first.bytes[id].count));
	ck_assert(tcsi_sources_add_frames(&second, ours.items, ours.count));
	ck_assert_uint_eq(second.bytes[1].count + second.bytes[2].count, count);
	for (size_t i = 0; i < count; i++)
		ck_assert_uint_eq(second.bytes[mixed[i].id].items[next[mixed[i].id - 1]++],
				  mixed[i].value);
	tcsi_sources_release(&first);
	tcsi_sources_release(&second);
	free(theirs.bytes.items);
	free(theirs.id_changes.items);
	free(ours.items);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_kept_thread_loses_nothing, 0, 32);
	tcase_add_test(tests, trace_without_thread_ids_is_not_kept);
	tcase_add_loop_test(tests, frames_keep_each_source, 0, 32);
}
