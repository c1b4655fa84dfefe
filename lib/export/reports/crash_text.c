// SPDX-License-Identifier: BSD-3-Clause
/* csreport --crash. */
#include <inttypes.h>

#include "analysis/crash/crash.h"
#include "analysis/disassembly.h"
#include "export/formats.h"
#include "export/reports/thread_stacks.h"
#include "flow/context.h"
#include "image/instructions/isa.h"
#include "pass/crash_signs.h"
#include "pass/pass.h"

/* In text. A stack that overflowed has thousands. */
#define MOST_FRAMES 48
#define MOST_RETURNS_IN_TEXT 10

struct report {
	const struct crash *crash;
	struct writer *out;
	struct thread_stacks stacks;
	struct disassembler *disassembler;
};

static const char *kind_of(const struct fault *fault)
{
	static const char *const names[] = {
		[CAUSE_ABORT] = "abort",
		[CAUSE_SIGNAL] = "signal",
		[CAUSE_OOPS] = "oops",
		[CAUSE_PANIC] = "panic",
	};

	return fault->cause == CAUSE_EXCEPTION ? fault->exception : names[fault->cause];
}

/* In text, the place with its source line. In JSON, members. */
static void put_source_place(struct writer *out, const struct tcs_context *context,
			     uint64_t address)
{
	const struct tcs_mapping *mapping = address ? tcs_context_mapping(context, address) : NULL;
	const char *file;
	unsigned line;

	if (mapping)
		tcsi_put_place(out, (struct place_keys){ "address", "symbol", NULL }, context,
			       address);
	else if (out->json)
		tcsi_json_address(out, "address", address);
	else
		tcsi_put_hex(out, address);
	if (mapping && out->json)
		tcsi_json_string(out, "object", tcs_image_name(mapping->image));
	if (!mapping || !tcs_mapping_line(mapping, address, &file, &line))
		return;
	if (out->json) {
		tcsi_json_string(out, "file", file);
		tcsi_json_number(out, "line", line);
		return;
	}
	put(out, " at ");
	tcsi_put_name(out, file);
	tcsi_put_format(out, ":%u", line);
}

/* A line of text, or the member "text". */
static void put_instruction(const struct report *report, const struct tcs_context *context,
			    uint64_t address, enum tcs_isa isa)
{
	struct instruction_text text;

	if (!address ||
	    !tcsi_disassemble_in_range(report->disassembler, context_of(context)->space,
				       &(struct tcs_range){ address, .isa = (uint8_t)isa }, address,
				       &text))
		return;
	if (report->out->json) {
		tcsi_json_string(report->out, "text", text.text);
		return;
	}
	put(report->out, "    ");
	tcsi_put_name(report->out, text.text);
	put(report->out, "\n");
}

/* "main+0x10", or else the bare address. */
static void put_target(struct writer *out, const struct tcs_context *context, uint64_t address)
{
	if (!address || !tcsi_put_symbol(out, tcs_context_mapping(context, address), address))
		tcsi_put_hex(out, address);
}

static void put_who(struct writer *out, const struct tcs_context *context)
{
	if (context->tid < 0)
		return;
	tcsi_put_format(out, " in thread %" PRId64, context->tid);
	if (!context->command)
		return;
	put(out, " (");
	tcsi_put_name(out, context->command);
	put(out, ")");
}

static void put_wild_branch(const struct report *report)
{
	const struct fault *fault = &report->crash->fault;
	const struct branch *branch = branch_of_age(&fault->branches, 0);
	struct writer *out = report->out;

	if (branch->kind == TCS_BRANCH_RETURN)
		put(out, "A return to ");
	else
		tcsi_put_format(out, "A %s through a %s pointer, to ",
				branch_is_call(branch->kind) ? "call" : "jump",
				fault->address ? "wild" : "null");
	tcsi_put_hex(out, fault->address);
	put(out, fault->address ? ", where no code is known, from\n  " : ", from\n  ");
	put_source_place(out, branch->context, branch->from);
	put(out, "\n");
	put_instruction(report, branch->context, branch->from, branch->isa);
}

