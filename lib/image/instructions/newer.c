// SPDX-License-Identifier: BSD-3-Clause
#include "image/instructions/newer.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/array.h"
#include "util/error.h"

struct name {
	char text[8];
};

static const char conditions[16][3] = { "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc",
					"hi", "ls", "ge", "lt", "gt", "le", "al", "nv" };

static const struct {
	uint32_t word;
	char text[12];
} without_operands[] = {
	{ 0xd50320df, "dgh" },       { 0xd50320ff, "xpaclri" },   { 0xd503211f, "pacia1716" },
	{ 0xd503215f, "pacib1716" }, { 0xd503219f, "autia1716" }, { 0xd50321df, "autib1716" },
	{ 0xd503221f, "esb" },       { 0xd503223f, "psb csync" }, { 0xd503225f, "tsb csync" },
	{ 0xd503229f, "csdb" },      { 0xd50322df, "clrbhb" },    { 0xd503231f, "paciaz" },
	{ 0xd503233f, "paciasp" },   { 0xd503235f, "pacibz" },    { 0xd503237f, "pacibsp" },
	{ 0xd503239f, "autiaz" },    { 0xd50323bf, "autiasp" },   { 0xd50323df, "autibz" },
	{ 0xd50323ff, "autibsp" },   { 0xd503241f, "bti" },       { 0xd503245f, "bti c" },
	{ 0xd503249f, "bti j" },     { 0xd50324df, "bti jc" },    { 0xd50330ff, "sb" },
	{ 0xd503309f, "ssbb" },      { 0xd503349f, "pssbb" },     { 0xd65f0bff, "retaa" },
	{ 0xd65f0fff, "retab" },     { 0xd69f0bff, "eretaa" },    { 0xd69f0fff, "eretab" },
};

/* Always true, so that a match can return it. */
static PRINTF_LIKE(2, 3) bool put(struct instruction_text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text->text, sizeof(text->text), format, arguments);
	va_end(arguments);
	return true;
}

/* The register in the low five bits, where 31 is the zero register. */
static struct name data(bool wide, uint32_t field)
{
	struct name name;

	if ((field & 31) == 31)
		snprintf(name.text, sizeof(name.text), "%czr", wide ? 'x' : 'w');
	else
		snprintf(name.text, sizeof(name.text), "%c%u", wide ? 'x' : 'w', field & 31);
	return name;
}

/* The same where 31 is the stack pointer. */
static struct name base(uint32_t field)
{
	return (field & 31) == 31 ? (struct name){ "sp" } : data(true, field);
}

static bool authenticated_load(uint32_t word, struct instruction_text *text)
{
	int offset = (int)(word >> 12 & 0x1ff) * 8 - (int)(word >> 22 & 1) * 4096;
	char displacement[16] = "";

	if (offset)
		snprintf(displacement, sizeof(displacement), ", #%d", offset);
	return put(text, "ldra%c %s, [%s%s]%s", word >> 23 & 1 ? 'b' : 'a', data(true, word).text,
		   base(word >> 5).text, displacement, word >> 11 & 1 ? "!" : "");
}

static bool pointer_authentication(uint32_t word, struct instruction_text *text)
{
	const char *branch = word >> 21 & 1 ? "blra" : "bra";
	const char *action = word >> 12 & 1 ? "aut" : "pac";
	char space = word >> 11 & 1 ? 'd' : 'i';
	char key = word >> 10 & 1 ? 'b' : 'a';

	if ((word & 0xffdff81f) == 0xd61f081f)
		return put(text, "%s%cz %s", branch, key, data(true, word >> 5).text);
	if ((word & 0xffdff800) == 0xd71f0800)
		return put(text, "%s%c %s, %s", branch, key, data(true, word >> 5).text,
			   base(word).text);
	if ((word & 0xffffe000) == 0xdac10000)
		return put(text, "%s%c%c %s, %s", action, space, key, data(true, word).text,
			   base(word >> 5).text);
	if ((word & 0xffffe3e0) == 0xdac123e0)
		return put(text, "%s%cz%c %s", action, space, key, data(true, word).text);
	if ((word & 0xfffffbe0) == 0xdac143e0)
		return put(text, "xpac%c %s", word >> 10 & 1 ? 'd' : 'i', data(true, word).text);
	if ((word & 0xffe0fc00) == 0x9ac03000)
		return put(text, "pacga %s, %s, %s", data(true, word).text,
			   data(true, word >> 5).text, base(word >> 16).text);
	return (word & 0xff200400) == 0xf8200400 && authenticated_load(word, text);
}

