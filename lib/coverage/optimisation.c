// SPDX-License-Identifier: BSD-3-Clause
/* Whether a compilation unit was optimised, which DWARF does not say outright. */
#include <dwarf.h>
#include <string.h>

#include "coverage/builder.h"
#include "image/source/units.h"

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* GCC records its switches unless told not to, and Clang if told to. The last -O counts. */
static enum optimisation from_switches(const char *producer)
{
	enum optimisation result = strstr(producer, " -") ? OPTIMISATION_OFF : OPTIMISATION_UNKNOWN;

	while ((producer = strstr(producer, " -O"))) {
		producer += 3;
		result = *producer == '0' ? OPTIMISATION_OFF : OPTIMISATION_ON;
	}
	return result;
}

/* Clang describes call sites only when it optimises, and frames only in full debug information. */
static int judge_function(Dwarf_Die *die, void *argument)
{
	enum optimisation *result = argument;

	if (dwarf_hasattr(die, DW_AT_call_all_calls) ||
	    dwarf_hasattr(die, DW_AT_GNU_all_call_sites)) {
		*result = OPTIMISATION_ON;
		return DWARF_CB_ABORT;
	}
	if (dwarf_hasattr(die, DW_AT_frame_base))
		*result = OPTIMISATION_OFF;
	return DWARF_CB_OK;
}

static bool has_call_sites(Dwarf_Die *die)
{
	Dwarf_Half version;

	return !dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) &&
	       version >= 4;
}

/* Given a skeleton, dwarf_srclang() would seek the rest of the unit on the host. */
static bool is_assembly(Dwarf_Die *die)
{
	return !tcsi_is_skeleton(die) && dwarf_srclang(die) == DW_LANG_Mips_Assembler;
}

static void judge_unit(struct covered_unit *unit, Dwarf_Die *die)
{
	const char *producer = string_of(die, DW_AT_producer);
	bool gcc = producer && !strncmp(producer, "GNU ", 4);

	unit->optimisation = producer ? from_switches(producer) : OPTIMISATION_UNKNOWN;
	if (is_assembly(die))
		unit->optimisation = OPTIMISATION_OFF;
	else if (unit->optimisation == OPTIMISATION_UNKNOWN && !gcc && has_call_sites(die))
		dwarf_getfuncs(die, judge_function, &unit->optimisation, 0);
	unit->is_c = gcc && (starts_with(producer, "GNU C") || starts_with(producer, "GNU GIMPLE"));
	unit->is_gcc = gcc;
	unit->declared = unit->optimisation;
}

bool tcsi_unit_is_optimised(struct tcs_image *image, Dwarf_Die *die)
{
	struct covered_unit unit = { 0 };

	judge_unit(&unit, &tcsi_image_full_unit(image, die)->die);
	return unit.optimisation != OPTIMISATION_OFF;
}

struct covered_unit *tcsi_covered_unit(struct tcs_coverage *coverage, const struct binary *object,
				       Dwarf_Die *die)
{
	struct covered_unit *unit = tcsi_table_get(&coverage->units, &die);
	const char *name;
	Dwarf_Die *full;

	if (!unit || unit->object)
		return unit;
	full = &tcsi_image_full_unit(object->image, die)->die;
	name = string_of(full, DW_AT_name);
	unit->object = object;
	/* GCC calls the units of link-time optimisation <artificial>. */
	if (name && *name != '<')
		unit->name = tcsi_image_source_path(object->image, die, name);
	if (!unit->name)
		unit->name = name ? name : "<unnamed>";
	judge_unit(unit, full);
	return unit;
}

/*
 * Only in code that it optimises does GCC go on to another line without is_stmt. That shows a
 * function which a pragma or an attribute has optimised, and a unit whose switches were not
 * recorded.
 */
struct compilation tcsi_compilation_of(struct covered_unit *unit, const struct body *body)
{
	struct compilation result = { .optimisation = unit->declared };

	for (size_t i = 1; unit->is_gcc && i < body->rows.count; i++)
		if (!body->rows.items[i].statement &&
		    body->rows.items[i].line != body->rows.items[i - 1].line)
			result.optimisation = unit->optimisation = OPTIMISATION_ON;
	if (unit->is_gcc && result.optimisation == OPTIMISATION_ON)
		result.statements = tcsi_unit_singles_out_statements(unit->die) ? STATEMENTS_MARKED
										: STATEMENTS_UNTOLD;
	result.follows_source = unit->is_c && result.statements != STATEMENTS_BY_ROW;
	return result;
}
