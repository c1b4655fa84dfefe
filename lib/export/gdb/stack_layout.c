// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/stack_layout.h"

#include "analysis/stacks/idioms.h"
#include "export/gdb/unwind_file.h"
#include "image/image_private.h"
#include "image/instructions/aarch32.h"

#define EXC_RETURN 0xfffffff9
#define CPSR_THUMB 0x20
#define XPSR_THUMB 0x01000000

struct word {
	uint64_t address, value;
};

/* It goes from the outermost frame inwards, so that a frame stays where it is while it lives. */
struct builder {
	struct stack_layout *layout;
	struct debugged_program *program;
	const struct architecture *architecture;
	struct core_registers *registers; /* of the last frame; without the PC before the first */
	bool is_thumb; /* that frame's code */
	bool failed;
};

void tcsi_stack_layout_init(struct stack_layout *layout)
{
	*layout = (struct stack_layout){ .words = TABLE_OF(struct word, uint64_t) };
}

void tcsi_stack_layout_clear(struct stack_layout *layout)
{
	tcsi_table_clear(&layout->words);
}

uint64_t tcsi_handler_return_address(const struct debugged_program *program)
{
	return program->architecture->is_m_profile ? EXC_RETURN : program->spare + SPARE_TRAMPOLINE;
}

const struct frame_rules *tcsi_own_frame_rules(const struct debugged_program *program,
					       struct loaded_object *object)
{
	if (!object || object->has_standard_rule)
		return NULL;
	if (!object->has_rules) {
		if (object == program->executable)
			tcsi_image_need_names(object->image, NEED_LINES);
		tcsi_frame_rules_open(&object->rules, object->file,
				      object == program->executable ? object->image->names : NULL);
	}
	object->has_rules = true;
	return &object->rules;
}

static void store(struct builder *builder, uint64_t address, uint64_t value)
{
	struct word *word = tcsi_table_get(&builder->layout->words, &address);

	if (word)
		word->value = value;
	builder->failed |= !word;
}

static size_t read_code(const struct builder *builder, uint64_t address, uint8_t bytes[4])
{
	return tcsi_stack_layout_read(builder->layout, builder->program, address, bytes, 4);
}

static bool is_in_plt(const struct loaded_object *object, uint64_t address)
{
	const struct elf_section *plt = object ? tcsi_elf_section(object->file, ".plt") : NULL;

	return plt && address - object->bias - plt->header.sh_addr < plt->header.sh_size;
}

static bool is_bx_lr(const struct builder *builder, uint64_t address)
{
	uint8_t code[4] = { 0 };

	read_code(builder, address, code);
	if (builder->architecture->word == 8)
		return false;
	return builder->is_thumb ? load16(code) == 0x4770
				 : (load32(code) & 0x0fffffff) == 0x012fff1e;
}

/* The rule that gdb will use. In a PLT and where there is no code, that is its own for stubs. */
static void find_rule(struct builder *builder, uint64_t pc, bool has_called,
		      struct frame_rule *rule)
{
	const struct architecture *architecture = builder->architecture;
	uint64_t address = pc - has_called;
	struct loaded_object *object =
		tcsi_program_object(builder->program, builder->layout->context, address);
	const struct frame_rules *own = tcsi_own_frame_rules(builder->program, object);
	uint8_t code[4];

	if (is_in_plt(object, address) || !read_code(builder, pc, code) ||
	    !read_code(builder, pc + 2, code)) {
		*rule = (struct frame_rule){ .is_usable = true, .cfa_register = architecture->sp };
	} else if (!own || !tcsi_frame_rule_at(own, architecture, address - object->bias, rule)) {
		tcsi_standard_frame_rule(architecture, rule);
		if (!has_called && is_bx_lr(builder, pc)) {
			rule->cfa_offset = 0;
			store(builder, builder->program->spare + SPARE_RETURNING, pc);
		}
	}
}

static void save_registers(struct builder *builder, const struct frame_rule *rule, uint64_t cfa)
{
	struct core_registers *registers = builder->registers, caller = *registers;
	/* gdb may take such a frame for a stub, and then looks for them in place. */
	bool keeps_all = !rule->cfa_offset && rule->cfa_register == builder->architecture->sp;

	registers->known = 0;
	for (unsigned i = 0; i < builder->architecture->pc; i++) {
		const struct register_rule *kept = &rule->registers[i];

		if (!(caller.known & REGISTER_BIT(i)) || i == builder->architecture->sp)
			continue;
		if (kept->kind == RULE_SAVED)
			store(builder, cfa + (uint64_t)kept->operand, caller.values[i]);
		if (kept->kind == RULE_MOVED)
			set_register(registers, (unsigned)kept->operand, caller.values[i]);
		if (kept->kind == RULE_SAME || (kept->kind == RULE_SAVED && keeps_all))
			set_register(registers, i, caller.values[i]);
	}
}

