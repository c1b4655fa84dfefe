// SPDX-License-Identifier: BSD-3-Clause
#include "patches/patches.h"

#include <inttypes.h>
#include <stdlib.h>

#include "patches/guests.h"
#include "patches/pins.h"
#include "patches/versions.h"

/* It has not if a copy of memory hides the files' code. */
static bool met_sites(const struct settlement *settlement)
{
	for (uint32_t i = 0; i < settlement->code.variable_count; i++)
		if (settlement->evidence.seen[i])
			return true;
	return false;
}

static void note_settlement(const struct settlement *settlement, struct inferred *inferred,
			    struct notes *notes)
{
	const struct evidence *evidence = &settlement->evidence;
	const char *name = source_file_name(settlement->sources[0]);

	for (size_t i = 0; i < settlement->code.files.count; i++) {
		const struct kernel_file *file = &settlement->code.files.items[i];

		if (file->table->unread)
			tcsi_warn(notes,
				  "%s: its table of %s has a layout that is not understood, so all "
				  "of its code is suspect; give a copy of the running kernel's "
				  "memory",
				  tcs_image_path(file->image), file->table->unread);
	}
	if (met_sites(settlement))
		tcsi_note(&inferred->phrases, "the kernel's patches");
	if (evidence->regime.has_tracer)
		tcsi_note(&inferred->phrases, "ftrace may be on");
	if (evidence->regime.changing)
		tcsi_note(&inferred->phrases, "kernel code that changes during the trace");
	if (settlement->has_given_hints && !evidence->regime.uses_hints)
		tcsi_warn(notes,
			  "%s: the trace contradicts the pinned patches or the CPU's name, so they "
			  "were not used to settle the kernel's patches; give only those of "
			  "its own boot",
			  name);
	if (evidence->failures)
		tcsi_warn(notes,
			  "%s: %" PRIu64
			  " stretch%s of its kernel trace fit%s no way of patching the "
			  "code: the trace is damaged, another build ran, or code was changed by "
			  "other means, as by a BPF trampoline",
			  name, evidence->failures, evidence->failures == 1 ? "" : "es",
			  evidence->failures == 1 ? "s" : "");
}

static bool add_pins(const struct settlement *settlement, struct inferred *inferred)
{
	for (size_t i = 0; i < settlement->code.files.count; i++) {
		char *pin = tcsi_pin_write(&settlement->code.files.items[i],
					   settlement->evidence.known);

		if (!pin)
			return false;
		if (*pin)
			tcsi_note(&inferred->options, "--patches=%s", pin);
		free(pin);
	}
	return true;
}

/* The sources of one input, and what is learnt of all inputs. */
struct inference {
	struct code *code;
	struct source_list *source_list;
	ARRAY(struct source *) sources;
	bool *pins_used;
	bool is_only_input;
};

static bool publish(struct inference *inference, struct settlement *settlement)
{
	const struct strings *pins = &settlement->capture->pins;
	struct code *code = inference->code;

	if (!tcsi_versions_add(code, settlement) ||
	    (inference->is_only_input && !add_pins(settlement, &inference->source_list->inferred)))
		return false;
	for (size_t i = 0; i < pins->count; i++)
		for (size_t j = 0; j < settlement->code.files.count; j++)
			inference->pins_used[i] |=
				tcsi_pin_read(&settlement->code.files.items[j], pins->items[i],
					      settlement->evidence.known);
	code->explorations += settlement->explorations;
	note_settlement(settlement, &inference->source_list->inferred, code->notes);
	return true;
}

static bool has_kernel_code(const struct space *space,
			    bool (*is_wanted)(const struct tcs_image *image))
{
	for (size_t i = 0; i < space->mappings.count; i++)
		if (is_wanted(space->mappings.items[i].public.image))
			return true;
	return false;
}

static struct tcs_error *settle_input(struct inference *inference, const struct space *space)
{
	struct settlement settlement = { .capture = inference->code->capture,
					 .sources = inference->sources.items,
					 .source_count = inference->sources.count };
	struct tcs_error *error =
		tcsi_kernel_code_init(&settlement.code, space) ? NULL : tcsi_error_memory();

	if (!error && settlement.code.files.count) {
		error = tcsi_settle(&settlement);
		if (!error && !publish(inference, &settlement))
			error = tcsi_error_memory();
	}
	tcsi_settlement_clear(&settlement);
	return error;
}

static struct tcs_error *infer_input(struct inference *inference)
{
	const struct source *first = inference->sources.items[0];
	const struct recording *recording = first->index->buffer->recording;
	bool settles, ran = false;
	const struct space *space;
	struct tcs_error *error;
	struct code_view view;

	tcsi_code_kernel_view(first, &view);
	error = tcsi_code_space(inference->code, &view, NULL, &space);
	if (error || (!recording && !has_kernel_code(space, image_is_kernel)))
		return error;
	settles = has_kernel_code(space, tcsi_has_patches) &&
		  !(recording && tcsi_recording_hints(recording)->user_only);
	for (size_t i = 0; !error && i < inference->sources.count; i++) {
		error = tcsi_guests_find(inference->sources.items[i], &view, space, settles);
		ran |= inference->sources.items[i]->kernel_level > 0;
	}
	return error || !settles || !ran ? error : settle_input(inference, space);
}

static struct tcs_error *infer_inputs(struct inference *inference)
{
	struct source **sources = inference->source_list->sources.items;
	size_t count = inference->source_list->sources.count;
	struct tcs_error *error = NULL;

	for (size_t first = 0, end; !error && first < count; first = end) {
		inference->sources.count = 0;
		for (end = first; end < count && sources[end]->index->buffer->input ==
							 sources[first]->index->buffer->input;
		     end++)
			if (config_is_etm4(&sources[end]->config) &&
			    sources[end]->config.profile == PROFILE_A &&
			    !ARRAY_PUSH(&inference->sources, sources[end]))
				return tcsi_error_memory();
		inference->is_only_input = end - first == count;
		if (inference->sources.count)
			error = infer_input(inference);
	}
	return error;
}

struct tcs_error *tcsi_patches_infer(struct code *code, struct source_list *source_list)
{
	const struct strings *pins = &code->capture->pins;
	struct inference inference = { code, source_list,
				       .pins_used = calloc(pins->count + 1, sizeof(bool)) };
	struct tcs_error *error =
		inference.pins_used ? infer_inputs(&inference) : tcsi_error_memory();

	for (size_t i = 0; !error && i < code->texts.count; i++)
		if (!tcsi_patched_text_write(code->texts.items[i]))
			error = tcsi_error_memory();
	for (size_t i = 0; !error && i < pins->count; i++)
		if (!inference.pins_used[i])
			tcsi_warn(code->notes,
				  "the pinned patches %.*s were not used: they are of a kernel or "
				  "module that is not in this decode; give the file that they "
				  "were settled with",
				  PIN_DIGITS, pins->items[i]);
	free(inference.sources.items);
	free(inference.pins_used);
	return error;
}
