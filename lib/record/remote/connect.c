// SPDX-License-Identifier: BSD-3-Clause
/* From starting ssh to the greeting of the board's csrecord, which may have to be pushed first. */
#include "record/remote/private.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/output/bundle.h"
#include "util/text.h"

/* A board that hangs sends no end of file, so ssh has to notice. */
#define DEFAULT_SSH "ssh -T -o ServerAliveInterval=15"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/*
 * The board's sh reads this from its standard input, so no login shell parses it and one
 * connection does it all. It is one command that ends in exit, so that sh reads nothing further.
 * Nothing more is sent until the board answers, since sh and head may read ahead.
 */
static const char script[] =
	"{\n"
	"say() { echo; echo \"" LINK_MARK "$*\"; }\n"
	"say shell\n"
	"if [ -n \"$given\" ]; then eval \"$sudo $given --serve\"; exit; fi\n"
	"found=$(PATH=$PATH:/usr/local/bin; command -v csrecord)\n"
	"if [ -z \"$push\" ] && [ -n \"$found\" ]; then exec $sudo \"$found\" --serve; fi\n"
	"say absent \"$(uname -m)\"\n"
	"read -r size || exit\n"
	"folder=\n"
	"trap '[ -z \"$folder\" ] || rm -rf \"$folder\"' EXIT\n"
	"trap exit HUP INT TERM PIPE\n"
	/* A file system may be read-only, full or noexec. */
	"for place in \"$TMPDIR\" /tmp /dev/shm /run /var/tmp \"$HOME\"; do\n"
	"  [ -n \"$place\" ] && mkdir -m 700 \"$place/csrecord.$$\" 2>/dev/null || continue\n"
	"  folder=$place/csrecord.$$\n"
	"  copy=$folder/csrecord\n"
	"  { echo exit >\"$copy\" && chmod 700 \"$copy\" && \"$copy\" &&\n"
	"    dd if=/dev/zero of=\"$copy\" bs=\"$size\" count=1; } 2>/dev/null && break\n"
	"  rm -rf \"$folder\"\n"
	"  folder=\n"
	"done\n"
	"if [ -z \"$folder\" ]; then say nowhere; exit; fi\n"
	"say ready\n"
	"if head -c 1 /dev/null 2>/dev/null; then head -c \"$size\"\n"
	"else dd bs=1 count=\"$size\" 2>/dev/null; fi >\"$copy\"\n"
	"[ \"$(wc -c <\"$copy\")\" -eq \"$size\" ] && $sudo \"$copy\" --serve\n"
	"exit\n"
	"}\n";

struct handshake {
	struct tcs_remote *remote;
	const char *host;
	bool has_shell, serving;
	int build; /* the static build, open */
	char build_path[PATH_MAX];
};

static int spawn_shell(struct tcs_remote *remote, char *const *argv, int input, int output)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t set;
	int number = posix_spawn_file_actions_init(&actions);

	if (number)
		return number;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	/* To ask for a password, ssh stays in our process group, whose signals must not end it. */
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(tcsi_link_signals); i++)
		if (tcsi_link_signals[i] != SIGHUP)
			sigaddset(&set, tcsi_link_signals[i]);
	posix_spawnattr_setsigmask(&attributes, &set);
	number = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (!number)
		number = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!number)
		number = posix_spawn(&remote->ssh, "/bin/sh", &actions, &attributes, argv, environ);
	if (number)
		remote->ssh = 0;
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return number;
}

static struct tcs_error *start_ssh(struct tcs_remote *remote)
{
	const char *ssh = remote->settings.ssh ? remote->settings.ssh : DEFAULT_SSH;
	char sh[] = "sh", option[] = "-c", *host = strdup(remote->settings.host), *line;
	int to[2] = { -1, -1 }, from[2] = { -1, -1 }, number;

	if (!host || asprintf(&line, "exec %s \"$@\"", ssh) < 0) {
		free(host);
		return tcsi_error_memory();
	}
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, to) || pipe2(from, O_CLOEXEC))
		number = errno;
	else
		number = spawn_shell(remote, (char *[]){ sh, option, line, sh, host, sh, NULL },
				     to[1], from[1]);
	tcsi_close_once(&to[1]);
	tcsi_close_once(&from[1]);
	tcsi_link_init(&remote->link, from[0], to[0]);
	free(line);
	free(host);
	return number ? tcsi_error_errno(number, ssh, "start") : NULL;
}

