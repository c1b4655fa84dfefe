// SPDX-License-Identifier: BSD-3-Clause
/* What a caller can ask of a decoder before its pass. */
#include "pass/decoder.h"

#include <sched.h>

struct tcs_error *tcsi_refuse_if_begun(const struct tcs_decoder *decoder)
{
	if (decoder->state == PASS_NOT_BEGUN)
		return NULL;
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "the decoder has begun a pass already; call tcs_decoder_reset() first");
}

struct tcs_error *tcs_decoder_set_engine(struct tcs_decoder *decoder, enum tcs_engine engine)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (error)
		return error;
	if ((unsigned)engine > TCS_ENGINE_VERIFY)
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown engine %d", engine);
	decoder->trace.opencsd_only = engine == TCS_ENGINE_OPENCSD;
	decoder->verify = engine == TCS_ENGINE_VERIFY;
	return NULL;
}

struct tcs_error *tcs_decoder_set_threads(struct tcs_decoder *decoder, unsigned count)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);
	cpu_set_t cpus;

	if (error)
		return error;
	if (count > MOST_THREADS)
		return tcsi_error(
			TCS_ERROR_ARGUMENT,
			"%u threads are too many; give up to %d, or 0 for one for each CPU", count,
			MOST_THREADS);
	if (!count && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		count = (unsigned)CPU_COUNT(&cpus);
	decoder->trace.threads = MAX(count, 1);
	return NULL;
}

struct tcs_error *tcs_decoder_select(struct tcs_decoder *decoder, enum tcs_selector selector,
				     int64_t value)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (error)
		return error;
	if ((unsigned)selector >= SELECTOR_COUNT)
		return tcsi_error(TCS_ERROR_ARGUMENT, "unknown selector %d", selector);
	return ARRAY_PUSH(&decoder->selection.values[selector], value) ? NULL : tcsi_error_memory();
}

struct tcs_error *tcs_decoder_select_buffer(struct tcs_decoder *decoder, const char *name)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (error)
		return error;
	return tcsi_strings_add(&decoder->selection.buffers, name) ? NULL : tcsi_error_memory();
}

struct tcs_error *tcs_decoder_set_bound(struct tcs_decoder *decoder, enum tcs_bound bound,
					const struct tcs_amount *amount)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	return error ? error : tcsi_selection_bound(&decoder->selection, bound, amount);
}

void tcs_decoder_set_progress(struct tcs_decoder *decoder, tcs_progress_function function,
			      void *data)
{
	decoder->progress.tell = function;
	decoder->progress.data = data;
}

struct tcs_error *tcs_decoder_keep_counts(struct tcs_decoder *decoder, bool keep)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (!error)
		decoder->keeps_counts = keep;
	return error;
}

struct tcs_error *tcs_decoder_merge_counts(struct tcs_decoder *decoder, bool merge)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (!error)
		decoder->merges_counts = merge;
	return error;
}
