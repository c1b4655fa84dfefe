/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_NAMES_H
#define TCS_PROTOCOL_NAMES_H

#include "input/config.h"

const char *tcsi_exception_name(const struct trace_config *config, uint32_t number);
const char *tcsi_protocol_name(enum tcs_protocol protocol);

#endif
