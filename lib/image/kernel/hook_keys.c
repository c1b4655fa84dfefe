// SPDX-License-Identifier: BSD-3-Clause
/*
 * Since Linux 6.12, each security hook has a row of slots with a static key each. The slots look
 * alike in a trace with the return stack on, but the kernel fills them in order.
 */
#include "image/kernel/patch_reader.h"

#include <stdlib.h>

#define KEY_PREFIX "security_hook_active_"
#define LONGEST_HOOK 56

struct slot {
	struct slot_key {
		char hook[LONGEST_HOOK];
		uint64_t number;
	} key;
	uint32_t variable;
};

struct slot_search {
	struct patch_reader *reader;
	struct table slots;
};

static void offer(void *data, const char *name, uint64_t address)
{
	struct slot_search *search = data;
	struct slot_key key = { 0 };
	const char *number;
	struct slot *slot;

	if (strncmp(name, KEY_PREFIX, strlen(KEY_PREFIX)) != 0)
		return;
	name += strlen(KEY_PREFIX);
	number = strrchr(name, '_');
	if (!number || number - name > LONGEST_HOOK)
		return;
	memcpy(key.hook, name, (size_t)(number - name));
	key.number = strtoul(number + 1, NULL, 10);
	slot = tcsi_table_get(&search->slots, &key);
	search->reader->out_of_memory |= !slot;
	if (slot)
		slot->variable = tcsi_patch_variable(search->reader, address, KEY_DETAIL);
}

bool tcsi_read_hook_keys(struct patch_reader *reader)
{
	struct slot_search search = { reader, TABLE_OF(struct slot, struct slot_key) };
	struct patch_table *table = reader->table;

	tcsi_visit_symbols(reader->image, offer, &search);
	if (search.slots.count) {
		table->required = calloc(table->variable_count, sizeof(*table->required));
		table->required_count = table->required ? table->variable_count : 0;
		reader->out_of_memory |= !table->required;
	}
	for (size_t i = 0; table->required && i < search.slots.count; i++) {
		struct slot slot = *(struct slot *)table_entry(&search.slots, i);
		const struct slot *before;

		slot.key.number--;
		before = tcsi_table_find(&search.slots, &slot.key);
		if (before)
			table->required[slot.variable] = before->variable;
	}
	tcsi_table_clear(&search.slots);
	return true;
}
