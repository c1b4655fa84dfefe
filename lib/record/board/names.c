// SPDX-License-Identifier: BSD-3-Clause
#include "record/board/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *tcsi_device_kind_name(enum device_kind kind)
{
	static const char names[][6] = {
		[DEVICE_OTHER] = "other", [DEVICE_UNIT] = "unit", [DEVICE_LINK] = "link",
		[DEVICE_PORT] = "port",   [DEVICE_ETB10] = "etb", [DEVICE_ETB] = "etb",
		[DEVICE_ETF] = "etf",     [DEVICE_ETR] = "etr",   [DEVICE_TRBE] = "trbe",
	};

	return names[kind];
}

bool tcsi_device_is_called(const struct board_device *device, const char *word)
{
	return strcmp(device->name, word) == 0 ||
	       strcasecmp(tcsi_device_kind_name(device->kind), word) == 0;
}

const char *tcsi_core_name(const struct board_cpu *cpu)
{
	static const struct {
		uint16_t part;
		char name[12];
	} cores[] = {
		{ 0xc05, "Cortex-A5" },   { 0xc07, "Cortex-A7" },   { 0xc08, "Cortex-A8" },
		{ 0xc09, "Cortex-A9" },   { 0xc0e, "Cortex-A17" },  { 0xc0f, "Cortex-A15" },
		{ 0xd03, "Cortex-A53" },  { 0xd04, "Cortex-A35" },  { 0xd05, "Cortex-A55" },
		{ 0xd07, "Cortex-A57" },  { 0xd08, "Cortex-A72" },  { 0xd09, "Cortex-A73" },
		{ 0xd0a, "Cortex-A75" },  { 0xd0b, "Cortex-A76" },  { 0xd0c, "Neoverse-N1" },
		{ 0xd0d, "Cortex-A77" },  { 0xd40, "Neoverse-V1" }, { 0xd41, "Cortex-A78" },
		{ 0xd44, "Cortex-X1" },   { 0xd46, "Cortex-A510" }, { 0xd47, "Cortex-A710" },
		{ 0xd48, "Cortex-X2" },   { 0xd49, "Neoverse-N2" }, { 0xd4d, "Cortex-A715" },
		{ 0xd4e, "Cortex-X3" },   { 0xd4f, "Neoverse-V2" }, { 0xd80, "Cortex-A520" },
		{ 0xd81, "Cortex-A720" }, { 0xd82, "Cortex-X4" },
	};

	for (size_t i = 0; cpu->midr >> 24 == 'A' && i < COUNT_OF(cores); i++)
		if (cores[i].part == (cpu->midr >> 4 & 0xfff))
			return cores[i].name;
	return NULL;
}

void tcsi_make_printable(char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			*text = '?';
}

const char *tcsi_unit_version(const struct board_cpu *cpu, char text[SHORT_TEXT_SIZE])
{
	static const char majors[][6] = {
		[UNIT_ETM3] = "ETMv3",
		[UNIT_PTM] = "PTMv1",
		[UNIT_ETM4] = "ETMv4",
		[UNIT_ETE] = "ETEv1",
	};
	uint32_t minor = cpu->etmidr >> 4;

	if (cpu->protocol == UNIT_ETM4)
		minor = cpu->trcidr[1] >> 4;
	else if (cpu->protocol == UNIT_ETE)
		minor = cpu->trcdevarch >> 16;
	snprintf(text, SHORT_TEXT_SIZE, "%s.%" PRIu32, majors[cpu->protocol], minor & 0xf);
	return text;
}

const char *tcsi_size_text(uint64_t bytes, char text[SHORT_TEXT_SIZE])
{
	static const char units[][6] = { "bytes", "KiB", "MiB", "GiB" };
	size_t unit = 0;

	/* Small amounts stay exact. */
	while (unit + 1 < COUNT_OF(units) && bytes && (bytes % 1024 == 0 || bytes >= 10240)) {
		bytes /= 1024;
		unit++;
	}
	snprintf(text, SHORT_TEXT_SIZE, "%" PRIu64 " %.5s", bytes, units[unit]);
	return text;
}

void tcsi_cpu_list_add(struct cpu_list *list, int number)
{
	size_t room;

	if (!list->count++ || number != list->last + 1) {
		list->first = number;
		list->run_start = strlen(list->text);
	}
	list->last = number;
	room = sizeof(list->text) - list->run_start;
	if (room < 32) {
		if (!strchr(list->text, '.'))
			snprintf(list->text + list->run_start, room, ",...");
		return;
	}
	snprintf(list->text + list->run_start, room, list->first == number ? "%s%d" : "%s%d-%d",
		 list->run_start ? "," : "", list->first, number);
}
