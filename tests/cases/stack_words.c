// SPDX-License-Identifier: BSD-3-Clause
#include "stack_words.h"

#include <inttypes.h>
#include <stdlib.h>

#include <tracecs/calls.h>

#include "image/image_private.h"
#include "input/capture.h"

static void name_functions(struct tcs_capture *capture, const struct assembly *code)
{
	for (size_t i = 0; i < capture->images.count; i++) {
		for (size_t j = 0; j < code->labels.count; j++) {
			const struct label *label = &code->labels.items[j];

			if (strncmp(label->name, "at_", 3) != 0 &&
			    tcsi_image_segment_at(capture->images.items[i], label->address))
				ck_assert(tcsi_image_list_symbol(capture->images.items[i],
								 label->address, 0, label->name,
								 true));
		}
	}
}

static char *stack_words(const struct tcs_stack *stack)
{
	char *text = format_text("%s %" PRIu64 " %" PRIu64, stack->frame->name, stack->self,
				 stack->calls),
	     *longer;

	for (const struct tcs_stack *caller = stack->caller; caller; caller = caller->caller) {
		longer = format_text("%s/%s", caller->frame->name, text);
		free(text);
		text = longer;
	}
	longer = stack->tid < 0 ? format_text("stack %s", text)
				: format_text("stack %" PRId64 ":%s", stack->tid, text);
	free(text);
	return longer;
}

static text_list stacks_of(struct tcs_decoder *decoder)
{
	const struct tcs_stack *stack;
	struct tcs_call_graph *graph;
	text_list list = { 0 };

	ck_assert_ok(tcs_call_graph_new(decoder, NULL, 0, &graph));
	for (size_t i = 0; (stack = tcs_call_graph_stack_at(graph, i)); i++)
		APPEND(&list, stack_words(stack));
	tcs_call_graph_free(graph);
	text_list_sort(&list);
	return list;
}

char *compare_stacks(struct tcs_capture *capture, const struct assembly *code, text_list *expected)
{
	static const enum tcs_engine engines[] = { TCS_ENGINE_AUTO, TCS_ENGINE_AUTO,
						   TCS_ENGINE_OPENCSD };
	struct tcs_decoder *decoder;
	char *difference = NULL;

	name_functions(capture, code);
	text_list_sort(expected);
	ck_assert_ok(tcs_decoder_new(capture, &decoder));
	for (size_t i = 0; !difference && i < COUNT_OF(engines); i++) {
		text_list found;

		tcs_decoder_reset(decoder);
		ck_assert_ok(tcs_decoder_set_engine(decoder, engines[i]));
		found = stacks_of(decoder);
		difference = text_list_difference("expected", expected, "found", &found);
		text_list_free(&found);
	}
	tcs_decoder_free(decoder);
	return difference;
}
