// SPDX-License-Identifier: BSD-3-Clause
/* Dumps that a debugger or a script saved as big-endian words. */
#include "infer/byte_order.h"

/* Reversed words keep most of a sync and their atoms, so the wrong order can score a little. */
#define LEAST_VALID 256
#define LEAST_RATIO 4
#define WIDEST_WORD 8

static void reverse_words(struct dump_sample *sample, size_t width)
{
	for (size_t at = 0; at + width <= sample->size; at += width)
		for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
			uint8_t byte = sample->bytes[low];

			sample->bytes[low] = sample->bytes[high];
			sample->bytes[high] = byte;
		}
}

/* The best of each figure, over all framings. A width of 1 leaves the bytes as they are. */
static struct score score_reversed(struct dump_sample *sample, size_t width,
				   const struct trace_config *config)
{
	struct score best = { 0 };

	reverse_words(sample, width);
	for (int framing = TCS_FRAMING_FRAMES; framing <= TCS_FRAMING_NONE; framing++) {
		struct score score =
			tcsi_framing_score(sample, (enum tcs_framing)framing, 0, config);

		best.valid = MAX(best.valid, score.valid);
		if (score.sane_ids)
			best.older_starts = MAX(best.older_starts, score.older_starts);
	}
	reverse_words(sample, width);
	return best;
}

/* These return the width in bytes of the words that are swapped, or 0. */
static size_t judge_etm4(struct dump_sample *sample, uint64_t score,
			 const struct trace_config *config)
{
	uint64_t best = MAX(LEAST_VALID, score * LEAST_RATIO);
	size_t found = 0;

	for (size_t width = 2; width <= WIDEST_WORD && best < sample->size; width *= 2) {
		uint64_t valid = score_reversed(sample, width, config).valid;

		if (valid > best) {
			best = valid;
			found = width;
		}
	}
	return found;
}

/* Nearly any byte is a packet of ETMv3 or PTM, so only their syncs can tell. */
static uint64_t weigh_older(struct dump_sample *sample, size_t width,
			    const struct trace_config *config)
{
	struct score score = score_reversed(sample, width, config);

	return 2 * (uint64_t)score.older_starts + (config_is_etm4(config) ? 0 : score.valid);
}

static size_t judge_older(struct dump_sample *sample, const struct trace_config *config)
{
	uint64_t best = 2 * weigh_older(sample, 1, config);
	size_t found = 0;

	for (size_t width = 2; width <= WIDEST_WORD; width *= 2) {
		uint64_t weight = weigh_older(sample, width, config);

		if (weight > best) {
			best = weight;
			found = width;
		}
	}
	return found;
}

static struct tcs_error *refuse(const struct buffer *buffer, size_t found)
{
	if (!found)
		return NULL;
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: the bytes of each %zu-bit word are swapped; save it as "
			  "little-endian%s%.0zu",
			  buffer->blob->name, found * 8,
			  buffer->text_form
				  ? ", or as single bytes"
				  : ", or mend it with objcopy -I binary --reverse-bytes=",
			  buffer->text_form ? 0 : found);
}

struct tcs_error *tcsi_refuse_swapped(const struct buffer *buffer, struct dump_sample *sample,
				      uint64_t score, const struct trace_config *config)
{
	return config_is_etm4(config) ? refuse(buffer, judge_etm4(sample, score, config)) : NULL;
}

struct tcs_error *tcsi_refuse_swapped_older(const struct buffer *buffer, struct dump_sample *sample,
					    const struct trace_config *config)
{
	return refuse(buffer, judge_older(sample, config));
}
