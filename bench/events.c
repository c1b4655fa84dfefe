// SPDX-License-Identifier: BSD-3-Clause
/* events INPUT [--sysroot DIR]: reads every event in order, and prints how many instructions ran.
 */
#include <inttypes.h>

#include "input.h"

#define BATCH_SIZE 256

int main(int argc, char **argv)
{
	struct tcs_capture *capture = open_input(argc - 1, argv + 1);
	struct tcs_event events[BATCH_SIZE];
	struct tcs_decoder *decoder;
	uint64_t instructions = 0;
	size_t count;

	check(tcs_decoder_new(capture, &decoder));
	check(tcs_decoder_set_threads(decoder, 1));
	do {
		check(tcs_decoder_read(decoder, events, sizeof(events[0]), BATCH_SIZE, &count));
		for (size_t i = 0; i < count; i++)
			instructions +=
				events[i].type == TCS_EVENT_RANGE ? events[i].range.count : 0;
	} while (count);
	printf("%" PRIu64 "\n", instructions);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
	return 0;
}
