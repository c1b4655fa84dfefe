/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef BENCH_INPUT_H
#define BENCH_INPUT_H

#include <err.h>
#include <string.h>

#include <tracecs.h>

static inline void check(struct tcs_error *error)
{
	if (error)
		errx(1, "%s", tcs_error_message(error));
}

/* Takes the arguments that name an input to the tools: INPUT [--sysroot DIR | --elf FILE]. */
static inline struct tcs_capture *open_input(int count, char **words)
{
	bool has_elf = count == 3 && strcmp(words[1], "--elf") == 0;
	struct tcs_capture *capture;

	if (count != 1 && !has_elf && (count != 3 || strcmp(words[1], "--sysroot") != 0))
		errx(2, "name the trace as INPUT [--sysroot DIR | --elf FILE]");
	check(tcs_capture_new(&capture));
	if (has_elf)
		check(tcs_capture_add_elf(capture, words[2], TCS_PLACE_AUTO, 0));
	else if (count == 3)
		check(tcs_capture_add_sysroot(capture, words[2]));
	check(tcs_capture_add_path(capture, words[0]));
	return capture;
}

#endif
