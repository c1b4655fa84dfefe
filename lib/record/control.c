// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/core/recorder.h"

void tcs_recorder_request(struct tcs_recorder *recorder, enum tcs_record_request request)
{
	int saved = errno;
	char byte = (char)request;

	while (byte && write(recorder->control.pipe[1], &byte, 1) < 0 && errno == EINTR)
		;
	errno = saved;
}

struct tcs_error *tcsi_control_open_fifo(struct tcs_recorder *recorder)
{
	struct control *control = &recorder->control;
	const char *path = recorder->settings.control;
	struct stat status;

	if (!path)
		return NULL;
	control->made_fifo = mkfifo(path, 0600) == 0;
	if (!control->made_fifo && errno != EEXIST)
		return tcsi_error_errno(errno, path, "make a FIFO");
	if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
		return tcsi_error(TCS_ERROR_IO,
				  "%s: not a FIFO; name one, or a path where nothing is yet", path);
	/* As a writer too, so that it does not end when the last other writer leaves. */
	control->fifo = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return control->fifo < 0 ? tcsi_error_errno(errno, path, "open it") : NULL;
}

void tcsi_control_close_fifo(struct tcs_recorder *recorder)
{
	struct control *control = &recorder->control;

	if (control->made_fifo)
		unlink(recorder->settings.control);
	if (control->fifo >= 0)
		close(control->fifo);
	control->fifo = -1;
	control->made_fifo = false;
}

void tcsi_control_fds(const struct tcs_recorder *recorder, struct pollfd fds[CONTROL_FDS])
{
	fds[0] = (struct pollfd){ .fd = recorder->control.pipe[0], .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = recorder->control.fifo, .events = POLLIN };
}

static int request_of(const char *word)
{
	static const char *const words[] = {
		[TCS_REQUEST_STOP] = "stop",
		[TCS_REQUEST_PAUSE] = "pause",
		[TCS_REQUEST_RESUME] = "resume",
		[TCS_REQUEST_SAVE] = "save",
	};

	for (int i = 1; i < (int)COUNT_OF(words); i++)
		if (strcmp(word, words[i]) == 0)
			return i;
	return 0;
}

/* A short write to a FIFO arrives whole, so a word also ends where there is no more to read. */
static bool read_word(int fifo, char *word, size_t size)
{
	size_t length = 0;
	char byte;

	while (fifo >= 0 && read(fifo, &byte, 1) == 1) {
		if ((unsigned char)byte <= ' ' && length)
			break;
		if ((unsigned char)byte > ' ' && length + 1 < size)
			word[length++] = byte;
	}
	word[length] = '\0';
	return length != 0;
}

int tcsi_control_next(struct tcs_recorder *recorder)
{
	char word[32];

	if (read(recorder->control.pipe[0], word, 1) == 1)
		return word[0];
	while (read_word(recorder->control.fifo, word, sizeof(word))) {
		if (request_of(word))
			return request_of(word);
		tcsi_notify(recorder, true,
			    "%s: '%s' is no request; write pause, resume, save or stop",
			    recorder->settings.control, word);
	}
	return 0;
}