static void put_fault_text(const struct report *report)
{
	static const char *const leads[] = {
		[CAUSE_EXCEPTION] = "The instruction that faulted is",
		[CAUSE_ABORT] = "abort() was called from",
		[CAUSE_SIGNAL] = "It ended in a signal that it had sent itself, at",
		[CAUSE_OOPS] = "die() was called from",
		[CAUSE_PANIC] = "panic() was called from",
	};
	const struct fault *fault = &report->crash->fault;
	struct writer *out = report->out;

	tcsi_put_format(out, "\nCrash: %s%s",
			fault->is_oops && fault->cause != CAUSE_OOPS ? "kernel oops, " : "",
			kind_of(fault));
	put_who(out, fault->context);
	tcsi_put_format(out, ", after %" PRIu64 " instructions\n", fault->position);
	if (fault->is_wild) {
		put_wild_branch(report);
	} else if (fault->address) {
		tcsi_put_format(out, "%s\n  ", leads[fault->cause]);
		put_source_place(out, fault->context, fault->address);
		put(out, "\n");
		if (fault->cause == CAUSE_EXCEPTION)
			put_instruction(report, fault->context, fault->address, fault->isa);
	}
	if (fault->has_handler)
		put(out, "A signal handler ran, and did not resume it.\n");
	if (fault->may_be_handled)
		put(out, "That is the last of this thread. A dump that was stopped while Linux "
			 "fetched a page "
			 "would look the same.\n");
	for (size_t i = 0; i < report->crash->other_faults.count; i++) {
		const struct fault *other = &report->crash->other_faults.items[i];

		tcsi_put_format(out, "Another crash: %s", kind_of(other));
		put_who(out, other->context);
		put(out, ", at ");
		put_source_place(out, other->context, other->address);
		put(out, "\n");
	}
}

/* Why a crash may have gone unseen; NULL if none can have. */
static const char *blind_spot(const struct crash *crash, const struct tcs_decoder *decoder)
{
	const struct tcs_health *health = tcs_decoder_health(decoder);

	if (!tcsi_sees_ends(decoder) || selects_by_thread(tcsi_pass_trace(decoder)->selection))
		return "the selection leaves out trace that could show one";
	if (health->gaps[TCS_GAP_MISSING_CODE])
		return "some code is missing; give it with --sysroot, --symdir or --elf";
	if (crash->may_end_untraced)
		return "some of the code was not traced; record it without an address filter";
	if (crash->lacks_names)
		return "an abort or an oops is known by its function's name; give the symbols with "
		       "--elf";
	return health->gaps[TCS_GAP_LOST] || health->gaps[TCS_GAP_CORRUPT] ? "some trace was lost"
									   : NULL;
}

static void put_bad_returns_text(const struct report *report)
{
	const struct crash *crash = report->crash;
	struct thread_stacks first = report->stacks;
	uint64_t more = crash->more_bad_returns;
	struct writer *out = report->out;

	put(out, "\nReturns that did not go to their caller:\n");
	for (size_t i = 0; i < crash->bad_returns.count; i++) {
		const struct bad_return *bad = &crash->bad_returns.items[i];

		if (i + 1 >= MOST_RETURNS_IN_TEXT && i + 1 < crash->bad_returns.count) {
			more += bad->times;
			continue;
		}
		put(out, "  ");
		tcsi_put_frame_name(out, bad->function, bad->image);
		put(out, " returned to ");
		put_target(out, bad->context, bad->target);
		put(out, "; expected ");
		put_target(out, bad->context, bad->expected);
		tcsi_put_format(out, " (at %" PRIu64 "i", bad->position);
		put_who(out, bad->context);
		if (bad->times > 1)
			tcsi_put_format(out, ", %" PRIu64 " times", bad->times);
		put(out, ")\n");
	}
	if (more)
		tcsi_put_format(out, "  and %" PRIu64 " more\n", more);
	/* Otherwise it is the stack of the crash. */
	if (crash->fault.is_wild && crash->bad_returns.items->position + 1 == crash->fault.position)
		return;
	put(out, "The stack at the first:\n");
	first.backtrace = crash->first_bad_return;
	tcsi_put_frames(&first, 0);
}

static void put_branches(const struct report *report)
{
	const struct branches *branches = &report->crash->fault.branches;
	struct writer *out = report->out;

	for (size_t age = (size_t)MIN(branches->count, LAST_BRANCHES); age--;) {
		const struct branch *branch = branch_of_age(branches, age);

		if (out->json) {
			json_break_line(out);
			tcsi_json_begin_object(out, NULL);
			tcsi_json_string(out, "branch", tcs_branch_name(branch->kind));
			tcsi_put_place(out, PLACE_KEYS("from"), branch->context, branch->from);
			tcsi_put_place(out, PLACE_KEYS("to"), branch->context, branch->to);
			tcsi_json_number(out, "times", branch->times);
			tcsi_json_end_object(out);
			continue;
		}
		tcsi_put_format(out, "  %-16s  ", tcs_branch_name(branch->kind));
		put_target(out, branch->context, branch->from);
		put(out, " -> ");
		put_target(out, branch->context, branch->to);
		if (branch->times > 1)
			tcsi_put_format(out, "  (%" PRIu64 " times)", branch->times);
		put(out, "\n");
	}
}

