// SPDX-License-Identifier: BSD-3-Clause
#include "image/supplied.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "image/space.h"
#include "util/error.h"

struct supplied_image {
	struct image_key {
		uint64_t bytes, size, address;
	} key;
	struct tcs_image *image;
};

struct supplied {
	struct code_supplier *supplier;
	const struct tcs_context *context;
	void *tree; /* of mappings, which never overlap */
	struct table refused; /* addresses */
};

struct code_supplier *tcsi_code_supplier_new(void)
{
	struct code_supplier *supplier = calloc(1, sizeof(*supplier));

	if (supplier)
		supplier->images = TABLE_OF(struct supplied_image, struct image_key);
	return supplier;
}

void tcsi_code_supplier_free(struct code_supplier *supplier)
{
	if (!supplier)
		return;
	for (size_t i = 0; i < supplier->images.count; i++)
		tcsi_image_free(
			((struct supplied_image *)table_entry(&supplier->images, i))->image);
	tcsi_table_clear(&supplier->images);
	tcs_error_free(supplier->error);
	free(supplier);
}

struct supplied *tcsi_supplied_new(struct code_supplier *supplier,
				   const struct tcs_context *context)
{
	struct supplied *supplied = malloc(sizeof(*supplied));

	if (supplied)
		*supplied =
			(struct supplied){ supplier, context, NULL, TABLE_OF(uint64_t, uint64_t) };
	return supplied;
}

void tcsi_supplied_free(struct supplied *supplied)
{
	if (!supplied)
		return;
	tdestroy(supplied->tree, free);
	tcsi_table_clear(&supplied->refused);
	free(supplied);
}

static int compare_mappings(const void *left, const void *right)
{
	const struct tcs_mapping *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

/* One that overlaps the addresses, or NULL. */
static const struct tcs_mapping *find(const struct supplied *supplied, uint64_t start, uint64_t end)
{
	struct tcs_mapping **found = tfind(&(struct tcs_mapping){ .start = start, .end = end },
					   &supplied->tree, compare_mappings);

	return found ? *found : NULL;
}

static struct tcs_error *image_of(struct code_supplier *supplier, const struct tcs_code *code,
				  uint64_t address, struct tcs_image **image)
{
	const char *name = code->name ? code->name : "[supplied]";
	struct supplied_image *entry;
	struct tcs_error *error;

	if (!code->bytes || address - code->address >= code->size)
		return tcsi_error(
			TCS_ERROR_ARGUMENT,
			"%s: the code that was supplied for 0x%" PRIx64
			" does not hold that address; give its start and size, or return false",
			name, address);
	entry = tcsi_table_get(&supplier->images, &(struct image_key){ (uintptr_t)code->bytes,
								       code->size, code->address });
	if (!entry)
		return tcsi_error_memory();
	error = entry->image ? NULL
			     : tcsi_image_from_memory(name, code->bytes, code->size, code->address,
						      &entry->image);
	*image = entry->image;
	return error;
}

/* It takes only the addresses around the one asked for that have no code yet. */
static struct tcs_error *add(struct supplied *supplied, const struct tcs_code *code,
			     uint64_t address, uint64_t start, uint64_t end)
{
	const struct tcs_mapping *other;
	struct mapping *mapping;
	struct tcs_image *image = NULL;
	struct tcs_error *error = image_of(supplied->supplier, code, address, &image);

	if (error)
		return error;
	start = MAX(start, code->address);
	end = MIN(end, code->address + code->size);
	while ((other = find(supplied, start, end))) {
		if (other->start > address)
			end = other->start;
		else
			start = other->end;
	}
	mapping = malloc(sizeof(*mapping));
	if (!mapping)
		return tcsi_error_memory();
	*mapping = (struct mapping){
		.public = { start, end, 0, (const uint8_t *)code->bytes + (start - code->address),
			    image },
		.aarch64 = supplied->context->aarch64
	};
	if (tsearch(mapping, &supplied->tree, compare_mappings))
		return NULL; /* NOLINT(clang-analyzer-unix.Malloc): the tree has it */
	free(mapping);
	return tcsi_error_memory();
}

const struct tcs_mapping *tcsi_supplied_find(struct supplied *supplied, uint64_t address,
					     uint64_t start, uint64_t end)
{
	struct code_supplier *supplier = supplied->supplier;
	const struct tcs_mapping *mapping = find(supplied, address, address + 1);
	struct tcs_code code = { 0 };

	if (address == UINT64_MAX)
		return NULL;
	if (mapping || supplier->error || tcsi_table_find(&supplied->refused, &address))
		return mapping;
	if (supplier->supply(supplier->data, supplied->context, address, &code))
		supplier->error = add(supplied, &code, address, start, end);
	else if (!tcsi_table_get(&supplied->refused, &address))
		supplier->error = tcsi_error_memory();
	return find(supplied, address, address + 1);
}
