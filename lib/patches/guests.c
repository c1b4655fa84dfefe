// SPDX-License-Identifier: BSD-3-Clause
/*
 * Tells a KVM guest's trace from that of the thread that runs it. Nothing in a context need differ,
 * but while a guest runs, exceptions to EL2 go to other vectors than they do from the host. So a
 * period below EL2 shows whose it was only at its end, and the trace is read ahead for that.
 */
#include "patches/guests.h"

#include <stdlib.h>

#include "image/image_private.h"
#include "protocol/reader.h"

#define EXCEPTION_CALL 2
#define EXCEPTION_IRQ 14
#define VECTORS_SIZE 0x800
#define SAMPLES 32
#define SAMPLE_SIZE (UINT64_C(64) << 10)
/* Damaged trace has addresses of any value. */
#define MOST_VECTOR_TABLES 64

/* A table of vectors at EL2, and the exceptions from below that went to it. */
struct vector_table {
	uint64_t address;
	bool system_call; /* from EL0, which in a guest would go to EL1 */
	bool hypervisor_call; /* from the host kernel's code */
	bool interrupt; /* from EL1, which a host keeps for itself */
};

struct guest_search {
	struct source *source;
	const struct code_view *view;
	const struct space *space;
	struct table tables;
	bool saw_el1;
	bool marking; /* the tables are known by now */
	bool out_of_memory;
	struct group_list *groups;

	int level;
	struct etm4_packet exception; /* that has not reached its vector; else another kind */
	int exception_level;
	bool resuming; /* after a Trace On packet */

	/* The present period below EL2. */
	ARRAY(uint64_t) contexts; /* the offsets of its context packets */
	bool has_el1;
	uint64_t first_address;
	bool last_was_guest;
	uint64_t host_return; /* where the host goes on after its last call of the hypervisor */
};

static bool is_kernel_address(const struct guest_search *search, uint64_t address)
{
	const struct tcs_mapping *mapping = tcsi_space_find(search->space, address);
	const struct layout *recorded = search->view->layouts[0];

	for (size_t i = 0; !mapping && recorded && i < recorded->count; i++)
		if (address >= recorded->maps[i]->start && address < recorded->maps[i]->end)
			return true;
	return mapping && image_is_kernel(mapping->image);
}

static bool has_vhe(const struct guest_search *search)
{
	bool found = search->source->kernel_level == 2 ||
		     (search->view->recording && source_has_el2_thread_ids(search->source));

	for (size_t i = 0; i < search->tables.count; i++)
		found |=
			((const struct vector_table *)table_entry(&search->tables, i))->system_call;
	return found;
}

static bool is_hosts(const struct guest_search *search, const struct vector_table *table)
{
	return has_vhe(search) ? table->system_call : table->hypervisor_call && !table->interrupt;
}

static size_t count_hosts_tables(const struct guest_search *search)
{
	size_t count = 0;

	for (size_t i = 0; i < search->tables.count; i++)
		count += is_hosts(search, table_entry(&search->tables, i));
	return count;
}

static bool shows_guest(const struct guest_search *search)
{
	size_t hosts = count_hosts_tables(search);

	return (has_vhe(search) && search->saw_el1) || (hosts && hosts < search->tables.count);
}

/* `table` is NULL if the period's end was not traced. */
static bool is_guests(const struct guest_search *search, const struct vector_table *table)
{
	if (has_vhe(search) && search->has_el1)
		return true;
	if (table)
		return count_hosts_tables(search) && !is_hosts(search, table);
	if (has_vhe(search))
		return search->last_was_guest;
	return search->host_return && search->first_address != search->host_return;
}

static void end_period(struct guest_search *search, const struct vector_table *table)
{
	if (search->contexts.count)
		search->last_was_guest = is_guests(search, table);
	for (size_t i = 0; search->last_was_guest && i < search->contexts.count; i++)
		search->out_of_memory |=
			!tcsi_table_get(&search->source->guests, &search->contexts.items[i]);
	if (search->contexts.count && !search->last_was_guest)
		search->host_return = 0;
	if (table && is_hosts(search, table))
		search->host_return = search->exception.address;
	search->contexts.count = 0;
	search->has_el1 = false;
}

static const struct vector_table *enter_el2(struct guest_search *search, uint64_t vector)
{
	const struct etm4_packet *exception = &search->exception;
	uint64_t address = vector - vector % VECTORS_SIZE;
	bool call = exception->value == EXCEPTION_CALL, from_el1 = search->exception_level == 1;
	struct vector_table *table = search->tables.count < MOST_VECTOR_TABLES
					     ? tcsi_table_get(&search->tables, &address)
					     : tcsi_table_find(&search->tables, &address);

	if (!table)
		return NULL;
	table->system_call |= call && !from_el1;
	table->hypervisor_call |= call && from_el1 && is_kernel_address(search, exception->address);
	table->interrupt |= from_el1 && exception->value == EXCEPTION_IRQ;
	return table;
}