static void set_place(struct builder *builder, uint64_t pc, bool is_thumb)
{
	const struct architecture *architecture = builder->architecture;

	set_register(builder->registers, architecture->pc, pc);
	if (architecture->word == 4 && !architecture->is_m_profile)
		set_register(builder->registers, architecture->status, is_thumb ? CPSR_THUMB : 0);
}

static void add_function(struct builder *builder, uint64_t pc, bool is_thumb, bool has_called)
{
	const struct architecture *architecture = builder->architecture;
	struct core_registers *registers = builder->registers;
	uint64_t cfa = registers->values[architecture->sp], sp = cfa - architecture->frame_size;
	struct frame_rule rule;

	registers->known &= ~REGISTER_BIT(architecture->link);
	if (registers->known & REGISTER_BIT(architecture->pc))
		set_register(registers, architecture->link,
			     registers->values[architecture->pc] | builder->is_thumb);
	builder->is_thumb = is_thumb;
	find_rule(builder, pc, has_called, &rule);
	if (rule.is_usable) {
		save_registers(builder, &rule, cfa);
		set_register(registers, rule.cfa_register, cfa - rule.cfa_offset);
		/* Below a frame pointer, the frame may have any size. */
		sp = (rule.cfa_register == architecture->sp ? cfa : sp) - rule.cfa_offset;
	} else {
		registers->known = 0;
	}
	set_register(registers, architecture->sp, sp);
	set_place(builder, pc, is_thumb);
}

static void add_exception(struct builder *builder, uint64_t pc)
{
	const struct architecture *architecture = builder->architecture;
	struct core_registers *registers = builder->registers;
	uint64_t sp = registers->values[architecture->sp] - architecture->context_size;

	if (!(registers->known & REGISTER_BIT(architecture->pc)))
		return;
	if (architecture->is_m_profile)
		set_register(registers, architecture->status, XPSR_THUMB);
	else
		store(builder, sp, 0); /* uc_flags, which tells gdb of AArch32's layout */
	for (unsigned i = 0; i <= architecture->status; i++) {
		int offset = tcsi_context_offset(architecture, i);

		if (offset < 0 || !(registers->known & REGISTER_BIT(i)))
			continue;
		store(builder, sp + (unsigned)offset, registers->values[i]);
		if (architecture->rt_context_registers)
			store(builder,
			      sp + architecture->rt_context_registers + i * architecture->word,
			      registers->values[i]);
		registers->known &= ~REGISTER_BIT(i);
	}
	builder->is_thumb = false;
	set_register(registers, architecture->sp, sp);
	set_register(registers, architecture->pc, pc);
	if (architecture->is_m_profile)
		set_register(registers, architecture->link, pc);
	else if (architecture->word == 4)
		set_register(registers, architecture->status, 0);
}

/* A stack keeps no instruction sets, so the code must tell. */
static bool is_thumb_code(const struct builder *builder, const struct routine *routine,
			  uint64_t address, bool has_called)
{
	const struct tcs_context *context = builder->layout->context;
	const struct tcs_mapping *mapping = routine->mapping;
	bool a32, t32;

	if (builder->architecture->word == 8 || !routine->function)
		return false;
	if (builder->architecture->is_m_profile || address % 4 || routine->start % 4)
		return true;
	a32 = has_called && tcsi_call_before(context, address, TCS_ISA_A32);
	t32 = has_called && tcsi_call_before(context, address, TCS_ISA_T32);
	if (a32 != t32 || routine->start < mapping->start || routine->start >= mapping->end)
		return t32;
	return tcsi_aarch32_likely_isa(mapping->bytes + (routine->start - mapping->start),
				       MIN(routine->size, mapping->end - routine->start),
				       routine->start, TCS_ISA_T32) == TCS_ISA_T32;
}

uint64_t tcsi_shown_address(const struct debugged_program *program, const struct walker *walker)
{
	const struct stack_frame *top = thread_top(&walker->thread);
	uint64_t address = last_instruction(walker);

	if (top->routine->kind == TCS_FRAME_FAULT && (top->return_address || !top->site))
		return top->return_address;
	if (frame_is_exception(top))
		address = top->site ? top->site : top->return_address;
	else if (!routine_holds(top->routine, address))
		address = 0;
	return address ? address : program->spare + SPARE_UNTRACED;
}

