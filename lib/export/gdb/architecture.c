// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/architecture.h"

#include "export/gdb/connection.h"
#include "trace/source.h"
#include "util/bytes.h"

/* The trampolines are Linux's calls of rt_sigreturn and sigreturn, which gdb knows. */
static const struct architecture aarch64 = {
	.word = 8,
	.link = 30,
	.sp = 31,
	.pc = 32,
	.status = 33,
	.frame_pointers = REGISTER_BIT(29),
	.frame_size = 1 << 20,
	.trampoline = { 0xd2801168, 0xd4000001 },
	.context_size = 1024,
	.context_registers = 312,
};

#define AARCH32                                                  \
	.word = 4, .link = 14, .sp = 13, .pc = 15, .status = 16, \
	.frame_pointers = REGISTER_BIT(7) | REGISTER_BIT(11), .frame_size = 1 << 15

static const struct architecture aarch32 = {
	AARCH32,
	.trampoline = { 0xe3a07077, 0xef000000 },
	.context_size = 256,
	.context_registers = 12,
	.rt_context_registers = 160,
};

static const struct architecture cortex_m = { AARCH32, .is_m_profile = true, .context_size = 32 };

const struct architecture *tcsi_architecture_of(const struct tcs_context *context)
{
	if (config_is_m_profile(&((const struct source *)context->source)->config))
		return &cortex_m;
	return context->aarch64 ? &aarch64 : &aarch32;
}

static void describe(struct writer *out, const char *name, unsigned bits, const char *type)
{
	tcsi_put_format(out, "<reg name=\"%s\" bitsize=\"%u\" type=\"%s\"/>", name, bits, type);
}

static void describe_numbered(struct writer *out, char letter, unsigned count, unsigned bits,
			      const char *type)
{
	for (unsigned i = 0; i < count; i++) {
		char name[16];

		snprintf(name, sizeof(name), "%c%u", letter, i);
		describe(out, name, bits, type);
	}
}

static void describe_aarch64(struct writer *out)
{
	put(out, "<feature name=\"org.gnu.gdb.aarch64.core\">");
	describe_numbered(out, 'x', 31, 64, "int");
	describe(out, "sp", 64, "data_ptr");
	describe(out, "pc", 64, "code_ptr");
	describe(out, "cpsr", 32, "int");
	put(out, "</feature><feature name=\"org.gnu.gdb.aarch64.fpu\">");
	describe_numbered(out, 'v', 32, 128, "uint128");
	describe(out, "fpsr", 32, "int");
	describe(out, "fpcr", 32, "int");
}

/* gdb needs the T bit. A register is known whole or not at all, so this CPSR has no flags. */
static void describe_aarch32(struct writer *out, bool is_m_profile)
{
	tcsi_put_format(out, "<feature name=\"org.gnu.gdb.arm.%s\">",
			is_m_profile ? "m-profile" : "core");
	put(out,
	    "<flags id=\"state\" size=\"1\"><field name=\"T\" start=\"5\" end=\"5\"/></flags>");
	describe_numbered(out, 'r', 13, 32, "uint32");
	describe(out, "sp", 32, "data_ptr");
	describe(out, "lr", 32, "int");
	describe(out, "pc", 32, "code_ptr");
	if (is_m_profile)
		describe(out, "xpsr", 32, "int");
	else
		describe(out, "cpsr", 8, "state");
	put(out, "</feature><feature name=\"org.gnu.gdb.arm.vfp\">");
	describe_numbered(out, 'd', is_m_profile ? 16 : 32, 64, "ieee_double");
	describe(out, "fpscr", 32, "int");
}

void tcsi_put_architecture(struct writer *out, const struct architecture *architecture)
{
	tcsi_put_format(out,
			"<?xml version=\"1.0\"?><!DOCTYPE target SYSTEM \"gdb-target.dtd\"><target>"
			"<architecture>%s</architecture><osabi>GNU/Linux</osabi>",
			architecture == &aarch64 ? "aarch64" : "arm");
	if (architecture == &aarch64)
		describe_aarch64(out);
	else
		describe_aarch32(out, architecture->is_m_profile);
	put(out, "</feature></target>");
}

static void put_unavailable(struct writer *out, unsigned size)
{
	while (size--)
		put(out, "xx");
}

void tcsi_put_registers(struct writer *out, const struct architecture *architecture,
			const struct core_registers *registers)
{
	unsigned status_size = architecture == &aarch32 ? 1 : 4;

	for (unsigned i = 0; i <= architecture->status; i++) {
		unsigned size = i == architecture->status ? status_size : architecture->word;
		uint8_t bytes[8];

		store64(bytes, registers->values[i]);
		if (registers->known & REGISTER_BIT(i))
			tcsi_put_hex_bytes(out, bytes, size);
		else
			put_unavailable(out, size);
	}
	if (architecture == &aarch64)
		put_unavailable(out, 32 * 16 + 8);
	else
		put_unavailable(out, (architecture->is_m_profile ? 16 : 32) * 8 + 4);
}

int tcsi_context_offset(const struct architecture *architecture, unsigned number)
{
	static const uint8_t stacked[] = { 0, 1, 2, 3, 12, 14, 15, 16 };

	if (!architecture->is_m_profile)
		return (int)(architecture->context_registers + number * architecture->word);
	for (int i = 0; i < (int)COUNT_OF(stacked); i++)
		if (stacked[i] == number)
			return 4 * i;
	return -1;
}
