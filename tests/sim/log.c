// SPDX-License-Identifier: BSD-3-Clause
#include "log.h"

#include "block_sizes.h"
#include "words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* In the first bracketed field of a Trace line, for 32-bit code. */
#define FLAG_THUMB 0x00800000
#define FLAG_IT_MASK 0x0f000000

#define MSR_CONTEXTIDR_EL1 0xd518d020U /* with the register's number in the low five bits */
#define ZERO_REGISTER 31

/* QEMU's own exception numbers. */
enum {
	QEMU_SVC = 2,
	QEMU_PREFETCH_ABORT = 3,
	QEMU_DATA_ABORT = 4,
	QEMU_IRQ = 5,
	QEMU_FIQ = 6,
	QEMU_BREAKPOINT = 7,
	QEMU_EXCEPTION_EXIT = 8,
	QEMU_HVC = 11,
	QEMU_SMC = 13,
	QEMU_SEMIHOSTING = 16,
};

struct reader {
	struct log *log;
	struct mappings *mappings;
	struct block_sizes *blocks; /* NULL if each block is one instruction */
	struct words *words; /* NULL unless the code modifies itself */
	bool aarch64;
	uint8_t level;
	uint32_t context_id;
	char id_register[sizeof("X00=")]; /* whose next value is the new context ID; or empty */
	uint64_t cause; /* of the exception that is being described */
	uint64_t instructions;
};

/* Reads the number after `label`. Returns what follows it, or NULL if the label is not there. */
static const char *number_after(const char *text, const char *label, int base, uint64_t *value)
{
	const char *start = text ? strstr(text, label) : NULL;
	char *end;

	if (!start)
		return NULL;
	start += strlen(label);
	*value = strtoull(start, &end, base);
	return end == start ? NULL : end;
}

static bool starts_a_thread(const struct log *log, uint64_t address)
{
	for (size_t i = 1; i < log->threads.count; i++)
		if (log->threads.items[i].entries.items[0].place.address == address)
			return true;
	return false;
}

/*
 * QEMU gives the number of a thread that has ended to the next one. The sign of that is a jump
 * to where another thread began: only its creator gets there from the instruction before.
 */
static struct thread_log *thread_for(struct log *log, uint64_t cpu, uint64_t address)
{
	size_t at = log->threads.count;

	while (at > 0 && log->threads.items[at - 1].qemu_cpu > cpu)
		at--;
	if (at > 0 && log->threads.items[at - 1].qemu_cpu == cpu) {
		struct thread_log *thread = &log->threads.items[at - 1];

		if (cpu == 0 || address - LAST(&thread->entries)->place.address <= 4 ||
		    !starts_a_thread(log, address))
			return thread;
	}
	/* Sorted by number, because the order of first appearance is a race. */
	APPEND(&log->threads, (struct thread_log){ 0 });
	memmove(&log->threads.items[at + 1], &log->threads.items[at],
		(log->threads.count - 1 - at) * sizeof(struct thread_log));
	log->threads.items[at] = (struct thread_log){ .qemu_cpu = cpu };
	return &log->threads.items[at];
}

/* "Trace CPU: HOST [FLAGS/ADDRESS/...", perhaps after half a line about a system call. */
static bool read_instruction(struct reader *reader, const char *line)
{
	struct entry entry = { .kind = ENTRY_RAN, .place.level = reader->level };
	struct thread_log *thread;
	uint64_t cpu, host = 0, flags;

	line = number_after(line, "Trace ", 10, &cpu);
	number_after(line, ": ", 16, &host);
	line = number_after(line, " [", 16, &flags);
	if (!number_after(line, "/", 16, &entry.place.address))
		return false;
	if (!reader->aarch64) {
		entry.place.isa = flags & FLAG_THUMB ? ISA_T32 : ISA_A32;
		entry.in_it_block = flags & FLAG_IT_MASK;
	}
	if (reader->blocks)
		entry.lead =
			block_sizes_find(reader->blocks, entry.place.address, &entry.in_it_block);
	if (reader->words)
		entry.word = words_find(reader->words, host);
	entry.context_id = reader->context_id;
	if (entry.word == (MSR_CONTEXTIDR_EL1 | ZERO_REGISTER))
		reader->context_id = 0;
	else if ((entry.word & ~31U) == MSR_CONTEXTIDR_EL1)
		snprintf(reader->id_register, sizeof(reader->id_register),
			 "X%02u=", entry.word & 31);
	if (reader->mappings)
		entry.mapping = mappings_find(reader->mappings, entry.place.address);
	reader->log->last_cpu = cpu;
	thread = thread_for(reader->log, cpu, entry.place.address);
	if (thread->entries.count) {
		struct entry *last = LAST(&thread->entries);

		if (last->maybe_stopped && last->place.address == entry.place.address)
			last->kind = ENTRY_REACHED;
	}
	APPEND(&thread->entries, entry);
	reader->instructions += 1U + entry.lead.instructions;
	return true;
}

