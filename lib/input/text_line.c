// SPDX-License-Identifier: BSD-3-Clause
#include "input/text_line.h"

#include <string.h>

#include "util/array.h"
#include "util/text.h"

#define SPACE " \t"
#define SEPARATORS " \t,;"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define WORD_DIGITS 8
/* As od prints it. */
#define SHORTEST_BARE_ADDRESS 6

struct number {
	const char *digits;
	size_t length;
	bool prefixed;
};

static struct number number_at(const char *text)
{
	bool prefixed = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
	const char *digits = prefixed ? text + 2 : text;

	return (struct number){ digits, strspn(digits, HEX_DIGITS), prefixed };
}

static bool stands_alone(struct number number)
{
	return number.length && strchr(SEPARATORS, number.digits[number.length]);
}

/* Output can follow a prompt on its line, when commands are not echoed. */
static const char *skip_prompts(const char *text)
{
	static const char *const prompts[] = { "(gdb)", "xsct%", "xsdb%", "=>", ">" };

	for (size_t i = 0; i < COUNT_OF(prompts);) {
		size_t length = strlen(prompts[i]);

		if (strncmp(text, prompts[i], length) == 0)
			text += length + strspn(text + length, SPACE);
		else
			i++;
	}
	return text;
}

static const char *take_address(const char *text, bool expected, struct text_line *line)
{
	struct number first = number_at(text), second;
	const char *after = first.digits + first.length, *next = after + strspn(after, SPACE);
	const char *symbol_end = *next == '<' ? strstr(next, ">:") : NULL;

	/* C++ names can hold the same two characters. */
	while (symbol_end && strstr(symbol_end + 1, ">:"))
		symbol_end = strstr(symbol_end + 1, ">:");
	if (!first.length || first.length > 16)
		return text;
	second = number_at(next);
	if (symbol_end)
		next = symbol_end + 2;
	else if (*after == ':' && (!after[1] || strchr(SPACE, after[1])))
		next = after + 1;
	else if (first.length >= WORD_DIGITS &&
		 (starts_with(after, " = ") || starts_with(after, " : ")))
		next = after + strlen(" = ");
	else if (first.length < SHORTEST_BARE_ADDRESS || !stands_alone(second) ||
		 (second.length == first.length && !expected) ||
		 !(second.length == 2 || second.length == 4 || second.length == WORD_DIGITS ||
		   second.length == 2 * WORD_DIGITS))
		return text;
	else if (!first.prefixed)
		line->bare_digits = first.length;
	line->has_address = true;
	line->prefixed = first.prefixed;
	line->address_digits = first.digits;
	return next + strspn(next, SPACE);
}

/* Three, six or eleven digits stand for one, two or four bytes. */
static bool is_octal(const char *text)
{
	size_t length;

	if (strspn(text, "01234567") != OD_DIGITS || text[strspn(text, "01234567 ")])
		return false;
	length = number_at(text + OD_DIGITS + strspn(text + OD_DIGITS, " ")).length;
	return length == 3 || length == 6 || length == 11;
}

static bool take_groups(const char *text, struct text_line *line)
{
	size_t last_gap = 1;

	while (*text) {
		struct number group = number_at(text);
		size_t gap;

		if (!line->width)
			line->width = group.length / 2;
		if (!stands_alone(group) || group.length % 2 || group.length / 2 > line->width ||
		    line->size % line->width)
			return false;
		for (size_t i = 0; i < group.length; i += 2)
			line->bytes[line->size++] = (uint8_t)(hex_value(group.digits[i]) << 4 |
							      hex_value(group.digits[i + 1]));
		line->prefixed |= group.prefixed;
		text = group.digits + group.length;
		gap = strspn(text, SPACE);
		if (line->has_address && gap > last_gap && (text[gap] == '|' || text[gap] == '>') &&
		    strlen(text + gap) == line->size + 2) {
			line->column = text + gap + 1;
			break;
		}
		if (line->has_address && gap > last_gap && strlen(text + gap) <= line->size) {
			line->column = text + gap;
			break;
		}
		last_gap = gap;
		text += strspn(text, SEPARATORS);
	}
	return line->size != 0;
}

void tcsi_text_line_parse(const char *text, bool after_bare_address, struct text_line *line)
{
	const char *start = text + strspn(text, SPACE), *data = skip_prompts(start);
	bool prompted = data != start;

	memset(line, 0, offsetof(struct text_line, bytes));
	if (!*data || *data == '#')
		return;
	if (strcmp(data, "*") == 0) {
		line->kind = LINE_REPEAT;
		return;
	}
	data = take_address(data, after_bare_address, line);
	if (prompted && !line->has_address)
		line->kind = LINE_BLANK;
	else if (take_groups(data, line))
		line->kind = LINE_DATA;
	else if (is_octal(start))
		line->kind = LINE_OCTAL;
	else if (number_at(start).prefixed || number_at(start).length >= SHORTEST_BARE_ADDRESS)
		line->kind = LINE_BROKEN;
	else
		line->kind = LINE_OTHER;
}

void tcsi_text_line_swap(struct text_line *line)
{
	for (size_t at = 0; at < line->size; at += line->width)
		for (size_t low = at, high = MIN(at + line->width, line->size) - 1; low < high;
		     low++, high--) {
			uint8_t byte = line->bytes[low];

			line->bytes[low] = line->bytes[high];
			line->bytes[high] = byte;
		}
}

/* Spaces at either end of the column are gone, so its place is known only up to those. */
bool tcsi_text_line_matches_column(const struct text_line *line)
{
	const char *shown = line->column;

	for (size_t i = 0; i < line->size; i++) {
		uint8_t byte = line->bytes[i];

		shown += strspn(shown, " ");
		if (byte == ' ')
			continue;
		if (*shown != (byte > ' ' && byte <= '~' ? (char)byte : '.'))
			return false;
		shown++;
	}
	return true;
}
