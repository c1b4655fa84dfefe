// SPDX-License-Identifier: BSD-3-Clause
#include "assembly.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "case_file.h"

static const struct instruction_set {
	const char *name;
	const char *tools;
	const char *preamble;
} sets[] = {
	{ "a64", "aarch64-linux-gnu", ".arch armv8.5-a" },
	{ "a32", "arm-linux-gnueabihf", ".syntax unified; .arch armv8-a; .arm" },
	{ "t32", "arm-linux-gnueabihf", ".syntax unified; .arch armv8.1-m.main; .thumb" },
};

static const struct instruction_set *take_set(const char **header)
{
	const struct instruction_set *set = sets, *end = sets + sizeof(sets) / sizeof(*sets);

	while (set < end && !take_word(header, set->name))
		set++;
	ck_assert_msg(set < end, "no such instruction set: '%s'", *header);
	return set;
}

/* Reads assembly, and prints its labels and bytes in the same three columns. */
static const char script[] = "set -e; d=$(mktemp -d); trap 'rm -r \"$d\"' EXIT; cd \"$d\"\n"
			     "printf '%s\\n' \"$SOURCE\" | $TOOLS-as -o code.o\n"
			     "$TOOLS-ld -Ttext=$ADDRESS -e $ADDRESS -o code code.o\n"
			     "$TOOLS-objcopy -O binary -j .text code code.bin\n"
			     "$TOOLS-nm code\n"
			     "od -An -v -tx1 -w1 code.bin | sed 's/$/ = byte/'\n";

static void export_source(const struct instruction_set *set, const text_list *lines)
{
	char *source = format_text("%s", set->preamble);

	for (size_t i = 1; i < lines->count; i++) {
		char *longer = format_text("%s\n%s", source, lines->items[i]);

		free(source);
		source = longer;
	}
	setenv("SOURCE", source, 1);
	free(source);
}

struct assembly assemble(const text_list *lines)
{
	const char *header = lines->items[0];
	const struct instruction_set *set = take_set(&header);
	struct assembly assembly = { 0 };
	char name[64], kind;
	uint64_t value;
	FILE *output;

	export_source(set, lines);
	setenv("TOOLS", set->tools, 1);
	setenv("ADDRESS", header, 1);
	assembly.address = take_number(&header);
	output = popen(script, "r");
	ck_assert_ptr_nonnull(output);
	while (fscanf(output, "%" SCNx64 " %c %63s", &value, &kind, name) == 3)
		if (kind == '=')
			APPEND(&assembly.bytes, (uint8_t)value);
		else
			APPEND(&assembly.labels, (struct label){ format_text("%s", name), value });
	ck_assert_msg(pclose(output) == 0, "cannot assemble; this needs binutils-%s", set->tools);
	return assembly;
}

void assembly_free(struct assembly *assembly)
{
	for (size_t i = 0; i < assembly->labels.count; i++)
		free(assembly->labels.items[i].name);
	free(assembly->labels.items);
	free(assembly->bytes.items);
}

static char *resolve_word(const struct assembly *assembly, const char *word)
{
	size_t size = strcspn(word, "+");

	for (size_t i = 0; i < assembly->labels.count; i++) {
		const struct label *label = &assembly->labels.items[i];

		if (strlen(label->name) == size && strncmp(label->name, word, size) == 0)
			return format_text("0x%" PRIx64,
					   label->address +
						   (uint64_t)strtoull(word + size, NULL, 0));
	}
	return format_text("%s", word);
}

void resolve_labels(const struct assembly *assembly, text_list *statements)
{
	for (size_t i = 0; i < statements->count; i++) {
		char *rest = statements->items[i], *result = format_text("%s", strsep(&rest, " "));

		while (rest) {
			char *word = resolve_word(assembly, strsep(&rest, " "));
			char *longer = format_text("%s %s", result, word);

			free(word);
			free(result);
			result = longer;
		}
		free(statements->items[i]);
		statements->items[i] = result;
	}
}
