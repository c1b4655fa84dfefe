// SPDX-License-Identifier: BSD-3-Clause
/* The workstation's end of a run on a board. */
#include "record/remote/private.h"
#include "util/sized.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/output/bundle.h"
#include "record/output/output.h"
#include "record/remote/output.h"
#include "util/bytes.h"

#define SMALLEST_SETTINGS (offsetof(struct tcs_remote_settings, notify_data) + sizeof(void *))
#define KNOWN_FLAGS (2U * TCS_REMOTE_ADD_TO_OUTPUT - 1)
#define STOPS_TO_GIVE_UP 3

/* One run on the board. */
struct visit {
	struct tcs_remote *remote;
	struct link *link;
	const char *host;
	struct remote_output output;
	struct depot depot;
	struct tcs_error
		*failure; /* of writing here; the board is then brought to an orderly end */
	bool wants_input;
	bool copying;
	bool done;
	unsigned stops;
	int exit_code;
};

static struct tcs_error *copy_settings(struct tcs_remote_settings *settings,
				       const struct tcs_remote_settings *from)
{
	const char *name = "tcs_remote_settings", *host;
	struct tcs_error *error =
		tcsi_copy_sized(settings, sizeof(*settings), from, SMALLEST_SETTINGS, name);

	if (!error)
		error = tcsi_check_flags(settings->flags, KNOWN_FLAGS, name);
	if (error)
		return error;
	host = settings->host ? settings->host : "";
	/* ssh would take a leading dash for an option. */
	if (!*host || *host == '-' || host[strlen(host) - 1] == '@')
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "'%s' is not [USER@]HOST; options for ssh belong in --ssh", host);
	if (settings->flags & TCS_REMOTE_PUSH && settings->csrecord)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "--push and --remote-csrecord both say what to run; give one");
	return NULL;
}

struct tcs_error *tcs_remote_new(const struct tcs_remote_settings *settings,
				 struct tcs_remote **remote)
{
	struct tcs_remote *made = calloc(1, sizeof(*made));
	struct tcs_error *error;

	*remote = NULL;
	if (!made)
		return tcsi_error_memory();
	error = copy_settings(&made->settings, settings);
	if (!error && pipe2(made->signal_pipe, O_CLOEXEC | O_NONBLOCK))
		error = tcsi_error_errno(errno, settings->host, "make a pipe");
	if (error) {
		free(made);
		return error;
	}
	made->link.in = made->link.out = -1;
	*remote = made;
	return NULL;
}

void tcs_remote_free(struct tcs_remote *remote)
{
	if (!remote)
		return;
	close(remote->signal_pipe[0]);
	close(remote->signal_pipe[1]);
	tcsi_link_clear(&remote->link);
	free(remote);
}

void tcs_remote_signal(struct tcs_remote *remote, int number, bool to_group)
{
	int saved = errno;

	for (size_t i = 0; i < COUNT_OF(tcsi_link_signals); i++) {
		uint8_t body[2] = { (uint8_t)i, to_group };

		/* A full pipe holds signals enough. */
		if (tcsi_link_signals[i] == number &&
		    write(remote->signal_pipe[1], body, sizeof(body)) < 0)
			break;
	}
	errno = saved;
}

bool tcsi_remote_take_signal(struct tcs_remote *remote, uint8_t body[2], bool *stops)
{
	if (read(remote->signal_pipe[0], body, 2) != 2)
		return false;
	*stops = tcsi_link_signals[body[0]] != SIGUSR1 && tcsi_link_signals[body[0]] != SIGUSR2;
	return true;
}

static struct tcs_error *put_arguments(struct visit *visit, char *const *argv)
{
	const char *output = visit->output.name;
	struct link *link = visit->link;
	uint8_t header[FRAME_HEADER + 4];
	size_t size = 0;

	for (size_t i = 0; argv[i]; i++)
		size += strlen(argv[i]) + 1;
	if (!size || size > FRAME_LARGEST - 4)
		return tcsi_error(TCS_ERROR_ARGUMENT, "the command line is empty or too long");
	store32(header, FRAME_ARGUMENTS);
	store32(header + 4, (uint32_t)size + 4);
	store32(header + FRAME_HEADER, output ? tcsi_output_last_number(output) : 0);
	tcsi_link_put(link, header, sizeof(header));
	for (size_t i = 0; argv[i]; i++)
		tcsi_link_put(link, argv[i], strlen(argv[i]) + 1);
	return NULL;
}

