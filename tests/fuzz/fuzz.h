/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_FUZZ_H
#define TCS_TESTS_FUZZ_H

#include <tracecs.h>

/* Each target defines this. It returns 0, or -1 for an input that it will not try. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

_Noreturn void give_up(const char *reason);

/* Gives up at an error. */
void must(struct tcs_error *error);

/* Whether there was no error. Frees it, and gives up if no input should have caused it. */
bool passed(struct tcs_error *error);

/* A file in a folder that lasts as long as the process. The text lasts until the next call. */
const char *scratch_path(const char *name);
void write_scratch(const char *name, const uint8_t *data, size_t size);

/* The same for the project's fixtures, which are found through $top_srcdir. */
const char *fixture_path(const char *name);

/* Writes a profile, and the trace in the format that `choice` picks. */
void write_reports(struct tcs_capture *capture, size_t choice);

#endif
