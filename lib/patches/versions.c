// SPDX-License-Identifier: BSD-3-Clause
#include "patches/versions.h"

#include <stdlib.h>

#include "image/kernel/module.h"

/* The values of all variables, in some epochs. */
struct version {
	const struct evidence *evidence;
	const uint8_t *values;
};

/* Whether a site was written, as far as the version cares. */
static enum truth is_applied(const struct version *version, const struct kernel_file *file,
			     const struct patch_site *site)
{
	uint32_t variable = site_variable(file, site, &version->evidence->regime);

	if (variable == NO_VARIABLE)
		return TRUTH_FALSE;
	if (version->values[variable] == TRUTH_OPEN)
		return TRUTH_OPEN;
	return truth_of(version->values[variable] == truth_of(site->when));
}

static bool can_share(const struct patched_text *text, const struct version *version,
		      const struct kernel_file *file)
{
	for (size_t i = 0; text->image == file->image && i < file->table->sites.count; i++)
		if ((text->applied[i] | is_applied(version, file, &file->table->sites.items[i])) ==
		    TRUTH_BOTH)
			return false;
	return text->image == file->image;
}

/* A copy of vmlinux's code is large, and many inputs may come from one board. NULL without memory.
 */
static struct patched_text *text_for(struct code *code, const struct version *version,
				     const struct kernel_file *file)
{
	struct patched_text *text = NULL;

	for (size_t i = 0; !text && i < code->texts.count; i++)
		if (can_share(code->texts.items[i], version, file))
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
			(uint8_t)is_applied(version, file, &file->table->sites.items[i]);
	return text;
}

static bool add_file(struct code *code, struct patching *patching, const struct version *version,
		     const struct kernel_file *file)
{
	struct patched_file patched = { file->image, file->table, text_for(code, version, file),
					malloc(file->table->lasting_count) };

	if (!patched.text || !patched.values || !ARRAY_PUSH(&patching->files, patched)) {
		free(patched.values);
		return false;
	}
	for (uint32_t i = 0; i < file->table->lasting_count; i++)
		patched.values[i] = version->evidence->known[file_variable(file, i)];
	return true;
}

static bool is_in(const struct tcs_mapping *mapping, uint64_t address)
{
	return address + mapping->bias - mapping->start < mapping->end - mapping->start;
}

/*
 * Sites that were switched at a time that is not known, and a tracer's entry code that may have
 * been its twin. In a stream, a site may be switched again after all that has been read.
 */
static void doubt_sites(struct settlement *settlement, const struct kernel_file *file,
			const struct tcs_mapping *mapping)
{
	struct evidence *evidence = &settlement->evidence;
	bool goes_on = settlement->sources[0]->index->growing;
	const struct patch_table *table = file->table;
	bool tracer_is_plain = false;

	for (size_t i = first_site_from(table, mapping->start - mapping->bias);
	     i < table->sites.count && is_in(mapping, table->sites.items[i].address); i++) {
		const struct patch_site *site = &table->sites.items[i];
		uint32_t variable = site_variable(file, site, &evidence->regime);

		if (variable == NO_VARIABLE || !site->steers)
			continue;
		if (settlement->epochs.misplaced[variable] ||
		    (goes_on && is_switched(evidence, variable)))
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

static bool add_doubts(struct settlement *settlement)
{
	const struct space *space = settlement->code.space;
	struct evidence *evidence = &settlement->evidence;

	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct tcs_mapping *mapping = &space->mappings.items[i].public;
		const struct kernel_file *file = tcsi_kernel_file_of(&settlement->code, mapping);

		if (file)
			doubt_sites(settlement, file, mapping);
		doubt_stubs(evidence, mapping);
	}
	return !evidence->out_of_memory;
}

static bool add_version(struct code *code, const struct settlement *settlement,
			const uint8_t *values)
{
	const struct evidence *evidence = &settlement->evidence;
	struct version version = { evidence, values };
	struct patching *patching = ARRAY_ADD_NEW(&code->patchings);

	if (!patching)
		return false;
	patching->doubts_open_sites = evidence->unchecked;
	patching->has_tracer = evidence->regime.has_tracer;
	for (size_t i = 0; i < settlement->code.files.count; i++)
		if (!add_file(code, patching, &version, &settlement->code.files.items[i]))
			return false;
	for (size_t i = 0; i < evidence->doubts.count; i++)
		if (!ARRAY_PUSH(&patching->doubts,
				*(struct doubt *)table_entry(&evidence->doubts, i)))
			return false;
	SORT_BY_ADDRESS(&patching->doubts);
	return true;
}

bool tcsi_versions_add(struct code *code, struct settlement *settlement)
{
	const struct epochs *epochs = &settlement->epochs;
	size_t first = code->patchings.count;

	if (!add_doubts(settlement))
		return false;
	for (size_t i = 0; i < epochs->versions.count; i++)
		if (!add_version(code, settlement, epochs->versions.items[i]))
			return false;
	for (size_t i = 0; i < settlement->source_count; i++)
		settlement->sources[i]->patching = code->patchings.items[first];
	for (size_t i = 0; i < epochs->list.count; i++) {
		const struct epoch *epoch = &epochs->list.items[i];
		struct patch_change change = { epoch->start,
					       code->patchings.items[first + epoch->version] };

		if (!i || epoch[-1].source != epoch->source)
			epoch->source->patching = change.patching;
		else if (!ARRAY_PUSH(&epoch->source->patch_changes, change))
			return false;
	}
	return true;
}