static struct tcs_error *garbled(const struct visit *visit)
{
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: what arrives is not csrecord's; check that nothing in its login "
			  "scripts goes on printing in the background",
			  visit->host);
}

static void fail_later(struct visit *visit, struct tcs_error *error)
{
	visit->failure = tcsi_first_error(visit->failure, error);
}

static void on_output(struct visit *visit, const struct link_frame *frame)
{
	int fd = frame->type == FRAME_OUTPUT && !visit->output.is_stream ? STDOUT_FILENO
									 : STDERR_FILENO;
	int number = tcsi_write_waiting(fd, frame->bytes, frame->size);

	if (!number || frame->type != FRAME_OUTPUT)
		return;
	tcsi_link_put_frame(visit->link, FRAME_OUTPUT_CLOSED, NULL, 0);
	if (number != EPIPE)
		fail_later(visit, tcsi_error_errno(number, "standard output", "write"));
}

static struct tcs_error *on_file(struct visit *visit, struct link_frame frame)
{
	struct tcs_error *error;
	uint64_t offset = 0;
	const char *path;

	if (frame.type == FRAME_WRITE) {
		if (frame.size < 8)
			return garbled(visit);
		offset = load64(frame.bytes);
		frame.bytes += 8;
		frame.size -= 8;
	}
	path = tcsi_frame_take_string(&frame);
	if (!path)
		return garbled(visit);
	if (!tcsi_remote_output_allows(&visit->output, path))
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: it asked to write '%s', which is no part of the output; "
				  "check its csrecord, or give --push",
				  visit->host, path);
	if (visit->output.failed)
		return NULL;
	error = frame.type == FRAME_REMOVE ? tcsi_remote_output_remove(&visit->output, path)
					   : tcsi_remote_output_write(&visit->output, path, offset,
								      frame.bytes, frame.size);
	if (error) {
		visit->output.failed = true;
		fail_later(visit, error);
		tcs_remote_signal(visit->remote, SIGTERM, false);
	}
	return NULL;
}

static struct tcs_error *on_offer(struct visit *visit, struct link_frame frame)
{
	struct build_id id = { .size = frame.size ? frame.bytes[0] : 0 };
	const char *path;
	bool wanted;

	if (id.size > sizeof(id.bytes) || frame.size <= id.size)
		return garbled(visit);
	memcpy(id.bytes, frame.bytes + 1, id.size);
	frame.bytes += 1 + id.size;
	frame.size -= 1u + id.size;
	path = tcsi_frame_take_string(&frame);
	if (!path)
		return garbled(visit);
	visit->copying = true;
	wanted = tcsi_depot_begin(&visit->depot, path, &id,
				  frame.size >= 2 ? load16(frame.bytes) : PRIVATE_MODE);
	tcsi_link_put_frame(visit->link, FRAME_WANTED, &(uint8_t){ wanted }, 1);
	return NULL;
}

static struct tcs_error *on_exit_frame(struct visit *visit, const struct link_frame *frame)
{
	if (frame->size != 2)
		return garbled(visit);
	visit->done = true;
	visit->exit_code = frame->bytes[0];
	if (!frame->bytes[1])
		return NULL;
	return tcsi_error(TCS_ERROR_IO, "%s: csrecord was killed there by signal %u%s", visit->host,
			  frame->bytes[1],
			  frame->bytes[1] == SIGKILL ? "; if memory ran out, use a smaller buffer"
						     : "");
}

static struct tcs_error *on_frame(struct visit *visit, struct link_frame frame)
{
	switch (frame.type) {
	case FRAME_OUTPUT:
	case FRAME_ERRORS:
		on_output(visit, &frame);
		return NULL;
	case FRAME_INPUT_TAKEN:
		visit->wants_input = remote_has(visit->remote, TCS_REMOTE_FORWARD_INPUT);
		return NULL;
	case FRAME_WRITE:
	case FRAME_REMOVE:
		return on_file(visit, frame);
	case FRAME_OFFER:
		return on_offer(visit, frame);
	case FRAME_BINARY:
		tcsi_depot_add(&visit->depot, frame.bytes, frame.size);
		return NULL;
	case FRAME_BINARY_END:
		tcsi_depot_end(&visit->depot, tcsi_frame_take_string(&frame));
		return NULL;
	case FRAME_EXIT:
		return on_exit_frame(visit, &frame);
	default:
		return garbled(visit);
	}
}

static struct tcs_error *cut_off(const struct visit *visit, const char *how)
{
	const char *output = visit->output.name;

