// SPDX-License-Identifier: BSD-3-Clause
/*
 * A program that traces a piece of its own work, and prints where the instructions went.
 * It needs a board that passes "csrecord --check".
 *
 *     cc profile_self.c $(pkg-config --cflags --libs libtracecs)
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <tracecs.h>

#define RECORDING "self.data"
#define NUMBERS 2000

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void work(void)
{
	static int numbers[NUMBERS];

	for (int i = 0; i < NUMBERS; i++)
		numbers[i] = i * 7919 % NUMBERS;
	qsort(numbers, NUMBERS, sizeof(*numbers), compare);
}

static void show(void *data, bool warning, const char *text)
{
	(void)data;
	fprintf(stderr, "%s%s\n", warning ? "warning: " : "", text);
}

static struct tcs_error *record_work(void)
{
	int pid = getpid();
	struct tcs_record_settings settings = { .size = sizeof(settings),
						.output = RECORDING,
						.pids = &pid,
						.pid_count = 1,
						.notify = show };
	struct tcs_recorder *recorder = NULL;
	struct tcs_error *error = tcs_recorder_new(&settings, &recorder);

	if (!error)
		error = tcs_recorder_start(recorder);
	if (!error) {
		work();
		error = tcs_recorder_stop(recorder);
	}
	tcs_recorder_free(recorder);
	return error;
}

static struct tcs_error *print_profile(struct tcs_decoder *decoder)
{
	const enum tcs_key key = TCS_KEY_SYMBOL;
	const struct tcs_profile_row *row;
	struct tcs_profile *profile = NULL;
	struct tcs_error *error = tcs_profile_new(decoder, &key, 1, &profile);
	const struct tcs_note *note;

	for (size_t i = 0; (note = tcs_decoder_note_at(decoder, i)); i++)
		show(NULL, note->warning, note->text);
	for (size_t i = 0; !error && (row = tcs_profile_row_at(profile, i)); i++)
		printf("%10" PRIu64 " %s\n", row->instructions,
		       row->function ? row->function->name : "?");
	tcs_profile_free(profile);
	return error;
}

int main(void)
{
	struct tcs_capture *capture = NULL;
	struct tcs_decoder *decoder = NULL;
	struct tcs_error *error;
	int status = 0;

	/* The recording names the program and its libraries, so no code need be given. */
	if ((error = record_work()) || (error = tcs_capture_new(&capture)) ||
	    (error = tcs_capture_add_path(capture, RECORDING)) ||
	    (error = tcs_decoder_new(capture, &decoder)) || (error = print_profile(decoder))) {
		fprintf(stderr, "%s\n", tcs_error_message(error));
		status = 1;
	}
	tcs_error_free(error);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
	return status;
}