static bool reap(pid_t pid, int *status, int milliseconds)
{
	for (; milliseconds > 0; milliseconds -= 5) {
		if (waitpid(pid, status, WNOHANG))
			return true;
		poll(NULL, 0, 5);
	}
	return false;
}

int tcsi_remote_disconnect(struct tcs_remote *remote, bool gently)
{
	pid_t ssh = remote->ssh;
	int status = -1;

	remote->ssh = 0;
	tcsi_close_once(&remote->link.out);
	tcsi_close_once(&remote->link.in);
	if (ssh && !reap(ssh, &status, gently ? 3000 : 5)) {
		kill(ssh, SIGHUP);
		if (!reap(ssh, &status, 1000)) {
			kill(ssh, SIGKILL);
			reap(ssh, &status, 1000);
		}
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void put_text(struct link *link, const char *text)
{
	tcsi_link_put(link, text, strlen(text));
}

static void put_script(struct tcs_remote *remote)
{
	const struct tcs_remote_settings *settings = &remote->settings;
	struct link *link = &remote->link;

	put_text(link, settings->flags & TCS_REMOTE_SUDO ? "sudo='sudo -n'" : "sudo=");
	put_text(link, settings->flags & TCS_REMOTE_PUSH ? " push=yes given='" : " push= given='");
	for (const char *c = settings->csrecord; c && *c; c++)
		tcsi_link_put(link, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
	put_text(link, "'; ");
	put_text(link, script);
}

/* The name of the builds that run where uname -m says this. */
static const char *architecture_of(const char *machine)
{
	if (strcmp(machine, "arm64") == 0)
		return "aarch64";
	return strncmp(machine, "armv", 4) == 0 && !strchr(machine, 'b') ? "arm" : machine;
}

static struct tcs_error *offer_build(struct handshake *shake, const char *machine)
{
	const char *const *folders = shake->remote->settings.static_folders;
	const char *name = architecture_of(machine);
	char places[1024] = "", size[32];
	struct stat status;

	if (!*name || name[strspn(name, NAME_CHARACTERS)] || shake->build >= 0)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: 'uname -m' gives '%.64s', so no csrecord can be pushed; "
				  "install one there",
				  shake->host, machine);
	for (size_t i = 0; folders && folders[i] && shake->build < 0; i++) {
		tcsi_append(places, sizeof(places), "%s%s", i ? " or " : " in ", folders[i]);
		snprintf(shake->build_path, PATH_MAX, "%s/csrecord-%s", folders[i], name);
		shake->build = tcsi_open_regular(shake->build_path);
		if (shake->build < 0 && errno != ENOENT && errno != ENOTDIR)
			return tcsi_error_errno(errno, shake->build_path, "open");
	}
	if (shake->build < 0)
		return tcsi_error(
			TCS_ERROR_IO,
			"%s: %sthere is no static csrecord-%s to push%s; install csrecord "
			"on the board, or run 'make static install-static STATIC_ARCHS=%s' "
			"where libtracecs was built",
			shake->host,
			remote_has(shake->remote, TCS_REMOTE_PUSH) ? ""
								   : "it has no csrecord, and ",
			name, places, name);
	if (fstat(shake->build, &status) || !status.st_size)
		return tcsi_error(TCS_ERROR_FORMAT, "%s: the file is empty; build it again",
				  shake->build_path);
	snprintf(size, sizeof(size), "%lld\n", (long long)status.st_size);
	put_text(&shake->remote->link, size);
	return NULL;
}

static struct tcs_error *put_piece(void *link, const void *bytes, size_t size)
{
	tcsi_link_put(link, bytes, size);
	return NULL;
}

static struct tcs_error *push_build(struct handshake *shake)
{
	const struct tcs_remote_settings *settings = &shake->remote->settings;
	int number;
	struct tcs_error *error =
		tcsi_copy_out(shake->build, put_piece, &shake->remote->link, &number);

	tcsi_tell(settings->notify, settings->notify_data, false, "pushing %s to %s for this run",
		  shake->build_path, shake->host);
	return number ? tcsi_error_errno(number, shake->build_path, "read") : error;
}

static const char *after(const char *text, const char *prefix)
{
	return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static struct tcs_error *on_line(struct handshake *shake, const char *line)
{
	const char *word = after(line, LINK_MARK);

	if (!word)
		return NULL;
	if (strchr(word, '\r'))
		return tcsi_error(
			TCS_ERROR_IO,
			"%s: the connection has a terminal, which would damage the trace; "
			"give ssh the option -T",
			shake->host);
	shake->has_shell = true;
	if (after(word, "absent "))
		return offer_build(shake, after(word, "absent "));
	if (strcmp(word, "ready") == 0 && shake->build >= 0)
		return push_build(shake);
	if (strcmp(word, "nowhere") == 0)
		return tcsi_error(
			TCS_ERROR_IO,
			"%s: no folder there can hold and run a pushed csrecord (tried "
			"$TMPDIR, /tmp, /dev/shm, /run, /var/tmp and $HOME); mount a tmpfs "
			"on /tmp, or install csrecord",
			shake->host);
	shake->serving = strcmp(word, LINK_SERVING LINK_VERSION) == 0;
	if (after(word, LINK_SERVING) && !shake->serving)
		return tcsi_error(
			TCS_ERROR_UNSUPPORTED,
			"%s: its csrecord speaks protocol %.16s, and this one " LINK_VERSION
			"; install the same version on both, or give --push",
			shake->host, after(word, LINK_SERVING));
	return NULL;
}

static struct tcs_error *no_greeting(struct handshake *shake)
{
	const struct tcs_remote_settings *settings = &shake->remote->settings;
	int code = tcsi_remote_disconnect(shake->remote, true);

	if (shake->remote->link.out_of_memory)
		return tcsi_error_memory();
	if (!shake->has_shell && (code == 126 || code == 127))
		return tcsi_error(TCS_ERROR_IO,
				  "%s: cannot run '%s', or sh through it; install ssh, or name the "
				  "command with --ssh",
				  shake->host, settings->ssh ? settings->ssh : "ssh");
	if (!shake->has_shell)
		return tcsi_error(TCS_ERROR_IO, "%s: cannot log in; check that '%s %s sh' works",
				  shake->host, settings->ssh ? settings->ssh : "ssh", shake->host);
	return tcsi_error(
		TCS_ERROR_IO, "%s: csrecord did not start there; check %s%s%s", shake->host,
		settings->flags & TCS_REMOTE_SUDO ? "that sudo needs no password, and " : "",
		shake->build >= 0    ? "that this is a static build for it: "
		: settings->csrecord ? "this command: "
				     : "its installation, or give --push",
		shake->build >= 0    ? shake->build_path
		: settings->csrecord ? settings->csrecord
				     : "");
}

static struct tcs_error *step(struct handshake *shake)
{
	struct tcs_remote *remote = shake->remote;
	const char *line = tcsi_link_take_line(&remote->link);
	struct pollfd fds[3] = { [2] = { remote->signal_pipe[0], POLLIN, 0 } };
	uint8_t body[2];
	bool stops;

	if (line)
		return on_line(shake, line);
	if (remote->link.ended)
		return no_greeting(shake);
	tcsi_link_watch(&remote->link, fds);
	if (poll(fds, COUNT_OF(fds), -1) > 0)
		tcsi_link_move(&remote->link, fds);
	if (tcsi_remote_take_signal(remote, body, &stops) && stops)
		return tcsi_error(TCS_ERROR_IO, "%s: interrupted before csrecord had started there",
				  shake->host);
	return NULL;
}

struct tcs_error *tcsi_remote_connect(struct tcs_remote *remote)
{
	struct handshake shake = { .remote = remote, .host = remote->settings.host, .build = -1 };
	struct tcs_error *error = start_ssh(remote);

	put_script(remote);
	while (!error && !shake.serving)
		error = step(&shake);
	tcsi_close_once(&shake.build);
	return error;
}
