/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_OPENCSD_CODE_H
#define TCS_FLOW_OPENCSD_CODE_H

#include "flow/context.h"

/*
 * Code for OpenCSD to walk: up to `size` bytes from the start of an instruction. Old releases
 * walk straight through branches that they do not know, so for them each such branch is replaced
 * with an older one that behaves the same.
 */
size_t tcsi_opencsd_code(const struct context *context, enum core_profile profile, bool old,
			 uint64_t address, uint8_t *bytes, size_t size);

#endif