/* The registers follow each instruction's line, with the values that they have before it. */
static bool read_registers(struct reader *reader, const char *line)
{
	uint64_t value;

	if (line[0] != 'X' && strncmp(line, " PC=", strlen(" PC=")) != 0)
		return false;
	if (*reader->id_register && number_after(line, reader->id_register, 16, &value)) {
		reader->context_id = (uint32_t)value;
		*reader->id_register = '\0';
	}
	return true;
}

static bool read_stack_pointer(struct log *log, const char *line)
{
	struct entry *last = log->threads.count ? LAST(&log->threads.items[0].entries) : NULL;

	if (!last || (line[0] != 'X' && line[0] != 'R'))
		return false;
	number_after(line, line[0] == 'X' ? "X30=" : "R14=", 16, &last->link_register);
	return number_after(line, line[0] == 'X' ? " SP=" : "R13=", 16, &last->stack_pointer);
}

/* QEMU logs an instruction before it runs it, and says so if it then does not. */
static void take_back(struct log *log, uint64_t address)
{
	struct entry *candidate = NULL;
	size_t candidates = 0;

	for (size_t i = 0; i < log->threads.count; i++) {
		struct entry *last = LAST(&log->threads.items[i].entries);

		if (last->kind == ENTRY_RAN && last->place.address == address) {
			last->maybe_stopped = true;
			candidate = last;
			candidates++;
		}
	}
	if (candidates == 1)
		candidate->kind = ENTRY_REACHED;
}

static void read_fault(struct log *log, const char *line, uint16_t exception)
{
	for (size_t i = 0; i < log->threads.count; i++) {
		struct entry *last = LAST(&log->threads.items[i].entries);

		last->maybe_faulted = true;
		last->fault = exception;
		last->has_wild_target = exception == EXCEPTION_DATA_FAULT &&
					log->threads.items[i].qemu_cpu == log->last_cpu &&
					(strstr(line, "si_addr=NULL") ||
					 number_after(line, "si_addr=", 16, &last->wild_target));
	}
}

static void read_user_line(struct log *log, const char *line)
{
	if (strstr(line, "--- SIGSEGV") || strstr(line, "--- SIGBUS"))
		read_fault(log, line, EXCEPTION_DATA_FAULT);
	else if (strstr(line, "--- SIGILL"))
		read_fault(log, line, EXCEPTION_TRAP);
	else if (strstr(line, "--- SIGTRAP"))
		read_fault(log, line, EXCEPTION_INSTRUCTION_DEBUG);
	else if (!log->threads.count)
		number_after(line, "start_code", 16, &log->code_start);
}

/* QEMU does not say which thread made a system call, so the main thread is given them all. */
static void read_mapping_line(struct reader *reader, const char *line)
{
	struct log *log = reader->log;
	uint64_t entry_point;
	uint16_t made;

	if (!log->threads.count) {
		if (number_after(line, "entry ", 16, &entry_point))
			mappings_load_program(reader->mappings, log->code_start, entry_point);
		return;
	}
	made = mappings_read_call(reader->mappings, line);
	if (made)
		LAST(&log->threads.items[0].entries)->new_mapping = made;
}

static bool aborts_instruction(uint64_t cause)
{
	return cause != QEMU_SVC && cause != QEMU_HVC && cause != QEMU_SMC && cause != QEMU_IRQ &&
	       cause != QEMU_FIQ && cause != QEMU_PREFETCH_ABORT && cause != QEMU_EXCEPTION_EXIT &&
	       cause != QEMU_SEMIHOSTING;
}

static uint16_t a_profile_exception(uint64_t cause)
{
	switch (cause) {
	case QEMU_SVC:
	case QEMU_HVC:
	case QEMU_SMC:
		return EXCEPTION_CALL;
	case QEMU_PREFETCH_ABORT:
		return EXCEPTION_INSTRUCTION_FAULT;
	case QEMU_DATA_ABORT:
		return EXCEPTION_DATA_FAULT;
	case QEMU_IRQ:
		return EXCEPTION_IRQ;
	case QEMU_FIQ:
		return EXCEPTION_FIQ;
	case QEMU_BREAKPOINT:
		return EXCEPTION_INSTRUCTION_DEBUG;
	default:
		return EXCEPTION_TRAP;
	}
}

/* Trace has short numbers for the first eight interrupts, and puts the rest from 0x208 on. */
static uint16_t m_profile_exception(uint64_t vector)
{
	return (uint16_t)(vector < 24 ? vector : vector - 16 + 0x200);
}