static bool atomic(uint32_t word, struct instruction_text *text)
{
	static const char operations[8][5] = { "add",  "clr",  "eor",  "set",
					       "smax", "smin", "umax", "umin" };
	static const char orders[4][3] = { "", "l", "a", "al" };
	static const char sizes[4][2] = { "b", "h", "", "" };
	const char *swap_order = orders[(word >> 21 & 2) | (word >> 15 & 1)];
	const char *operation = operations[word >> 12 & 7];
	const char *order = orders[word >> 22 & 3];
	const char *size = sizes[word >> 30];
	bool wide = word >> 30 == 3;

	if ((word & 0x3fa07c00) == 0x08a07c00)
		return put(text, "cas%s%s %s, %s, [%s]", swap_order, size,
			   data(wide, word >> 16).text, data(wide, word).text,
			   base(word >> 5).text);
	if ((word & 0xbfa17c01) == 0x08207c00) {
		wide = word >> 30;
		return put(text, "casp%s %s, %s, %s, %s, [%s]", swap_order,
			   data(wide, word >> 16).text, data(wide, word >> 16 | 1).text,
			   data(wide, word).text, data(wide, word | 1).text, base(word >> 5).text);
	}
	if ((word & 0x3fa08c1f) == 0x3820001f)
		return put(text, "st%s%s%s %s, [%s]", operation, order, size,
			   data(wide, word >> 16).text, base(word >> 5).text);
	if ((word & 0x3f208c00) == 0x38200000)
		return put(text, "ld%s%s%s %s, %s, [%s]", operation, order, size,
			   data(wide, word >> 16).text, data(wide, word).text,
			   base(word >> 5).text);
	if ((word & 0x3f20fc00) == 0x38208000)
		return put(text, "swp%s%s %s, %s, [%s]", order, size, data(wide, word >> 16).text,
			   data(wide, word).text, base(word >> 5).text);
	if ((word & 0x3ffffc00) == 0x38bfc000)
		return put(text, "ldapr%s %s, [%s]", size, data(wide, word).text,
			   base(word >> 5).text);
	return false;
}

bool tcsi_newer_a64(uint32_t word, struct instruction_text *text)
{
	for (size_t i = 0; word >> 26 == 0x35 && i < COUNT_OF(without_operands); i++)
		if (without_operands[i].word == word)
			return put(text, "%s", without_operands[i].text);
	if (word <= 0xffff)
		return put(text, "udf #%u", word);
	/* The caller writes every branch's target over the last operand. */
	if ((word & 0xff000010) == 0x54000010)
		return put(text, "bc.%s 0", conditions[word & 15]);
	return pointer_authentication(word, text) || atomic(word, text);
}

/* Armv8-M's security instructions, which Capstone takes for LDRD, STREX and BX. */
bool tcsi_newer_t32(uint32_t word, int condition, struct instruction_text *text)
{
	static const char registers[16][4] = { "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7",
					       "r8", "sb", "sl", "fp", "ip", "sp", "lr", "pc" };
	const char *suffix = condition >= 0 && condition < 14 ? conditions[condition] : "";

	if (word == 0xe97fe97f)
		return put(text, "sg");
	if ((word & 0xffffff07) == 0x4704)
		return put(text, "%s%s %s", word & 0x80 ? "blxns" : "bxns", suffix,
			   registers[word >> 3 & 15]);
	if ((word & 0xfff0f03f) == 0xe840f000)
		return put(text, "tt%s%s%s %s, %s", word & 0x80 ? "a" : "", word & 0x40 ? "t" : "",
			   suffix, registers[word >> 8 & 15], registers[word >> 16 & 15]);
	return false;
}
