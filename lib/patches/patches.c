// SPDX-License-Identifier: BSD-3-Clause
#include "patches/patches.h"

#include <inttypes.h>
#include <stdlib.h>

#include "image/kernel/module.h"
#include "patches/guests.h"
#include "patches/pins.h"
#include "patches/settle.h"

/* Whether a site was written, as far as the input cares. */
static enum truth is_applied(const struct evidence *evidence, const struct kernel_file *file,
			     const struct patch_site *site)
{
	uint32_t variable = site_variable(file, site, &evidence->regime);

	if (variable == NO_VARIABLE)
		return TRUTH_FALSE;
	if (evidence->chosen[variable] == TRUTH_OPEN)
		return TRUTH_OPEN;
	return truth_of(evidence->chosen[variable] == truth_of(site->when));
}

static bool can_share(const struct patched_text *text, const struct evidence *evidence,
		      const struct kernel_file *file)
{
	for (size_t i = 0; text->image == file->image && i < file->table->sites.count; i++)
		if ((text->applied[i] | is_applied(evidence, file, &file->table->sites.items[i])) ==
		    (TRUTH_FALSE | TRUTH_TRUE))
			return false;
	return text->image == file->image;
}

/* A copy of vmlinux's code is large, and many inputs may come from one board. NULL without memory.
 */
static struct patched_text *text_for(struct code *code, const struct evidence *evidence,
				     const struct kernel_file *file)
{
	struct patched_text *text = NULL;

	for (size_t i = 0; !text && i < code->texts.count; i++)
		if (can_share(code->texts.items[i], evidence, file))
			text = code->texts.items[i];
	if (!text) {
		text = tcsi_patched_text_new(file->image);
		if (!text || !ARRAY_PUSH(&code->texts, text)) {
			tcsi_patched_text_free(text);
			return NULL;
		}
	}
	for (size_t i = 0; i < file->table->sites.count; i++)
		text->applied[i] |=
			(uint8_t)is_applied(evidence, file, &file->table->sites.items[i]);
	return text;
}

static bool add_file(struct code *code, struct patching *patching, const struct evidence *evidence,
		     const struct kernel_file *file)
{
	struct patched_file patched = { file->image, file->table, text_for(code, evidence, file),
					malloc(file->table->lasting_count) };

	if (!patched.text || !patched.values || !ARRAY_PUSH(&patching->files, patched)) {
		free(patched.values);
		return false;
	}
	for (uint32_t i = 0; i < file->table->lasting_count; i++)
		patched.values[i] = evidence->known[file_variable(file, i)];
	return true;
}

static bool is_in(const struct tcs_mapping *mapping, uint64_t address)
{
	return address + mapping->bias - mapping->start < mapping->end - mapping->start;
}

/* Sites that changed during the trace, and a tracer's entry code that may have been its twin. */
static void doubt_sites(struct evidence *evidence, const struct kernel_file *file,
			const struct tcs_mapping *mapping)
{
	const struct patch_table *table = file->table;
	bool tracer_is_plain = false;

	for (size_t i = first_site_from(table, mapping->start - mapping->bias);
	     i < table->sites.count && is_in(mapping, table->sites.items[i].address); i++) {
		const struct patch_site *site = &table->sites.items[i];
		uint32_t variable = site_variable(file, site, &evidence->regime);

		if (variable == NO_VARIABLE || !site->steers)
			continue;
		if (evidence->seen[variable] == (TRUTH_FALSE | TRUTH_TRUE))
			tcsi_evidence_doubt(evidence, site->address + mapping->bias,
					    REACH_NEXT_ADDRESS);
		tracer_is_plain |= site->variable >= table->plain_tracers[0] &&
				   site->variable < table->plain_tracers[1] &&
				   evidence->chosen[variable] == TRUTH_TRUE;
	}
	if (table->unsure_tracer && is_in(mapping, table->unsure_tracer) && !tracer_is_plain)
		tcsi_evidence_doubt(evidence, table->unsure_tracer + mapping->bias, 1);
}

static void doubt_stubs(struct evidence *evidence, const struct tcs_mapping *mapping)
{
	const struct module_links *links = mapping->image->links;

	for (size_t i = 0; links && mapping->bytes == links->plt && i < links->stubs.count; i++)
		if (!links->stubs.items[i].certain)
			tcsi_evidence_doubt(evidence, links->stubs.items[i].offset + mapping->bias,
					    1);
}

static bool add_doubts(struct patching *patching, struct settlement *settlement)
{
	const struct space *space = settlement->code.space;
	struct evidence *evidence = &settlement->evidence;

	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct tcs_mapping *mapping = &space->mappings.items[i].public;
		const struct kernel_file *file = tcsi_kernel_file_of(&settlement->code, mapping);

		if (file)
			doubt_sites(evidence, file, mapping);
		doubt_stubs(evidence, mapping);
	}
	for (size_t i = 0; i < evidence->doubts.count; i++)
		if (!ARRAY_PUSH(&patching->doubts,
				*(struct doubt *)table_entry(&evidence->doubts, i)))
			return false;
	SORT_BY_ADDRESS(&patching->doubts);
	return !evidence->out_of_memory;
}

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
	const char *name = settlement->sources[0]->index->buffer->blob->name;

	for (size_t i = 0; i < settlement->code.files.count; i++) {
		const struct kernel_file *file = &settlement->code.files.items[i];

		if (file->table->unread)
			tcsi_warn(notes,
				  "%s: its table of %s has a layout that is not understood, so all "
				  "of "
				  "its code is suspect; give a copy of the running kernel's memory",
				  tcs_image_path(file->image), file->table->unread);
	}
	if (met_sites(settlement))
		tcsi_note(&inferred->phrases, "the kernel's patches");
	if (evidence->regime.has_tracer)
		tcsi_note(&inferred->phrases, "ftrace may be on");
	if (evidence->regime.changing)
		tcsi_note(&inferred->phrases, "kernel code that changes during the trace");
	if (settlement->has_given_hints && !evidence->regime.uses_hints)
		tcsi_warn(
			notes,
			"%s: the trace contradicts the pinned patches or the CPU's name, so they "
			"were "
			"not used to settle the kernel's patches; give only those of its own boot",
			name);
	if (evidence->failures)
		tcsi_warn(notes,
			  "%s: %" PRIu64
			  " stretch%s of its kernel trace fit%s no way of patching the "
			  "code: the trace is damaged, another build ran, or code was changed by "
			  "other "
			  "means, as by a BPF trampoline",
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
	struct patching *patching = calloc(1, sizeof(*patching));
	const struct strings *pins = &settlement->capture->pins;
	struct code *code = inference->code;

	if (!patching || !ARRAY_PUSH(&code->patchings, patching)) {
		free(patching);
		return false;
	}
	patching->doubts_open_sites = settlement->evidence.unchecked;
	patching->has_tracer = settlement->evidence.regime.has_tracer;
	for (size_t i = 0; i < settlement->source_count; i++)
		settlement->sources[i]->patching = patching;
	for (size_t i = 0; i < settlement->code.files.count; i++)
		if (!add_file(code, patching, &settlement->evidence,
			      &settlement->code.files.items[i]))
			return false;
	if (!add_doubts(patching, settlement) ||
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
	tcsi_evidence_clear(&settlement.evidence);
	tcsi_kernel_code_clear(&settlement.code);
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
				  "module "
				  "that is not in this decode; give the file that they were "
				  "settled with",
				  PIN_DIGITS, pins->items[i]);
	free(inference.sources.items);
	free(inference.pins_used);
	return error;
}