static void add(struct reader *reader, struct entry entry)
{
	APPEND(&reader->log->threads.items[0].entries, entry);
}

static void add_reached(struct reader *reader, uint64_t address)
{
	struct place place = { address, reader->aarch64 ? ISA_A64 : ISA_T32, reader->level };

	add(reader, (struct entry){ .kind = ENTRY_REACHED, .place = place });
}

/* Calls that QEMU answers itself, PSCI and semihosting, have none of the later lines. */
static void read_system_line(struct reader *reader, const char *line)
{
	struct entry *last = LAST(&reader->log->threads.items[0].entries);
	uint64_t value;

	if (number_after(line, "Taking exception ", 10, &reader->cause)) {
		if (last->kind == ENTRY_RAN && aborts_instruction(reader->cause))
			last->kind = ENTRY_REACHED;
	} else if (number_after(line, "...with ELR ", 16, &value)) {
		add_reached(reader, value);
		add(reader, (struct entry){ .kind = ENTRY_EXCEPTION,
					    .exception = a_profile_exception(reader->cause) });
	} else if (number_after(line, "...to EL", 10, &value)) {
		reader->level = (uint8_t)value;
	} else if (strstr(line, "Exception return")) {
		if (number_after(line, " to AArch64 EL", 10, &value))
			reader->level = (uint8_t)value;
		add(reader, (struct entry){ .kind = ENTRY_EXCEPTION_RETURN });
	} else if (strstr(line, "...tailchaining")) {
		add_reached(reader, M_TAIL_CHAIN_ADDRESS);
	} else if (number_after(line, "...loading from element ", 10, &value)) {
		add(reader, (struct entry){ .kind = ENTRY_EXCEPTION,
					    .exception = m_profile_exception(value) });
	} else if (number_after(line, "...loaded new PC ", 16, &value) ||
		   (reader->cause == QEMU_PREFETCH_ABORT && !reader->aarch64 &&
		    number_after(line, "...at fault address ", 16, &value))) {
		add_reached(reader, value & ~UINT64_C(1));
	}
}

void log_read(struct log *log, FILE *file, const struct options *options,
	      const struct program *program, struct mappings *mappings)
{
	struct block_sizes blocks = { 0 };
	struct reader reader = {
		.log = log,
		.mappings = mappings,
		.blocks = options->fast ? &blocks : NULL,
		.aarch64 = program->aarch64,
		.words = options->self_modifying ? calloc(1, sizeof(struct words)) : NULL,
		.context_id = options->linux_run != NULL, /* the first process starts the log */
		.level = options->bare_metal && program->aarch64 && !options->linux_run,
	};
	size_t capacity = 0;
	char *line = NULL;
	uint64_t address;

	*log = (struct log){ 0 };
	while (reader.instructions < options->max_instructions &&
	       getline(&line, &capacity, file) > 0) {
		if ((options->stack_pointers && read_stack_pointer(log, line)) ||
		    (reader.blocks && block_sizes_read(reader.blocks, line)) ||
		    (reader.words &&
		     (read_registers(&reader, line) || words_read(reader.words, line))))
			continue;
		if (mappings && strncmp(line, "Trace ", strlen("Trace ")) != 0)
			read_mapping_line(&reader, line);
		if (read_instruction(&reader, line))
			continue;
		if (number_after(strstr(line, "Stopped execution of TB"), " [", 16, &address) ||
		    number_after(line, "rewound execution of TB to ", 16, &address))
			take_back(log, address);
		else if (!options->bare_metal)
			read_user_line(log, line);
		else if (log->threads.count)
			read_system_line(&reader, line);
	}
	free(line);
	block_sizes_free(&blocks);
	if (reader.words)
		words_free(reader.words);
	free(reader.words);
}

void log_write_stack_pointers(const struct log *log, const char *directory)
{
	FILE *file = create_file(directory, "stack-pointers.txt");

	for (size_t i = 0; i < log->threads.items[0].entries.count; i++) {
		const struct entry *entry = &log->threads.items[0].entries.items[i];

		if (entry->kind == ENTRY_RAN)
			fprintf(file, "%016" PRIx64 " %016" PRIx64 " %016" PRIx64 "\n",
				entry->place.address, entry->stack_pointer,
				entry->link_register & ~UINT64_C(1));
		else if (entry->kind != ENTRY_REACHED)
			fputs(entry->kind == ENTRY_EXCEPTION ? "exception\n" : "return\n", file);
	}
	finish_file(file);
}

void log_free(struct log *log)
{
	for (size_t i = 0; i < log->threads.count; i++)
		free(log->threads.items[i].entries.items);
	free(log->threads.items);
}
