// SPDX-License-Identifier: BSD-3-Clause
/* The fake kernel's clock. It passes only in poll, and at once while there is a workload to run. */
#include "record/system/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "kernel.h"
#include "record/board/files.h"

#define NANOSECONDS 1000000000U

struct kernel kernel;

static uint64_t idle_since;

bool has_fault(const char *name)
{
	const char *faults = getenv("FAKE_FAULT");

	return faults && strstr(faults, name);
}

bool fails_at(const char *step)
{
	const char *faults = getenv("FAKE_FAULT"), *name = faults ? strstr(faults, step) : NULL;

	if (!name)
		return false;
	name += strlen(step) + 1;
	for (errno = 1; errno < 134; errno++)
		if (strerrorname_np(errno) && strcmp(strerrorname_np(errno), name) == 0)
			return true;
	fail("FAKE_FAULT: no error is named %s", name);
}

static void shut_down(void)
{
	events_close_all();
	machine_shut_down();
	tcsi_board_release(&kernel.board);
}

static uint64_t real_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
}

static void boot(void)
{
	static bool booted;

	if (booted)
		return;
	booted = true;
	tcs_error_free(tcsi_board_read(&kernel.board));
	machine_boot();
	atexit(shut_down);
}

const char *tcsi_sys_root(void)
{
	const char *root = getenv("FAKE_ROOT");

	/* Even the fake itself must not look at the real /sys. */
	if (!root)
		return "/nonexistent";
	boot();
	return root;
}

void tcsi_sys_uname(struct utsname *name)
{
	*name = (struct utsname){ .sysname = "Linux", .nodename = "board", .machine = "aarch64" };
	tcsi_board_text(name->release, sizeof(name->release), "/proc/sys/kernel/osrelease");
}

uint64_t tcsi_sys_now(void)
{
	if (machine_has_ended()) {
		uint64_t now = real_now();

		kernel.now += idle_since ? now - idle_since : 0;
		idle_since = now;
	}
	return kernel.now;
}

static bool has_hung_up(const struct fake_event *event)
{
	if (!kernel.has_workload || event->pid < 0)
		return false;
	for (size_t i = 0; i < kernel.workload.threads.count; i++)
		if (!kernel.threads[i].ended &&
		    event_covers(event, &kernel.workload.threads.items[i]))
			return false;
	return true;
}

static int poll_events(struct pollfd *fds, size_t count)
{
	int ready = 0;

	for (size_t i = 0; i < count; i++) {
		struct fake_event *event = event_of(fds[i].fd);

		if (!event)
			continue;
		fds[i].revents = has_hung_up(event) ? POLLHUP : 0;
		if (!fds[i].revents && event->ring && event->ring->wakes) {
			event->ring->wakes = false;
			fds[i].revents = POLLIN;
		}
		ready += fds[i].revents != 0;
	}
	return ready;
}

static int poll_others(struct pollfd *fds, size_t count, uint64_t nanoseconds)
{
	struct timespec timeout = { (time_t)(nanoseconds / NANOSECONDS),
				    (long)(nanoseconds % NANOSECONDS) };
	LIST(struct pollfd) real = { 0 };
	int ready;

	for (size_t i = 0; i < count; i++)
		APPEND(&real,
		       (struct pollfd){ event_of(fds[i].fd) ? -1 : fds[i].fd, fds[i].events, 0 });
	ready = ppoll(real.items, count, &timeout, NULL);
	for (size_t i = 0; i < count; i++)
		if (!event_of(fds[i].fd))
			fds[i].revents = real.items[i].revents;
	free(real.items);
	return ready;
}

/* The recorder polls only once its command has been released. */
static void exec_command(void)
{
	for (size_t i = 0; i < kernel.events.count; i++) {
		struct fake_event *event = kernel.events.items[i];

		if (event->attr.enable_on_exec)
			event_set_enabled(event, true);
		event->attr.enable_on_exec = 0;
	}
}

int tcsi_sys_poll(struct pollfd *fds, size_t count, uint64_t nanoseconds)
{
	uint64_t deadline = tcsi_sys_now() + nanoseconds;

	exec_command();
	for (;;) {
		int ready = poll_events(fds, count), others;
		bool sleeps = !ready && machine_has_ended() && deadline > kernel.now;

		others = poll_others(fds, count, sleeps ? deadline - kernel.now : 0);
		if (others < 0)
			return -1;
		if (ready || others || tcsi_sys_now() >= deadline)
			return ready + others;
		if (!machine_has_ended())
			machine_run(deadline);
	}
}

/* The command really runs, and the workload stands for what it does. */
pid_t tcsi_sys_wait(pid_t pid, int *status, int options)
{
	return options & WNOHANG && !machine_has_ended() ? 0 : waitpid(pid, status, options);
}
