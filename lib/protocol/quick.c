// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/quick.h"

#include "protocol/address_forms.h"

/* Format 6: n + 3 taken branches, then one more with the given outcome. */
#define RUN(X, n, last) X((n) + 4, ((1U + (last)) << ((n) + 3)) - 1)
#define RUNS_7(X, n, last)                                                                    \
	RUN(X, n, last), RUN(X, (n) + 1, last), RUN(X, (n) + 2, last), RUN(X, (n) + 3, last), \
		RUN(X, (n) + 4, last), RUN(X, (n) + 5, last), RUN(X, (n) + 6, last)
#define RUNS_21(X, last) RUNS_7(X, 0, last), RUNS_7(X, 7, last), RUNS_7(X, 14, last)

/* clang-format off */
#define ATOM_PACKETS(X) { [ETM4_HEADER_FIRST_ATOM] =                  \
	/* c0 */ RUNS_21(X, 1),                                       \
	/* d5 */ X(5, 0x00), X(5, 0x0a), X(5, 0x15),                  \
	/* d8 */ X(2, 0), X(2, 1), X(2, 2), X(2, 3),                  \
	/* dc */ X(4, 0xe), X(4, 0x0), X(4, 0xa), X(4, 0x5),          \
	/* e0 */ RUNS_21(X, 0),                                       \
	/* f5 */ X(5, 0x1e),                                          \
	/* f6 */ X(1, 0), X(1, 1),                                    \
	/* f8 */ X(3, 0), X(3, 1), X(3, 2), X(3, 3),                  \
	/* fc */ X(3, 4), X(3, 5), X(3, 6), X(3, 7) }

#define COUNT(count, outcomes) (count)
#define OUTCOMES(count, outcomes) (outcomes)
#define END(count, outcomes) (1U << (count) >> 1)

#define BYTES_UP(count) (UINT64_C(1) << 8 * (count))

const struct atom_tables tcsi_atom_tables = {
	ATOM_PACKETS(COUNT), ATOM_PACKETS(OUTCOMES), ATOM_PACKETS(END),
	{ 0, BYTES_UP(7), BYTES_UP(6), BYTES_UP(5), BYTES_UP(4), BYTES_UP(3), BYTES_UP(2),
	  BYTES_UP(1) }
};

#define FORM(kept, upper, middle, lower, thumb, size) \
	{ kept, (upper) | (middle) | (lower), (middle) | (lower), lower, thumb, 0, size }
#define TWICE(...) FORM(__VA_ARGS__), FORM(__VA_ARGS__)
#define MATCH(earlier) { UINT64_MAX, 0, 0, 0, 0, earlier, 1 }

#define FORMS(aarch64) { {                                                       \
	MATCH(0), MATCH(0), MATCH(1), MATCH(1), MATCH(2), MATCH(2),              \
	[2 * (ETM4_HEADER_SHORT_ADDRESS & 15)] = SHORT_ADDRESS_FORMS(FORM),      \
	[2 * (ETM4_HEADER_ADDRESS_32 & 15)] = ADDRESS_32_FORMS(TWICE, aarch64),  \
	[2 * (ETM4_HEADER_ADDRESS_64 & 15)] = ADDRESS_64_FORMS(TWICE) } }

const struct address_forms tcsi_address_forms[2] = { FORMS(false), FORMS(true) };
/* clang-format on */
