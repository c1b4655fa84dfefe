// SPDX-License-Identifier: BSD-3-Clause
/* late_coverage TRACE ELF: prints cscov's listing, but only after the decoder has been freed. */
#include <tracecs.h>

#include "sim/support.h"

int main(int argc, char **argv)
{
	struct tcs_coverage *coverage = NULL;
	struct tcs_capture *capture = NULL;
	struct tcs_decoder *decoder = NULL;
	struct tcs_error *error;

	if (argc != 3)
		fail("usage: late_coverage TRACE ELF");
	error = tcs_capture_new(&capture);
	if (!error)
		error = tcs_capture_add_path(capture, argv[1]);
	if (!error)
		error = tcs_capture_add_elf(capture, argv[2], TCS_PLACE_AUTO, 0);
	if (!error)
		error = tcs_decoder_new(capture, &decoder);
	if (!error)
		error = tcs_coverage_new(decoder, NULL, &coverage);
	tcs_decoder_free(decoder);
	if (!error)
		error = tcs_coverage_write(coverage, TCS_COVERAGE_ANNOTATE, 0, stdout);
	if (error)
		fail("%s", tcs_error_message(error));
	tcs_coverage_free(coverage);
	tcs_capture_free(capture);
	return 0;
}
