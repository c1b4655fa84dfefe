// SPDX-License-Identifier: BSD-3-Clause
#include "flow/counters.h"

#include <stdlib.h>
#include <string.h>

#include "flow/count_table.h"

#define COUNTS_LIMIT ((size_t)64 << 20)

struct binding_key {
	const struct context *context;
	const struct tcs_mapping *mapping;
};

struct binding_entry {
	struct binding_key key;
	struct binding *binding;
};

void tcsi_counters_init(struct counters *counters, struct table *block_cache,
			struct table *count_table)
{
	*counters = (struct counters){
		.block_cache = block_cache,
		.count_table = count_table,
		.bindings = TABLE_OF(struct binding_entry, struct binding_key),
		.limit = COUNTS_LIMIT,
	};
}

static struct binding *binding_at(const struct counters *counters, size_t index)
{
	return ((struct binding_entry *)table_entry(&counters->bindings, index))->binding;
}

void tcsi_counters_clear(struct counters *counters)
{
	for (size_t i = 0; i < counters->bindings.count; i++) {
		struct binding *binding = binding_at(counters, i);

		if (binding)
			free(binding->counts.items);
		free(binding);
	}
	tcsi_table_clear(&counters->bindings);
	free(counters->jumps.items);
	memset(&counters->jumps, 0, sizeof(counters->jumps));
	counters->size = 0;
}

struct binding *tcsi_counters_bind(struct counters *counters, const struct context *context,
				   const struct tcs_mapping *mapping, struct code_span rules)
{
	struct binding_key key = { context, mapping };
	struct binding_entry *entry = tcsi_table_get(&counters->bindings, &key);
	uint64_t base = MIN(span_base(mapping), mapping->end);
	struct block_table *table;

	if (!entry || entry->binding)
		return entry ? entry->binding : NULL;
	rules.bytes = mapping->bytes + (base - mapping->start);
	rules.patching = image_is_kernel(mapping->image) ? context->space->patching : NULL;
	rules.words = (uint32_t)MIN((mapping->end - base) / 4, UINT32_MAX);
	table = tcsi_block_table(counters->block_cache, rules);
	entry->binding = table ? malloc(sizeof(*entry->binding)) : NULL;
	if (entry->binding)
		*entry->binding =
			(struct binding){ .context = context, .mapping = mapping, .table = table };
	return entry->binding;
}

bool tcsi_counters_cover(struct counters *counters, struct binding *binding)
{
	size_t edges = binding->table->links.count, before;

	if (binding->counts.count >= edges)
		return true;
	if (counters->size > counters->limit && !tcsi_counters_drain(counters))
		return false;
	before = binding->counts.count;
	if (!ARRAY_RESERVE(&binding->counts, edges - before))
		return false;
	binding->counts.count = binding->counts.capacity;
	memset(binding->counts.items + before, 0,
	       (binding->counts.count - before) * sizeof(uint64_t));
	counters->size += (binding->counts.count - before) * sizeof(uint64_t);
	return true;
}

void tcsi_counters_join(struct counters *counters, const struct joiner *joiner)
{
	while (counters->jumps.count) {
		struct jump jump = counters->jumps.items[--counters->jumps.count];
		const struct tcs_mapping *mapping = jump.binding->mapping;
		const struct block_table *table = jump.binding->table;
		struct join *join = &table->joins.items[jump.edge];
		struct tcs_range from = edge_range(table, jump.edge, mapping);
		struct tcs_range to = edge_range(table, 2 * join->link, mapping);

		join->ends = !joiner->allows(joiner->data, &from, &to);
	}
}

void tcsi_counters_zero(struct counters *counters)
{
	for (size_t i = 0; i < counters->bindings.count; i++) {
		struct binding *binding = binding_at(counters, i);

		if (binding && binding->counts.count)
			memset(binding->counts.items, 0, binding->counts.count * sizeof(uint64_t));
	}
}

static bool collect_binding(struct table *count_table, struct binding *binding)
{
	for (size_t edge = 0; edge < binding->counts.count; edge++) {
		struct tcs_range range;

		if (!binding->counts.items[edge])
			continue;
		range = edge_range(binding->table, (uint32_t)edge, binding->mapping);
		if (!tcsi_count_table_add(count_table, &binding->context->public, &range,
					  binding->counts.items[edge]))
			return false;
		binding->counts.items[edge] = 0;
	}
	return true;
}

bool tcsi_counters_collect(struct counters *counters)
{
	bool ok = true;

	for (size_t i = 0; ok && i < counters->bindings.count; i++)
		if (binding_at(counters, i))
			ok = collect_binding(counters->count_table, binding_at(counters, i));
	return ok;
}

bool tcsi_counters_drain(struct counters *counters)
{
	bool ok = tcsi_counters_collect(counters);

	for (size_t i = 0; i < counters->bindings.count; i++) {
		struct binding *binding = binding_at(counters, i);

		if (!binding)
			continue;
		free(binding->counts.items);
		memset(&binding->counts, 0, sizeof(binding->counts));
	}
	counters->size = 0;
	return ok;
}
