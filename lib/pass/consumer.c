// SPDX-License-Identifier: BSD-3-Clause
#include "pass/consumer.h"

#include "input/add/live.h"
#include "pass/decoder.h"

struct visitor {
	bool (*visit)(void *data, const struct tcs_event *event);
	void *data;
};

static struct pass_needs needs_of(const struct consumer *consumers, size_t count)
{
	struct pass_needs all = { .takes_paths = true };

	for (size_t i = 0; i < count; i++) {
		all.numbers |= consumers[i].needs.numbers;
		all.lead_up |= consumers[i].needs.lead_up;
		all.counts |= consumers[i].needs.counts;
		all.by_source |= consumers[i].needs.by_source;
		all.takes_paths &= consumers[i].needs.takes_paths;
		all.cycles |= consumers[i].needs.cycles;
		all.itm |= consumers[i].needs.itm;
		all.times |= consumers[i].needs.times;
	}
	return all;
}

static bool wants(const struct tcs_decoder *decoder, const struct pass_needs *needs,
		  const struct batch *batch)
{
	return (!batch->before_part || needs->lead_up) &&
	       (batch->events->type != TCS_EVENT_ITM || needs->itm) &&
	       !(decoder->has_cycles ? needs->only_without_cycles : needs->only_with_cycles);
}

static struct tcs_error *feed(struct tcs_decoder *decoder, const struct consumer *consumers,
			      size_t count)
{
	struct tcs_error *error = NULL;
	uint64_t lead_up = 0;
	struct batch batch;
	bool wanted = true;

	decoder->needs = needs_of(consumers, count);
	for (size_t i = count; i--;)
		if (consumers[i].previewer.data)
			decoder->previewer = consumers[i].previewer;
	decoder->skips_itm = !decoder->needs.itm;
	while (wanted && !(error = tcsi_pass_next(decoder, &batch)) && batch.count) {
		for (size_t i = 0; wanted && i < count; i++) {
			struct batch own = batch;

			if (consumers[i].previewer.data != decoder->previewer.data)
				own.preview = NULL;
			own.skipped += consumers[i].needs.lead_up ? 0 : lead_up;
			if (wants(decoder, &consumers[i].needs, &batch))
				wanted = consumers[i].consume(consumers[i].data, &own);
		}
		lead_up = decoder->part.lead_up_instructions;
	}
	tcsi_pass_give_up(decoder);
	decoder->previewer = (struct previewer){ 0 };
	return error;
}

static bool lacks_rest_of_stream(const struct tcs_capture *capture)
{
	return capture->is_live && !capture->stream->reader && !capture->stream->ended;
}

bool tcsi_pass_can_give_order(const struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->trace.capture;

	return decoder->state == PASS_NOT_BEGUN && !decoder->live.in_reader &&
	       !decoder->merges_counts && !capture->saved.count && !lacks_rest_of_stream(capture);
}

struct tcs_error *tcsi_pass_run(struct tcs_decoder *decoder, const struct consumer *consumers,
				size_t count)
{
	const struct tcs_capture *capture = decoder->trace.capture;
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);

	if (!error && lacks_rest_of_stream(capture))
		error = tcsi_error(
			TCS_ERROR_ARGUMENT,
			"%s: this needs all of the stream; end it first, or give it a reader",
			capture->stream->blob->name);
	for (size_t i = 0; !error && i < count; i++)
		if (!consumers[i].data)
			error = tcsi_error_memory();
	if (!error)
		error = feed(decoder, consumers, count);
	for (size_t i = 0; i < count; i++)
		if (consumers[i].data && consumers[i].finish)
			error = consumers[i].finish(consumers[i].data, error);
	return error;
}

static bool visit_each(void *data, const struct batch *batch)
{
	const struct visitor *visitor = data;

	for (size_t i = 0; i < batch->count; i++)
		if (!visitor->visit(visitor->data, &batch->events[i]))
			return false;
	return true;
}

struct tcs_error *tcsi_pass_visit(struct tcs_decoder *decoder, bool itm,
				  bool (*visit)(void *data, const struct tcs_event *event),
				  void *data)
{
	struct visitor visitor = { visit, data };

	return pass_run_one(
		decoder,
		(struct consumer){ .data = &visitor, .consume = visit_each, .needs.itm = itm });
}
