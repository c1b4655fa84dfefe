/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_NAMES_H
#define TCS_PROTOCOL_NAMES_H

#include "input/config.h"

const char *tcsi_exception_name(const struct trace_config *config, uint32_t number);

/* The IRQ number, as the vendor's manual has it, of a Cortex-M's exception in trace; else -1. */
int tcsi_external_interrupt(const struct trace_config *config, uint32_t number);

/* By the number that IPSR has. */
const char *tcsi_m_exception_name(uint32_t number);
const char *tcsi_protocol_name(enum tcs_protocol protocol);

enum exception_class {
	EXCEPTION_IS_CALL,
	EXCEPTION_IS_INTERRUPT,
	EXCEPTION_IS_FAULT
};

/* `name` is one that tcsi_exception_name() gives. */
enum exception_class tcsi_exception_class(const char *name);

#endif
