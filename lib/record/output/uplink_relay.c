// SPDX-License-Identifier: BSD-3-Clause
/* On the board: starts the recorder as a child, and stands between it and ssh. */
#include "record/output/uplink_private.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/bytes.h"
#include "util/error.h"

/* A burst of trace may wait in memory up to here. Beyond it, the recorder waits. */
#define LARGEST_BACKLOG ((size_t)8 << 20)
/* For the recorder to put the hardware back after the workstation has gone. */
#define GRACE_SECONDS 10

/* The first three are the child's descriptors of these numbers. */
enum channel {
	CHANNEL_INPUT,
	CHANNEL_OUTPUT,
	CHANNEL_ERRORS,
	CHANNEL_FILES,
	CHANNEL_COUNT
};

struct relay {
	struct link link;
	int ours[CHANNEL_COUNT], theirs[CHANNEL_COUNT];
	int signals;
	pid_t child; /* also its process group; 0 once it has ended */
	int status;
	bool abandoned;
	bool draining; /* the child waits for the answer to FRAME_DRAIN */
	size_t input_start, input_end;
	uint8_t input[FRAME_CHUNK];
	uint8_t packet[FRAME_HEADER + 8 + PATH_MAX + FRAME_CHUNK];
};

static void wait_for_link(struct link *link)
{
	struct pollfd fds[2];

	tcsi_link_watch(link, fds);
	if (poll(fds, 2, -1) > 0)
		tcsi_link_move(link, fds);
}

static struct tcs_error *receive_arguments(struct link *link, struct tcs_uplink *uplink)
{
	struct link_frame frame = { 0 };
	bool ok;

	tcsi_link_put(link, LINK_GREETING, strlen(LINK_GREETING));
	while (!tcsi_link_take_frame(link, &frame) && !link->ended)
		wait_for_link(link);
	if (link->ended || frame.type != FRAME_ARGUMENTS || frame.size <= 4 ||
	    frame.bytes[frame.size - 1])
		return tcsi_error(TCS_ERROR_FORMAT,
				  "no request arrived; --serve is only for 'csrecord --remote'");
	uplink->last_number = load32(frame.bytes);
	frame.bytes += 4;
	frame.size -= 4;
	uplink->strings = malloc(frame.size);
	ok = uplink->strings != NULL;
	if (ok)
		memcpy(uplink->strings, frame.bytes, frame.size);
	for (size_t at = 0; ok && at < frame.size; at += strlen(uplink->strings + at) + 1)
		ok = ARRAY_PUSH(&uplink->arguments, uplink->strings + at);
	return ok && ARRAY_PUSH(&uplink->arguments, NULL) ? NULL : tcsi_error_memory();
}

static bool open_channels(struct relay *relay)
{
	for (int i = 0; i < CHANNEL_COUNT; i++) {
		int ends[2];

		if (i == CHANNEL_FILES ? socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)
				       : pipe2(ends, O_CLOEXEC))
			return false;
		relay->ours[i] = ends[i == CHANNEL_INPUT];
		relay->theirs[i] = ends[i != CHANNEL_INPUT];
		fcntl(relay->ours[i], F_SETFL, O_NONBLOCK);
	}
	return true;
}

