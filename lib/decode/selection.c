// SPDX-License-Identifier: BSD-3-Clause
#include "decode/selection.h"

#include <stdlib.h>
#include <string.h>

bool tcsi_selects(const struct selection *selection, enum tcs_selector selector, int64_t value)
{
	for (size_t i = 0; i < selection->values[selector].count; i++)
		if (selection->values[selector].items[i] == value)
			return true;
	return !selection->values[selector].count;
}

bool tcsi_selects_buffer(const struct selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->buffers.count; i++)
		if (strcmp(selection->buffers.items[i], name) == 0)
			return true;
	return !selection->buffers.count;
}

void tcsi_selection_free(struct selection *selection)
{
	for (size_t i = 0; i < SELECTOR_COUNT; i++)
		free(selection->values[i].items);
	for (size_t i = 0; i < selection->buffers.count; i++)
		free(selection->buffers.items[i]);
	free(selection->buffers.items);
}
