// SPDX-License-Identifier: BSD-3-Clause
#include "util/build_id.h"

#include <string.h>

#include "util/array.h"

static unsigned significant_size(const struct build_id *id)
{
	unsigned size = MIN(id->size, BUILD_ID_LONGEST);

	while (size && !id->bytes[size - 1])
		size--;
	return size;
}

bool tcsi_build_id_known(const struct build_id *id)
{
	return significant_size(id);
}

bool tcsi_build_id_equal(const struct build_id *a, const struct build_id *b)
{
	unsigned size = significant_size(a);

	return size && size == significant_size(b) && !memcmp(a->bytes, b->bytes, size);
}

struct build_id tcsi_build_id_unpadded(const struct build_id *id)
{
	unsigned size = significant_size(id);
	struct build_id plain = *id;

	if (id->size == BUILD_ID_LONGEST && size <= 16)
		plain.size = size <= 8 ? 8 : 16;
	return plain;
}

struct build_id_text tcsi_build_id_text(const struct build_id *id)
{
	static const char digits[] = "0123456789abcdef";
	struct build_id_text out = { "" };

	if (!tcsi_build_id_known(id))
		return (struct build_id_text){ "none" };
	for (size_t i = 0; i < MIN(id->size, BUILD_ID_LONGEST); i++) {
		out.text[2 * i] = digits[id->bytes[i] >> 4];
		out.text[2 * i + 1] = digits[id->bytes[i] & 15];
	}
	return out;
}
