// SPDX-License-Identifier: BSD-3-Clause
/* --follow: feeds a stream from a pipe or a growing file, until its end or a signal. */
#include "follow.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "meter.h"
#include "screen.h"

#define READ_SIZE 65536
#define POLL_MILLISECONDS 50
/* In seconds. After waiting so long in all, what has come is shown without waiting for more. */
#define PATIENCE 0.25
/* Ctrl-C reaches a recorder at the other end of the pipe too, which then has its last trace to
 * send. */
#define GRACE 3.0
#define PREVIEW_PERIOD 0.5
/* Previews get one part in so many of the time. */
#define PREVIEW_SHARE 5

static volatile sig_atomic_t signals;

static void on_signal(int number)
{
	(void)number;
	signals = signals + 1;
}

/* Only while input is read. Before and after, a signal ends the tool and removes its unfinished
 * files. */
static void catch_signals(struct follower *follower, bool catches)
{
	static const int numbers[] = { SIGINT, SIGTERM };
	static struct sigaction before[sizeof(numbers) / sizeof(*numbers)];
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	for (size_t i = 0;
	     catches != follower->catches_signals && i < sizeof(numbers) / sizeof(*numbers); i++) {
		if (!catches)
			sigaction(numbers[i], &before[i], NULL);
		else if (sigaction(numbers[i], NULL, &before[i]) == 0 &&
			 before[i].sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
	follower->catches_signals = catches;
}

static void preview(struct follower *follower)
{
	double start = meter_now(), cost;
	struct screen screen;

	if (!follower->previews || !follower->unshown || start < follower->next_preview ||
	    !screen_begin(&screen))
		return;
	tcs_error_free(
		follower->tool->preview(follower->data, follower->options->decoder, screen.stream));
	screen_show(&screen);
	cost = meter_now() - start;
	follower->next_preview =
		start +
		(cost * PREVIEW_SHARE > PREVIEW_PERIOD ? cost * PREVIEW_SHARE : PREVIEW_PERIOD);
	follower->unshown = false;
}

/* Returns as read() does, with EAGAIN if nothing came for a while. */
static ssize_t read_soon(struct follower *follower, void *bytes)
{
	/* Only an end that is met after the signal is final: the file may grow in between. */
	bool may_grow = follower->grows && !signals;
	double start = meter_now();
	int ready = poll(&(struct pollfd){ follower->fd, POLLIN, 0 }, 1, POLL_MILLISECONDS);
	ssize_t size = ready > 0 ? read(follower->fd, bytes, READ_SIZE) : -1;
	int failure = size < 0 && ready > 0 && errno != EINTR ? errno : EAGAIN;

	if (!size && may_grow) {
		poll(NULL, 0, POLL_MILLISECONDS);
		size = -1;
	}
	follower->waited += meter_now() - start;
	errno = failure;
	return size;
}

static struct tcs_error *read_more(void *data, struct tcs_stream *stream)
{
	static char bytes[READ_SIZE];
	struct follower *follower = data;
	bool stops;
	ssize_t size;

	catch_signals(follower, true);
	preview(follower);
	if (signals && !(follower->deadline > 0))
		follower->deadline = meter_now() + GRACE;
	stops = signals > 1 || (signals && meter_now() > follower->deadline);
	size = stops ? 0 : read_soon(follower, bytes);
	if (size < 0 && errno != EAGAIN)
		follower->failure = errno;
	if (!size || follower->failure) {
		catch_signals(follower, false);
		screen_leave();
		tcs_stream_end(stream);
		return NULL;
	}
	follower->unflushed |= size > 0;
	if (follower->unflushed && follower->waited >= PATIENCE) {
		tcs_stream_flush(stream);
		follower->waited = 0;
		follower->unflushed = false;
		follower->unshown = true;
	}
	if (size < 0)
		return NULL;
	follower->unshown = true;
	return tcs_stream_append(stream, bytes, (size_t)size);
}

enum exit_code follow_open(struct follower *follower, const char *path)
{
	const struct options *options = follower->options;
	bool standard = strcmp(path, "-") == 0;
	struct tcs_stream *stream;
	enum exit_code status;
	struct stat file;

	follower->name = standard ? "stdin" : path;
	follower->fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (follower->fd < 0 || fstat(follower->fd, &file) != 0)
		return complain(EXIT_FAILED, "%s: cannot open it: %s", follower->name,
				strerror(errno));
	if (S_ISDIR(file.st_mode) || (standard && isatty(follower->fd)))
		return complain(EXIT_USAGE,
				"%s: --follow takes a pipe or a growing file, and this is a %s",
				follower->name, S_ISDIR(file.st_mode) ? "directory" : "terminal");
	follower->grows = !standard && S_ISREG(file.st_mode);
	follower->previews = follower->tool->preview && !options->quiet && screen_is_usable();
	status = report(tcs_capture_add_stream(options->capture, follower->name, &stream));
	if (!status && (follower->previews || options->save))
		status = report(tcs_decoder_keep_counts(options->decoder, true));
	if (status)
		return status;
	tcs_stream_set_reader(stream, read_more, follower);

	return EXIT_DONE;
}

enum exit_code follow_close(struct follower *follower)
{
	if (follower->fd >= 0)
		close(follower->fd);
	if (!follower->failure)
		return EXIT_DONE;
	return complain(EXIT_FAILED, "%s: cannot read it: %s; the output is of what came before",
			follower->name, strerror(follower->failure));
}
