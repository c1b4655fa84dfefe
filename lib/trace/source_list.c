// SPDX-License-Identifier: BSD-3-Clause
#include "trace/source_list.h"

#include <stdlib.h>

bool tcsi_source_list_add(struct source_list *source_list, const struct source *source)
{
	struct source *copy = ARRAY_ADD_NEW(&source_list->sources);

	if (!copy)
		return false;
	*copy = *source;
	copy->guests = (struct table){ 0 };
	memset(&copy->patch_changes, 0, sizeof(copy->patch_changes));
	copy->public.index = source_list->sources.count - 1;
	return true;
}

void tcsi_source_list_clear(struct source_list *source_list)
{
	for (size_t i = 0; i < source_list->indexes.count; i++) {
		tcsi_index_free(source_list->indexes.items[i]);
		free(source_list->indexes.items[i]);
	}
	for (size_t i = 0; i < source_list->sources.count; i++) {
		tcsi_table_clear(&source_list->sources.items[i]->guests);
		free(source_list->sources.items[i]->patch_changes.items);
		free(source_list->sources.items[i]);
	}
	tcsi_inferred_clear(&source_list->inferred);
	free(source_list->doubts.items);
	free(source_list->indexes.items);
	free(source_list->sources.items);
	*source_list = (struct source_list){ 0 };
}

bool tcsi_has_only_itm(const struct source_list *source_list)
{
	bool has_itm = false;

	for (size_t i = 0; i < source_list->sources.count; i++) {
		const struct source *source = source_list->sources.items[i];

		if (!source_is_itm(source) && !source->unsynchronised)
			return false;
		has_itm |= source_is_itm(source);
	}
	return has_itm;
}
