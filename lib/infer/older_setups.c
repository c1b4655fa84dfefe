// SPDX-License-Identifier: BSD-3-Clause
#include "infer/older_setups.h"

#include "infer/register_sample.h"
#include "infer/register_traits.h"
#include "protocol/older.h"
#include "protocol/sync.h"

/* A byte of these protocols is several instructions, and OpenCSD is slow to try them. */
#define SAMPLE_SIZE 16384
/* Three cores, four sizes of context ID, and cycle counts or none. */
#define MOST_SETUPS 24
/* Other trace can hold an A-sync and an I-sync by chance, but then soon goes wrong. */
#define FEWEST_BYTES_FOR_A_FAULT 32
#define COST_OF_BAD_PACKET 2U
#define NO_FIT UINT32_MAX

struct setup {
	struct trace_config config;
	uint32_t cost; /* odd and bad packets */
	size_t bytes, windows;
};

bool tcsi_protocol_is_open(const struct tcs_capture *capture)
{
	return !capture->core_given &&
	       !(capture->overrides.given &
		 ~(1U << REG_ETMCR | 1U << REG_ETMCCER | 1U << REG_ETMTRACEIDR));
}

/* Reads up to a bad packet. Its packets count only with an I-sync among them; false without one. */
static bool read_run(struct setup *setup, struct stream *stream, size_t *left)
{
	struct older_packet packet;
	struct older_parser parser;
	bool has_i_sync = false;
	uint32_t cost = 0;
	size_t size;

	tcsi_older_parser_init(&parser, &setup->config);
	while (*left && (size = stream_need(stream, OLDER_LONGEST_PACKET)) &&
	       (packet = tcsi_older_parse(&parser, stream->next, size)).kind < OLDER_BAD) {
		has_i_sync |= packet.kind == OLDER_I_SYNC;
		cost += packet.is_odd;
		stream->next += packet.size;
		*left -= MIN(*left, packet.size);
	}
	if (has_i_sync)
		setup->cost = (setup->cost == NO_FIT ? 0 : setup->cost) + cost;
	return has_i_sync;
}

static struct tcs_error *try_setup(const struct source *source, struct setup *setup)
{
	struct frame_index index = tcsi_searched_part(source);
	struct stream *stream = tcsi_stream_new(&index, source->stream_id);
	size_t left = SAMPLE_SIZE;
	enum boundary boundary;
	uint64_t skipped;

	setup->cost = NO_FIT;
	while (stream && left && tcsi_stream_next_stretch(stream, &boundary)) {
		bool found = tcsi_sync_find(stream, &setup->config, &skipped);

		while (found && left) {
			bool counts = read_run(setup, stream, &left);

			/* Nothing is skipped after a run that ends in padding. */
			found = left && tcsi_sync_find(stream, &setup->config, &skipped);
			setup->cost += counts && left && skipped ? COST_OF_BAD_PACKET : 0;
		}
	}
	setup->bytes = SAMPLE_SIZE - left;
	setup->windows = stream ? stream->window : 0;
	return tcsi_stream_close(stream);
}

struct tcs_error *tcsi_older_sample_windows(const struct source *source, size_t *windows)
{
	struct setup setup = { .config = source->config };
	struct tcs_error *error = try_setup(source, &setup);

	*windows = setup.windows;
	return error;
}

/* The units that can have traced such code, the likeliest first. Returns their number. */
static size_t list_cores(const struct source *source, enum built_for built,
			 struct trace_config cores[3])
{
	static const char *const names[][3] = {
		[BUILT_FOR_UNKNOWN] = { "cortex-a7", "cortex-a15", "cortex-m3" },
		[BUILT_FOR_A] = { "cortex-a7", "cortex-a15" },
		[BUILT_FOR_R] = { "cortex-r5" },
		[BUILT_FOR_M_V7] = { "cortex-m3" },
		[BUILT_FOR_M_V8] = { "cortex-m3" },
	};
	size_t count = 0;

	cores[0] = source->config;
	if (!config_is_etm4(cores))
		return 1;
	for (; count < COUNT_OF(*names) && names[built][count]; count++)
		tcs_error_free(tcsi_config_of_core(names[built][count], &cores[count]));
	return count;
}

static size_t list_setups(const struct source *source, const struct tcs_capture *capture,
			  enum built_for built, struct setup setups[MOST_SETUPS])
{
	/* Sizes of context ID, as ETMCR encodes them: none, and then Linux's four bytes. */
	static const uint32_t id_sizes[] = { 0, 3, 1, 2 };
	struct trace_config cores[3];
	size_t core_count = list_cores(source, built, cores), count = 0;

	for (size_t i = 0; i < core_count; i++) {
		/* A Cortex-M3 or M4 has neither. */
		bool is_fixed = register_given(&capture->overrides, REG_ETMCR) ||
				config_is_m_profile(&cores[i]);

		for (size_t j = 0; j < (is_fixed ? 1 : 2 * COUNT_OF(id_sizes)); j++) {
			struct trace_config *config = &setups[count++].config;

			*config = cores[i];
			register_set(&config->registers, REG_ETMCR,
				     id_sizes[j / 2] << ETMCR_CONTEXT_ID_SHIFT |
					     (j % 2 ? ETMCR_CYCLE_COUNTS : 0));
			tcsi_config_override(config, &capture->overrides);
		}
	}
	return count;
}

struct tcs_error *tcsi_older_setup_find(struct source_list *source_list, struct source *source,
					const struct tcs_capture *capture, enum built_for built,
					bool *found)
{
	struct setup setups[MOST_SETUPS], *best = setups;
	size_t count = list_setups(source, capture, built, setups);
	uint32_t limit;

	for (size_t i = 0; i < count; i++) {
		struct tcs_error *error = try_setup(source, &setups[i]);

		if (error)
			return error;
		best = setups[i].cost < best->cost ? &setups[i] : best;
	}
	*found = count && best->cost != NO_FIT &&
		 (!config_is_etm4(&source->config) ||
		  best->bytes >= (size_t)best->cost * FEWEST_BYTES_FOR_A_FAULT);
	if (!*found)
		return NULL;
	source->config = best->config;
	source->public.protocol = best->config.protocol;
	/* Damage can make the right one look worse, and only the code can overrule that. */
	limit = best->cost + (capture->given.count ? best->cost / 4 + COST_OF_BAD_PACKET : 0);
	for (const struct setup *other = setups; other < setups + count; other++)
		if (other != best && other->cost <= limit &&
		    !ARRAY_PUSH(&source_list->doubts,
				(struct register_doubt){ source, TRAIT_OLDER_SETUP, other->config,
							 other->cost > best->cost }))
			return tcsi_error_memory();
	return NULL;
}