	if (visit->link->out_of_memory)
		return tcsi_error_memory();
	if (!visit->output.used)
		return tcsi_error(TCS_ERROR_IO, "%s: %s%s", visit->host, how,
				  output ? ", and no trace had arrived" : "");
	return tcsi_error(
		TCS_ERROR_IO,
		"%s: %s; %s %s, but binaries may be missing here: record the same programs "
		"briefly to fetch them, or give --elf or --sysroot",
		visit->host, how, visit->output.is_stream ? "the output" : output,
		visit->copying ? "is complete" : "holds the trace up to that point");
}

static struct tcs_error *forward_signal(struct visit *visit)
{
	uint8_t body[2];
	bool stops;

	if (!tcsi_remote_take_signal(visit->remote, body, &stops))
		return NULL;
	if (stops && (visit->copying || ++visit->stops == STOPS_TO_GIVE_UP))
		return cut_off(visit, "interrupted");
	tcsi_link_put_frame(visit->link, FRAME_SIGNAL, body, sizeof(body));
	return NULL;
}

/* In the background, reading the terminal would stop this process. */
static bool may_read_input(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	return foreground < 0 || foreground == getpgrp();
}

static void forward_input(struct visit *visit)
{
	uint8_t bytes[FRAME_CHUNK / 2];
	ssize_t got;

	if (!may_read_input())
		return;
	got = read(STDIN_FILENO, bytes, sizeof(bytes));
	if (got < 0 && (errno == EINTR || errno == EAGAIN))
		return;
	visit->wants_input = false;
	tcsi_link_put_frame(visit->link, FRAME_INPUT, bytes, (size_t)MAX(got, 0));
}

static struct tcs_error *step(struct visit *visit)
{
	struct pollfd fds[4] = { [2] = { visit->remote->signal_pipe[0], POLLIN, 0 } };
	struct link_frame frame;
	bool in_background;

	if (tcsi_link_take_frame(visit->link, &frame))
		return on_frame(visit, frame);
	if (visit->link->ended)
		return cut_off(visit, "the connection was lost");
	in_background = visit->wants_input && !may_read_input();
	fds[3] = (struct pollfd){ visit->wants_input && !in_background ? STDIN_FILENO : -1, POLLIN,
				  0 };
	tcsi_link_watch(visit->link, fds);
	if (poll(fds, COUNT_OF(fds), in_background ? 200 : -1) <= 0)
		return NULL;
	tcsi_link_move(visit->link, fds);
	if (fds[3].revents)
		forward_input(visit);
	return fds[2].revents ? forward_signal(visit) : NULL;
}

struct tcs_error *tcs_remote_run(struct tcs_remote *remote, char *const *argv, int *exit_code)
{
	const struct tcs_remote_settings *settings = &remote->settings;
	struct visit visit = { .remote = remote,
			       .link = &remote->link,
			       .host = settings->host,
			       .wants_input = remote_has(remote, TCS_REMOTE_FORWARD_INPUT) };
	struct tcs_error *error;

	if (remote->used)
		return tcsi_error(TCS_ERROR_ARGUMENT, "a tcs_remote runs once; make another");
	remote->used = true;
	tcsi_depot_init(&visit.depot, settings->bundle, settings->notify, settings->notify_data);
	error = tcsi_remote_output_init(&visit.output, settings->output,
					remote_has(remote, TCS_REMOTE_ADD_TO_OUTPUT));
	if (visit.output.name && !tcsi_output_is_stream(visit.output.name, NULL))
		visit.depot.beside = visit.output.name;
	if (!error && settings->bundle)
		error = tcsi_bundle_check(settings->bundle);
	if (!error)
		error = tcsi_remote_connect(remote);
	if (!error)
		error = put_arguments(&visit, argv);
	if (!remote_has(remote, TCS_REMOTE_FORWARD_INPUT))
		tcsi_link_put_frame(visit.link, FRAME_INPUT, NULL, 0);
	while (!error && !visit.done)
		error = step(&visit);
	tcsi_remote_disconnect(remote, visit.done);
	if (!error && !visit.output.failed)
		tcsi_remote_output_commit(&visit.output, settings->notify, settings->notify_data);
	fail_later(&visit, error);
	fail_later(&visit, tcsi_depot_close(&visit.depot));
	fail_later(&visit, tcsi_remote_output_close(&visit.output));
	*exit_code = visit.exit_code;
	return visit.failure;
}
