/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_TRACE_TEXT_H
#define TCS_TESTS_TRACE_TEXT_H

#include "passes.h"

struct encoded_trace {
	byte_list bytes; /* the caller frees the items */
	bool framed;
};

/* Encodes the packets of README.md, once their labels are resolved. */
struct encoded_trace encode_trace(const text_list *statements);

#endif
