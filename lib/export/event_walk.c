// SPDX-License-Identifier: BSD-3-Clause
#include "export/formats.h"

#define BATCH_SIZE 256

struct tcs_error *tcsi_for_each_event(const struct request *request,
				      void (*visit)(void *data, const struct tcs_event *event),
				      void *data)
{
	struct tcs_event events[BATCH_SIZE];
	struct tcs_error *error;
	size_t count;

	do {
		error = tcs_decoder_read(request->decoder, events, sizeof(events[0]), BATCH_SIZE,
					 &count);
		for (size_t i = 0; i < count; i++)
			visit(data, &events[i]);
	} while (count && !request->out->failure);
	return error;
}
