/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_INSTRUCTIONS_NEWER_H
#define TCS_IMAGE_INSTRUCTIONS_NEWER_H

#include "image/instructions/disassembler.h"

/* Text for instructions that Capstone 4 lacks or misreads. False for all others. */
bool tcsi_newer_a64(uint32_t word, struct instruction_text *text);

/* A 32-bit instruction has its first halfword in the upper half. */
bool tcsi_newer_t32(uint32_t word, int condition, struct instruction_text *text);

#endif
