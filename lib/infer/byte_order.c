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

/* The best over all framings. Where nothing else fits, any I-sync is enough. */
static uint64_t score_reversed(struct dump_sample *sample, size_t width, bool has_no_rival)
{
	uint64_t best = 0;

	reverse_words(sample, width);
	for (int framing = TCS_FRAMING_FRAMES; framing <= TCS_FRAMING_NONE; framing++) {
		struct score score = tcsi_framing_score(sample, (enum tcs_framing)framing, 0);

		best = MAX(best, score.valid + (has_no_rival && score.older ? LEAST_VALID : 0));
	}
	reverse_words(sample, width);
	return best;
}

struct tcs_error *tcsi_refuse_swapped(const struct buffer *buffer, struct dump_sample *sample,
				      uint64_t score, uint64_t *swapped_score)
{
	uint64_t best = MAX(LEAST_VALID, score * LEAST_RATIO);
	size_t found = 0;

	for (size_t width = 2; width <= WIDEST_WORD && (!score || best < sample->size);
	     width *= 2) {
		uint64_t valid = score_reversed(sample, width, !score);

		if (valid > best) {
			best = valid;
			found = width;
		}
	}
	if (!found)
		return NULL;
	*swapped_score = best;
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: the bytes of each %zu-bit word are swapped; save it as "
			  "little-endian%s%.0zu",
			  buffer->blob->name, found * 8,
			  buffer->text_form
				  ? ", or as single bytes"
				  : ", or mend it with objcopy -I binary --reverse-bytes=",
			  buffer->text_form ? 0 : found);
}