static void take_context(struct guest_search *search, const struct etm4_packet *packet,
			 uint64_t offset)
{
	int level = packet->state.exception_level;
	bool by_exception = search->exception.kind == ETM4_EXCEPTION &&
			    packet->kind == ETM4_ADDRESS && search->exception_level >= 0 &&
			    search->exception_level < 2;

	if (level == 2)
		end_period(search, by_exception ? enter_el2(search, packet->address) : NULL);
	/* Where only EL0 is traced, any code may have run meanwhile. */
	else if (level == 0 && search->resuming)
		end_period(search, NULL);
	search->level = packet->state.security == TCS_SECURITY_NON_SECURE ? level : 3;
	if (search->level > 1)
		return;
	search->saw_el1 |= level == 1;
	search->has_el1 |= level == 1;
	if (!search->contexts.count)
		search->first_address = packet->address;
	if (search->marking)
		search->out_of_memory |= !ARRAY_PUSH(&search->contexts, offset);
}

/* Other hypervisors are linked high too, and run their EL1 as no KVM guest. */
static bool is_linux(const struct guest_search *search, const struct tcs_image *image)
{
	return tcsi_image_is_unpatched_kernel(image) ||
	       (image_is_kernel(image) && (search->view->recording || image->listed.count));
}

/* EL2 counts for more: a guest may run the same kernel at the same address. */
static void take_address(struct guest_search *search, int level, uint64_t address)
{
	struct source *source = search->source;
	const struct tcs_mapping *mapping;

	if (level < 1 || level > 2 || level <= source->kernel_level)
		return;
	mapping = tcsi_space_find(search->space, address);
	if (mapping &&
	    (level == 1 ? image_is_kernel(mapping->image) : is_linux(search, mapping->image)))
		source->kernel_level = level;
}

static void take_packet(struct guest_search *search, const struct etm4_packet *packet,
			uint64_t offset)
{
	if (packet->context_bytes)
		take_context(search, packet, offset);
	if (packet->context_bytes && packet->has_address)
		take_address(search, packet->state.exception_level, packet->address);
	if (packet->kind == ETM4_ADDRESS)
		search->exception.kind = ETM4_IGNORED;
	if (packet->kind == ETM4_EXCEPTION) {
		search->exception = *packet;
		search->exception_level = search->level;
	}
	if (packet->kind == ETM4_TRACE_ON || packet->context_bytes)
		search->resuming = packet->kind == ETM4_TRACE_ON;
	if (packet->kind == ETM4_OVERFLOW) {
		end_period(search, NULL);
		search->level = -1;
		search->exception.kind = ETM4_IGNORED;
	}
}

static struct tcs_error *read_from(struct guest_search *search, size_t window, uint64_t size)
{
	struct packet_reader reader;
	struct etm4_packet packet;
	uint64_t atoms, address;

	search->level = -1;
	search->exception.kind = ETM4_IGNORED;
	if (!tcsi_reader_open(&reader, search->source))
		return tcsi_reader_close(&reader);
	reader.stream->window = window;
	while (reader.stream->loaded < size) {
		bool seeks_kernel = !search->source->kernel_level && search->level > 0;

		if (seeks_kernel ? reader_take_plain(&reader, &atoms, &address)
				 : tcsi_reader_skip_groups(&reader, search->groups)) {
			search->exception.kind = ETM4_IGNORED;
			if (seeks_kernel)
				take_address(search, search->level, address);
		} else if (tcsi_reader_next(&reader, &packet)) {
			take_packet(search, &packet, reader.offset);
		} else {
			break;
		}
	}
	end_period(search, NULL);
	return tcsi_reader_close(&reader);
}

struct tcs_error *tcsi_guests_find(struct source *source, const struct code_view *view,
				   const struct space *space, bool thorough)
{
	struct guest_search search = { source,      view,
				       space,       TABLE_OF(struct vector_table, uint64_t),
				       .level = -1, .groups = calloc(1, sizeof(*search.groups)) };
	bool samples = !thorough && source->public.bytes > 2 * SAMPLES * SAMPLE_SIZE;
	size_t windows = source->index->windows.count;
	struct tcs_error *error = search.groups ? NULL : tcsi_error_memory();

	source->guests = TABLE_OF(uint64_t, uint64_t);
	for (size_t i = 0; !error && samples && i < SAMPLES; i++)
		error = read_from(&search, windows / SAMPLES * i, SAMPLE_SIZE);
	if (!error && (!samples || shows_guest(&search)))
		error = read_from(&search, 0, UINT64_MAX);
	search.marking = !error && shows_guest(&search);
	search.host_return = 0;
	if (search.marking)
		error = read_from(&search, 0, UINT64_MAX);
	tcsi_table_clear(&search.tables);
	free(search.contexts.items);
	free(search.groups);
	return error || !search.out_of_memory ? error : tcsi_error_memory();
}
