/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_STACK_WORDS_H
#define TCS_TESTS_STACK_WORDS_H

#include "assembly.h"

/* Names the code's functions, and returns NULL or how the call graph differs from `expected`. */
char *compare_stacks(struct tcs_capture *capture, const struct assembly *code, text_list *expected);

#endif