/* The frame at `index`, which another follows. */
static void add_caller(struct builder *builder, const struct stack_frame *frames, size_t index)
{
	const struct stack_frame *frame = &frames[index], *next = frame + 1;
	bool has_called = !frame_is_exception(next);
	uint64_t pc = next->return_address;

	if (frame_is_exception(frame)) {
		add_exception(builder, tcsi_handler_return_address(builder->program));
		return;
	}
	/* A function that has jumped to another has no frame any more. */
	if (frame_is_chained(next))
		return;
	if (!pc && (frame->routine->function || next->routine->kind != TCS_FRAME_FAULT))
		pc = builder->program->spare + SPARE_UNTRACED;
	add_function(builder, pc, is_thumb_code(builder, frame->routine, pc, has_called),
		     has_called);
}

/* Where the stack of a thread or task begins. gdb tells their frames apart by this. */
static uint64_t stack_base(const struct debugged_program *program, const struct thread *thread)
{
	uint64_t step = spare_size(program->architecture) / 8192 + 16;

	return program->spare + spare_size(program->architecture) -
	       (thread->number % 1000 + 1) * step;
}

/* Outer frames are left out if the spare addresses might not hold them all. */
static size_t first_frame(const struct architecture *architecture, size_t count)
{
	size_t most = (size_t)(spare_size(architecture) / 8 * 3 / architecture->frame_size);

	return count > most ? (count - most / 2) / (most / 2) * (most / 2) : 0;
}

/* For what a signal's handler returns to: whether gdb will look for a signal's frame there. */
static bool is_known_trampoline(const struct builder *builder, uint64_t pc)
{
	/* MOV R7, #sigreturn and #rt_sigreturn, in A32 and T32. An SVC follows. */
	static const uint32_t moves[] = { 0xe3a07077, 0xe3a070ad, 0x0777f04f, 0x07adf04f };
	uint8_t here[4] = { 0 }, before[4] = { 0 };

	read_code(builder, pc, here);
	read_code(builder, pc - 4, before);
	for (size_t i = 0; i < COUNT_OF(moves); i++)
		if (load32(here) == moves[i] || load32(before) == moves[i])
			return true;
	return builder->architecture->word == 8;
}

bool tcsi_lay_out_stack(struct stack_layout *layout, struct debugged_program *program,
			const struct walker *walker, bool in_trampoline)
{
	const struct architecture *architecture = program->architecture;
	struct builder builder = {
		layout, program, architecture, &layout->registers, false, false
	};
	const struct stack_frame *frames = walker->thread.frames.items;
	size_t top = walker->thread.frames.count - 1;
	uint64_t pc = tcsi_shown_address(program, walker);
	bool is_thumb = walker->last.isa == TCS_ISA_T32;

	layout->context = tcsi_program_owns(program, walker->thread.context)
				  ? walker->thread.context
				  : program->context;
	layout->registers.known = 0;
	tcsi_table_empty(&layout->words);
	store(&builder, program->spare + SPARE_RETURNING, 0);
	set_register(&layout->registers, architecture->sp, stack_base(program, &walker->thread));
	/* An exception whose handler has not been seen is shown as the place that it came from. */
	top -= top && frame_is_exception(&frames[top]);
	for (size_t i = first_frame(architecture, top); i < top; i++)
		add_caller(&builder, frames, i);
	if (top && frames[top - 1].routine->kind == TCS_FRAME_SIGNAL &&
	    frames[top].entry == ENTRY_UNSEEN && is_known_trampoline(&builder, pc))
		set_place(&builder, pc, is_thumb);
	else
		add_function(&builder, pc, is_thumb, false);
	if (in_trampoline)
		add_exception(&builder, tcsi_handler_return_address(program));
	return !builder.failed;
}

size_t tcsi_stack_layout_read(const struct stack_layout *layout,
			      const struct debugged_program *program, uint64_t address,
			      uint8_t *bytes, size_t size)
{
	unsigned word_size = program->architecture->word;
	uint64_t offset = address - program->spare;
	uint8_t code[SPARE_CODE_SIZE];
	size_t count = 0;

	if (offset >= spare_size(program->architecture))
		return tcsi_program_read(program,
					 layout->context ? layout->context : program->context,
					 address, bytes, size);
	if (offset < SPARE_CODE_SIZE) {
		tcsi_spare_code(program->architecture, code);
		count = MIN(size, SPARE_CODE_SIZE - (size_t)offset);
		memcpy(bytes, code + offset, count);
		return count;
	}
	for (; count < size; count++, address++) {
		uint64_t start = address - address % word_size;
		const struct word *word = tcsi_table_find(&layout->words, &start);

		if (!word)
			break;
		bytes[count] = (uint8_t)(word->value >> 8 * (address - start));
	}
	return count;
}