static void become_child(struct relay *relay, struct tcs_uplink *uplink)
{
	sigset_t none;

	setpgid(0, 0);
	for (int i = 0; i < CHANNEL_FILES; i++)
		dup2(relay->theirs[i], i);
	uplink->socket = relay->theirs[CHANNEL_FILES];
	relay->theirs[CHANNEL_FILES] = -1;
	/* A server that was started in the background hands down ignored signals. */
	for (size_t i = 0; i < COUNT_OF(tcsi_link_signals); i++)
		signal(tcsi_link_signals[i], SIG_DFL);
	signal(SIGPIPE, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static struct tcs_error *start_child(struct relay *relay)
{
	static const int numbers[] = { SIGCHLD, SIGALRM, SIGPIPE, SIGHUP, SIGINT, SIGTERM };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(&set, numbers[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	relay->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	relay->child = relay->signals >= 0 && open_channels(relay) ? fork() : -1;
	return relay->child < 0 ? tcsi_error_errno(errno, "the board", "start a process") : NULL;
}

/* What it prints is still read, so that no broken pipe kills it half way through cleaning up. */
static void abandon(struct relay *relay)
{
	relay->abandoned = relay->link.ended = relay->link.deaf = true;
	tcsi_close_once(&relay->ours[CHANNEL_INPUT]);
	tcsi_close_once(&relay->ours[CHANNEL_FILES]);
	kill(-relay->child, SIGTERM);
	alarm(GRACE_SECONDS);
}

static void take_signal(struct relay *relay)
{
	struct signalfd_siginfo info;

	if (read(relay->signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGCHLD) {
		if (waitpid(relay->child, &relay->status, WNOHANG) == relay->child)
			relay->child = 0;
	} else if (info.ssi_signo == SIGALRM) {
		kill(-relay->child, SIGKILL);
	} else if (info.ssi_signo != SIGPIPE) {
		kill(relay->child, SIGTERM);
	}
}

static void obey(struct relay *relay, const struct link_frame *frame)
{
	if (frame->type == FRAME_SIGNAL && frame->size == 2 &&
	    frame->bytes[0] < COUNT_OF(tcsi_link_signals)) {
		kill(frame->bytes[1] ? -relay->child : relay->child,
		     tcsi_link_signals[frame->bytes[0]]);
	} else if (frame->type == FRAME_INPUT && frame->size <= sizeof(relay->input)) {
		memcpy(relay->input, frame->bytes, frame->size);
		relay->input_start = 0;
		relay->input_end = frame->size;
		if (!frame->size)
			tcsi_close_once(&relay->ours[CHANNEL_INPUT]);
	} else if (frame->type == FRAME_OUTPUT_CLOSED) {
		tcsi_close_once(&relay->ours[CHANNEL_OUTPUT]);
	} else if (frame->type == FRAME_WANTED) {
		send(relay->ours[CHANNEL_FILES], frame->bytes, frame->size, MSG_NOSIGNAL);
	} else {
		relay->link.ended = true;
	}
}

static void give_input(struct relay *relay)
{
	ssize_t written = write(relay->ours[CHANNEL_INPUT], relay->input + relay->input_start,
				relay->input_end - relay->input_start);

	if (written > 0)
		relay->input_start += (size_t)written;
	else if (errno != EAGAIN)
		tcsi_close_once(&relay->ours[CHANNEL_INPUT]);
	if (relay->input_start == relay->input_end)
		tcsi_link_put_frame(&relay->link, FRAME_INPUT_TAKEN, NULL, 0);
}

/* Returns how many bytes it passed on. */
static size_t pass_on(struct relay *relay, enum channel channel)
{
	ssize_t got = read(relay->ours[channel], relay->packet, sizeof(relay->packet));

	if (got <= 0) {
		if (!got || errno != EAGAIN)
			tcsi_close_once(&relay->ours[channel]);
		return 0;
	}
	if (channel == CHANNEL_FILES && load32(relay->packet) == FRAME_DRAIN)
		relay->draining = true;
	else if (channel == CHANNEL_FILES)
		tcsi_link_put(&relay->link, relay->packet, (size_t)got);
	else
		tcsi_link_put_frame(&relay->link,
				    channel == CHANNEL_OUTPUT ? FRAME_OUTPUT : FRAME_ERRORS,
				    relay->packet, (size_t)got);
	return (size_t)got;
}

static void step(struct relay *relay)
{
	struct pollfd fds[CHANNEL_COUNT + 3];
	struct link *link = &relay->link;
	bool room = link->deaf || queued(&link->outbox) < LARGEST_BACKLOG;
	struct link_frame frame;

	while (!relay->abandoned && tcsi_link_take_frame(link, &frame))
		obey(relay, &frame);
	if (!relay->abandoned && (link->ended || link->deaf)) {
		abandon(relay);
		return;
	}
	if (relay->draining && !queued(&link->outbox)) {
		relay->draining = false;
		send(relay->ours[CHANNEL_FILES], "", 1, MSG_NOSIGNAL);
	}
	for (int i = CHANNEL_OUTPUT; i < CHANNEL_COUNT; i++)
		fds[i] = (struct pollfd){ room ? relay->ours[i] : -1, POLLIN, 0 };
	fds[CHANNEL_INPUT] = (struct pollfd){
		relay->input_start < relay->input_end ? relay->ours[CHANNEL_INPUT] : -1, POLLOUT, 0
	};
	fds[CHANNEL_COUNT] = (struct pollfd){ relay->signals, POLLIN, 0 };
	tcsi_link_watch(link, fds + CHANNEL_COUNT + 1);
	if (poll(fds, COUNT_OF(fds), -1) <= 0)
		return;
	tcsi_link_move(link, fds + CHANNEL_COUNT + 1);
	if (fds[CHANNEL_INPUT].revents)
		give_input(relay);
	for (enum channel i = CHANNEL_OUTPUT; i < CHANNEL_COUNT; i++)
		if (fds[i].revents)
			pass_on(relay, i);
	if (fds[CHANNEL_COUNT].revents)
		take_signal(relay);
}

static void finish(struct relay *relay)
{
	struct link *link = &relay->link;
	uint8_t end[2] = { WIFEXITED(relay->status) ? (uint8_t)WEXITSTATUS(relay->status) : 0,
			   WIFSIGNALED(relay->status) ? (uint8_t)WTERMSIG(relay->status) : 0 };

	/* Only what is there now: a daemon that the command left may hold a pipe for ever. */
	for (enum channel i = CHANNEL_OUTPUT; i < CHANNEL_COUNT; i++) {
		int waiting = 0;

		ioctl(relay->ours[i], FIONREAD, &waiting);
		for (size_t done = 0, got = 1; got && done < (size_t)waiting; done += got)
			got = pass_on(relay, i);
	}
	tcsi_link_put_frame(link, FRAME_EXIT, end, sizeof(end));
	while (queued(&link->outbox) && !link->deaf && !link->ended)
		wait_for_link(link);
}

struct tcs_error *tcs_uplink_serve(struct tcs_uplink **uplink, int *argc, char ***argv)
{
	struct tcs_uplink *made = calloc(1, sizeof(*made));
	struct relay *relay = calloc(1, sizeof(*relay));
	struct tcs_error *error;

	*uplink = NULL;
	if (!made || !relay) {
		free(made);
		free(relay);
		return tcsi_error_memory();
	}
	made->socket = relay->signals = -1;
	for (int i = 0; i < CHANNEL_COUNT; i++)
		relay->ours[i] = relay->theirs[i] = -1;
	tcsi_link_init(&relay->link, STDIN_FILENO, STDOUT_FILENO);
	error = receive_arguments(&relay->link, made);
	if (!error)
		error = start_child(relay);
	if (!error && !relay->child) {
		become_child(relay, made);
		*argc = (int)made->arguments.count - 1;
		*argv = made->arguments.items;
		*uplink = made;
	} else {
		tcs_uplink_free(made);
	}
	for (int i = 0; i < CHANNEL_COUNT; i++)
		tcsi_close_once(&relay->theirs[i]);
	if (relay->child > 0) {
		setpgid(relay->child, relay->child);
		while (relay->child)
			step(relay);
		finish(relay);
	}
	for (int i = 0; i < CHANNEL_COUNT; i++)
		tcsi_close_once(&relay->ours[i]);
	tcsi_close_once(&relay->signals);
	tcsi_link_clear(&relay->link);
	free(relay);
	return error;
}

void tcs_uplink_free(struct tcs_uplink *uplink)
{
	if (!uplink)
		return;
	tcsi_close_once(&uplink->socket);
	free(uplink->strings);
	free(uplink->arguments.items);
	free(uplink);
}
