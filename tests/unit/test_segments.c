// SPDX-License-Identifier: BSD-3-Clause
/* Stacks that follow paths by their segments are those that follow OpenCSD's ranges one by one. */
#define put_bytes put_bytes_of_simulator
#include "decoding.h"
#undef put_bytes

#include <limits.h>
#include <unistd.h>

#include "analysis/stacks/segments.h"
#include "analysis/stacks/threads.h"

enum way {
	BY_RANGES,
	BY_SEGMENTS,
	WITHOUT_ROOM,
};

struct record {
	uint64_t digest, position, calls;
	unsigned restarts;
	struct consumer stacks;
};

static void mix(struct record *record, uint64_t value)
{
	record->digest = table_mix(record->digest, value);
}

static bool enter(void *data, struct thread *thread)
{
	struct stack_frame *frame = thread_top(thread);
	struct record *record = data;

	mix(record, frame->routine->start);
	mix(record, frame->entry);
	mix(record, frame->site);
	mix(record, frame->return_address);
	mix(record, frame->work);
	mix(record, record->position);
	frame->watched = ++record->calls % 2;
	return true;
}

static bool leave(void *data, struct thread *thread, enum frame_exit how)
{
	mix(data, how);
	mix(data, thread_top(thread)->marks);
	mix(data, thread_work(thread));
	return true;
}

static bool run(void *data, struct thread *thread, const struct frame_run *ranges)
{
	for (unsigned i = 0; i < ranges->range_count; i++) {
		mix(data, run_range(ranges, i).start);
		mix(data, run_range(ranges, i).count);
		mix(data, thread->frames.count);
	}
	return true;
}

static bool consume_without_room(void *data, const struct batch *batch)
{
	struct record *record = data;
	struct segments *segments = ((struct stacks *)record->stacks.data)->segments;

	if (segments->items && segments->count < MOST_SEGMENTS - 100) {
		segments->count = MOST_SEGMENTS - 100;
		record->restarts++;
	}
	return record->stacks.consume(record->stacks.data, batch);
}

static struct tcs_error *finish(void *data, struct tcs_error *error)
{
	const struct record *record = data;

	return record->stacks.finish(record->stacks.data, error);
}

static struct record follow(const char *trace, const char *elf, enum way way)
{
	struct session session = session_open(trace, elf);
	struct record record = { 0 };
	struct stack_observer observer = { .data = &record,
					   .enter = enter,
					   .leave = leave,
					   .run = run,
					   .position = &record.position };
	struct consumer consumer = record.stacks = tcsi_stacks_consumer(session.decoder, &observer);

	if (way == BY_RANGES)
		ck_assert_ok(tcs_decoder_set_engine(session.decoder, TCS_ENGINE_OPENCSD));
	if (way == WITHOUT_ROOM)
		consumer = (struct consumer){ &record, consume_without_room, finish,
					      .needs = consumer.needs };
	ck_assert_ok(pass_run_one(session.decoder, consumer));
	session_close(&session);
	return record;
}

/* Returns how often the table of segments was made full. */
static unsigned compare_ways(const char *trace, const char *elf)
{
	struct record expected = follow(trace, elf, BY_RANGES),
		      cramped = follow(trace, elf, WITHOUT_ROOM);

	ck_assert_uint_gt(expected.calls, 100);
	ck_assert_uint_eq(follow(trace, elf, BY_SEGMENTS).digest, expected.digest);
	ck_assert_uint_eq(cramped.digest, expected.digest);
	return cramped.restarts;
}

START_TEST(fixtures_give_the_same_stacks)
{
	static const char *const inputs[][2] = {
		{ "fixtures/sort", "fixtures/sort/sort" },
		{ "fixtures/threads", "fixtures/threads/threads" },
		{ "fixtures/kernel", "fixtures/kernel/vmlinux" },
		{ "fixtures/firmware", "fixtures/firmware/firmware.elf" },
	};
	char trace[PATH_MAX];
	unsigned most = 0;

	for (size_t i = 0; i < COUNT_OF(inputs); i++) {
		unsigned restarts;

		snprintf(trace, sizeof(trace), "%s", source_path(inputs[i][0]));
		restarts = compare_ways(trace, inputs[i][1]);
		most = MAX(most, restarts);
	}
	ck_assert_uint_gt(most, 1);
}
END_TEST

START_TEST(a_stripped_compiler_gives_the_same_stacks)
{
	ck_assert_uint_gt(compare_ways(snapshot_path("bugfix-exact-match"), NULL), 10);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, fixtures_give_the_same_stacks);
	if (access(snapshot_path("bugfix-exact-match"), F_OK) == 0)
		tcase_add_test(tests, a_stripped_compiler_gives_the_same_stacks);
	else
		puts("skipped: hardware trace; set TRACECS_CAPTURES");
}