static void put_text(const struct report *report, const struct tcs_decoder *decoder)
{
	const struct crash *crash = report->crash;
	struct writer *out = report->out;

	tcsi_put_format(out, "# %" PRIu64 " instructions; ", crash->instructions);
	tcsi_put_health(out, tcs_decoder_health(decoder));
	put(out, "\n");
	if (crash->fault.cause)
		put_fault_text(report);
	else if (blind_spot(crash, decoder))
		tcsi_put_format(out, "\nNo crash was found, but %s.\n", blind_spot(crash, decoder));
	else
		put(out, "\nNo crash: no thread ends in a fault or an abort.\n");
	if (crash->bad_returns.count)
		put_bad_returns_text(report);
	tcsi_put_threads(&report->stacks);
	if (!crash->fault.branches.count)
		return;
	put(out, "\nThe last branches before the crash, oldest first:\n");
	put_branches(report);
}

static void put_fault_json(const struct report *report, const char *key, const struct fault *fault)
{
	struct writer *out = report->out;

	tcsi_json_begin_object(out, key);
	tcsi_json_string(out, "kind", kind_of(fault));
	put_source_place(out, fault->context, fault->address);
	put_instruction(report, fault->context, fault->address, fault->isa);
	tcsi_json_known(out, "tid", fault->context->tid);
	tcsi_json_number(out, "instruction", fault->position);
	tcsi_json_bool(out, "oops", fault->is_oops);
	tcsi_json_bool(out, "handler_ran", fault->has_handler);
	tcsi_json_bool(out, "certain", !fault->may_be_handled);
	if (fault->is_wild) {
		const struct branch *branch = branch_of_age(&fault->branches, 0);

		tcsi_json_begin_object(out, "from");
		tcsi_json_string(out, "branch", tcs_branch_name(branch->kind));
		put_source_place(out, branch->context, branch->from);
		put_instruction(report, branch->context, branch->from, branch->isa);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_object(out);
}

static void put_bad_return_json(struct writer *out, const struct bad_return *bad)
{
	json_break_line(out);
	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, "function", bad->function);
	put_source_place(out, bad->context, bad->address);
	tcsi_put_place(out, PLACE_KEYS("target"), bad->context, bad->target);
	tcsi_put_place(out, PLACE_KEYS("expected"), bad->context, bad->expected);
	tcsi_json_known(out, "tid", bad->context->tid);
	tcsi_json_number(out, "instruction", bad->position);
	tcsi_json_number(out, "times", bad->times);
	tcsi_json_end_object(out);
}

static void put_json(const struct report *report, const struct tcs_decoder *decoder)
{
	const struct crash *crash = report->crash;
	struct writer *out = report->out;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instructions", crash->instructions);
	tcsi_put_health(out, tcs_decoder_health(decoder));
	if (crash->fault.cause)
		put_fault_json(report, "fault", &crash->fault);
	else
		tcsi_json_string(out, "fault", NULL);
	tcsi_json_begin_array(out, "other_faults");
	for (size_t i = 0; i < crash->other_faults.count; i++)
		put_fault_json(report, NULL, &crash->other_faults.items[i]);
	tcsi_json_end_array(out);
	if (!crash->fault.cause && blind_spot(crash, decoder))
		tcsi_json_string(out, "doubt", blind_spot(crash, decoder));
	tcsi_json_begin_array(out, "bad_returns");
	for (size_t i = 0; i < crash->bad_returns.count; i++)
		put_bad_return_json(out, &crash->bad_returns.items[i]);
	tcsi_json_end_array(out);
	if (crash->more_bad_returns)
		tcsi_json_number(out, "more_bad_returns", crash->more_bad_returns);
	tcsi_put_threads(&report->stacks);
	tcsi_json_begin_array(out, "branches");
	put_branches(report);
	tcsi_json_end_array(out);
	tcsi_json_end_document(out);
}

struct tcs_error *tcsi_write_crash(const struct request *request)
{
	struct crash crash = { 0 };
	struct report report = { .crash = &crash, .out = request->out };
	struct tcs_error *error = tcsi_disassembler_new(&report.disassembler);

	if (!error)
		error = tcsi_find_crash(request->decoder, &crash);
	if (!error) {
		tcsi_settle_crash(request->decoder, crash.fault.cause);
		report.stacks =
			(struct thread_stacks){ request->out, crash.backtrace,
						!(request->output.flags & TCS_WRITE_NO_INLINE),
						crash.fault.cause ? "crashed" : "last ran",
						MOST_FRAMES };
		if (request->out->json)
			put_json(&report, request->decoder);
		else
			put_text(&report, request->decoder);
	}
	tcsi_crash_clear(&crash);
	tcsi_disassembler_free(report.disassembler);
	return error;
}
