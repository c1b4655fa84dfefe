// SPDX-License-Identifier: BSD-3-Clause
#include "util/amount.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/array.h"
#include "util/error.h"

/* Reads digits with an optional point, as `value` over `divisor`. NULL if there are none. */
static const char *read_decimal(const char *text, uint64_t *value, uint64_t *divisor)
{
	bool point = false, digits = false;

	*value = 0;
	*divisor = 1;
	for (; (*text >= '0' && *text <= '9') || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		digits = true;
		if (__builtin_mul_overflow(*value, 10U, value) ||
		    __builtin_add_overflow(*value, (unsigned)(*text - '0'), value) ||
		    __builtin_mul_overflow(*divisor, point ? 10U : 1U, divisor))
			return NULL;
	}
	return digits ? text : NULL;
}

struct tcs_error *tcs_amount_parse(const char *text, struct tcs_amount *amount)
{
	static const struct {
		const char *name;
		uint64_t scale;
	} units[] = {
		{ "i", 1 }, { "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", 1000000000 }
	};
	uint64_t value, divisor;
	const char *unit = read_decimal(text, &value, &divisor);

	for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
		uint64_t scale = units[i].scale, common = MIN(scale, divisor);

		if (strcmp(unit, units[i].name) != 0 || value % (divisor / common) ||
		    __builtin_mul_overflow(value / (divisor / common), scale / common,
					   &amount->value))
			continue;
		amount->unit = i ? TCS_UNIT_NANOSECONDS : TCS_UNIT_INSTRUCTIONS;
		return NULL;
	}
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "'%s' is not a whole number of instructions or nanoseconds with a unit; "
			  "write it as 12000i, 250ns, 40us, 1.5ms or 2s",
			  text);
}

struct amount_text tcsi_amount_text(struct tcs_amount amount)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct amount_text out;
	uint64_t scale = 1;
	int unit = 0, length;

	if (amount.unit == TCS_UNIT_INSTRUCTIONS) {
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "i", amount.value);
		return out;
	}
	for (; unit < 3 && amount.value / scale >= 1000; unit++)
		scale *= 1000;
	length = snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%0*" PRIu64,
			  amount.value / scale, 3 * unit, amount.value % scale);
	while (out.text[length - 1] == '0')
		length--;
	length -= out.text[length - 1] == '.';
	snprintf(out.text + length, sizeof(out.text) - (size_t)length, "%s", units[unit]);
	return out;
}
