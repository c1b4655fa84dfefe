// SPDX-License-Identifier: BSD-3-Clause
/* perf_event_open and its rings, as strict as Linux: kernel/events/core.c and ring_buffer.c. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../sim/perf_bytes.h"
#include "kernel.h"
#include "record/board/files.h"
#include "record/system/system.h"

#define TRAILER_FIELDS \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define SPAWN_MICROSECONDS 380

static int refuse(int number)
{
	errno = number;
	return -1;
}

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static bool is_privileged(void)
{
	char text[32];

	tcsi_board_line(text, sizeof(text), "CapEff:", "/proc/self/status");
	return strtoull(text, NULL, 16) != 0;
}

static int64_t paranoia(void)
{
	return is_privileged() ? -1 : tcsi_board_number(2, "/proc/sys/kernel/perf_event_paranoid");
}

struct fake_event *event_of(int fd)
{
	for (size_t i = 0; fd >= 0 && i < kernel.events.count; i++)
		if (kernel.events.items[i]->fd == fd)
			return kernel.events.items[i];
	return NULL;
}

/* A real process stands for all of the workload. */
bool event_covers(const struct fake_event *event, const struct thread *thread)
{
	const struct fake_thread *state;

	if (event->pid < 0 || !thread)
		return event->pid < 0;
	state = &kernel.threads[thread - kernel.workload.threads.items];
	if (!machine_thread(event->pid))
		return event->attr.inherit || thread->tid == kernel.workload.threads.items[0].tid;
	return (uint32_t)event->pid == thread->tid ||
	       (event->attr.inherit && (uint32_t)event->pid == state->owner &&
		(!state->inherited || event->number < state->inherited));
}

struct fake_event *event_for(const struct thread *thread, size_t cpu, bool trace)
{
	for (size_t i = 0; i < kernel.events.count; i++) {
		struct fake_event *event = kernel.events.items[i];

		if (event->enabled && event->ring && event->is_trace == trace &&
		    event->cpu == (int)cpu && event_covers(event, thread))
			return event;
	}
	return NULL;
}

static int find_objection(const struct perf_event_attr *attr, pid_t pid, int cpu, bool trace)
{
	const struct board_cpu *place = tcsi_board_cpu(&kernel.board, cpu);
	const struct fake_thread *thread = machine_thread(pid);

	if (attr->size != PERF_ATTR_SIZE_VER7 || (attr->build_id && has_fault("old")))
		return EINVAL;
	if (!trace && (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY))
		return ENOENT;
	if (paranoia() > (pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1))
		return EACCES;
	if (!place || !place->online)
		return ENODEV;
	if (thread ? !thread->started || thread->ended : pid > 0 && kill(pid, 0) != 0)
		return ESRCH;
	for (size_t i = 0; trace && i < kernel.events.count; i++) {
		const struct fake_event *other = kernel.events.items[i];

		if (other->fd < 0 || !other->is_trace)
			continue;
		/* The PMU takes per-task events or CPU-wide ones, never both. */
		if ((other->pid < 0) != (pid < 0))
			return EBUSY;
		if (other->cpu != cpu)
			continue;
		if (other->pid == pid ||
		    (thread &&
		     event_covers(other, &kernel.workload.threads.items[thread - kernel.threads])))
			return EBUSY;
	}
	return 0;
}

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	bool trace = kernel.board.has_pmu && attr->type == kernel.board.pmu_type;
	int number = find_objection(attr, pid, cpu, trace), fd;
	struct fake_event *event;

	if (fails_at("open"))
		return -1;
	if (number)
		return refuse(number);
	if (!attr->disabled || !attr->sample_id_all ||
	    (attr->sample_type & ~(uint64_t)PERF_SAMPLE_IP) != TRAILER_FIELDS)
		fail("the fake kernel does not model such an event");
	fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	event = fd < 0 ? NULL : calloc(1, sizeof(*event));
	if (!event)
		return -1;
	*event = (struct fake_event){ .fd = fd, .pid = pid, .cpu = cpu, .is_trace = trace };
	event->number = kernel.events.count;
	memcpy(&event->attr, attr, MIN(sizeof(*attr), attr->size));
	APPEND(&kernel.events, event);
	return fd;
}

int tcsi_sys_event_open(const void *attr, pid_t pid, int cpu)
{
	/* Between the first CPU's pair of events and the second's. */
	if (kernel.events.count == 2 && has_fault("spawn"))
		machine_run_meanwhile(SPAWN_MICROSECONDS);
	return open_event(attr, pid, cpu);
}

/* An unknown ID gives the default sink, without a word. */
static const struct board_device *choose_sink(const struct fake_event *event)
{
	const struct board_cpu *cpu = tcsi_board_cpu(&kernel.board, event->cpu);
	uint32_t id = (uint32_t)event->attr.config2;

	if (!cpu->unit)
		return NULL;
	for (size_t i = 0; id && i < kernel.board.devices.count; i++) {
		const struct board_device *sink = &kernel.board.devices.items[i];

		if (sink->sink_id == id)
			return tcsi_board_reaches(&kernel.board, cpu, sink) ? sink : NULL;
	}
	return tcsi_board_default_sink(&kernel.board, cpu);
}

static bool may_lock(size_t size)
{
	uint64_t limit = (uint64_t)tcsi_board_number(0, "/proc/sys/kernel/perf_event_mlock_kb") *
			 1024 * kernel.board.cpus.count;
	char text[64];

	tcsi_board_line(text, sizeof(text), "Max locked memory", "/proc/self/limits");
	return paranoia() < 0 || kernel.locked + size <= limit + strtoull(text, NULL, 10);
}

static bool is_ring_size(size_t size)
{
	return size >= page_size() && !(size & (size - 1));
}

static void *allocate(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fail("out of memory");
	kernel.locked += size;
	return memory;
}

static void *map_data(struct fake_event *event, size_t size)
{
	struct fake_ring *ring = calloc(1, sizeof(*ring));
	struct perf_event_mmap_page *page = allocate(size);

	if (!ring)
		fail("out of memory");
	*ring = (struct fake_ring){ .page = page,
				    .data = (uint8_t *)page + page_size(),
				    .data_size = size - page_size() };
	page->cap_user_time_zero = page->cap_user_time_short = 1;
	page->time_shift = CLOCK_SHIFT;
	page->time_mult = NS_PER_CYCLE << CLOCK_SHIFT;
	page->time_zero = CLOCK_ZERO;
	page->time_mask = (UINT64_C(1) << 56) - 1;
	event->ring = ring;
	return page;
}

void *tcsi_sys_event_map(int fd, size_t size, bool writable, uint64_t offset)
{
	struct fake_event *event = event_of(fd);
	struct fake_ring *ring = event->ring;

	if (fails_at(offset ? "aux" : "data"))
		return NULL;
	errno = EINVAL;
	if (offset ? !ring || ring->aux || !event->is_trace || !is_ring_size(size) ||
			     offset < page_size() + ring->data_size ||
			     offset != ring->page->aux_offset || size != ring->page->aux_size
		   : ring || !writable || !is_ring_size(size - page_size()))
		return NULL;
	errno = EPERM;
	if (!may_lock(size))
		return NULL;
	if (!offset)
		return map_data(event, size);
	errno = ENOMEM;
	ring->sink = event->sink = choose_sink(event);
	if (!event->sink)
		return NULL;
	ring->aux_size = size;
	ring->overwrite = !writable;
	ring->aux_watermark = event->attr.aux_watermark ? event->attr.aux_watermark : size / 2;
	return ring->aux = allocate(size);
}

void tcsi_sys_event_unmap(void *address, size_t size)
{
	struct fake_ring *ring = NULL;

	for (size_t i = 0; i < kernel.events.count; i++) {
		struct fake_event *event = kernel.events.items[i];

		if (event->ring && event->ring->aux == address)
			event->ring->aux = NULL;
		if (event->ring && (void *)event->ring->page == address) {
			ring = event->ring;
			event->ring = NULL;
		}
	}
	free(ring);
	munmap(address, size);
	kernel.locked -= size;
}

void tcsi_sys_event_close(int fd)
{
	struct fake_event *event = event_of(fd);

	event->enabled = false;
	event->attr.enable_on_exec = 0;
	event->fd = -1;
	close(fd);
}

void events_close_all(void)
{
	for (size_t i = 0; i < kernel.events.count; i++)
		free(kernel.events.items[i]);
	free(kernel.events.items);
}

void event_set_enabled(struct fake_event *event, bool enabled)
{
	bool changed = event->enabled != enabled;

	event->enabled = enabled;
	if (!changed || !event->is_trace)
		return;
	if (!event->ring || !event->ring->aux)
		fail("an event was enabled before its rings were mapped");
	if (!kernel.has_workload)
		hardware_canned(event, enabled);
	else if (event->cpu < MAX_CPUS)
		hardware_update((size_t)event->cpu);
}

int tcsi_sys_event_control(int fd, unsigned request, uintptr_t argument)
{
	struct fake_event *event = event_of(fd), *target;

	switch (request) {
	case PERF_EVENT_IOC_ENABLE:
	case PERF_EVENT_IOC_DISABLE:
		event_set_enabled(event, request == PERF_EVENT_IOC_ENABLE);
		return 0;
	case PERF_EVENT_IOC_SET_FILTER:
		if (!fails_at("filter"))
			fail("the fake kernel has no filters; the virtual board does");
		return -1;
	case PERF_EVENT_IOC_SET_OUTPUT:
		target = event_of((int)argument);
		if (!target || !target->ring || event->ring || target->cpu != event->cpu)
			return refuse(EINVAL);
		event->ring = target->ring;
		event->sink = target->ring->sink;
		return 0;
	default:
		return refuse(ENOTTY);
	}
}

void tcsi_sys_enable_on_cpus(const struct cpu_event_fd *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		event_set_enabled(event_of(events[i].fd), true);
}

/* No time passes, so no task runs meanwhile. */
bool tcsi_sys_restart_on_cpus(const struct cpu_event_fd *events, size_t count,
			      void (*untraced)(void *data), void *data)
{
	for (size_t i = 0; i < count; i++) {
		*events[i].head_at_stop = *events[i].head;
		event_set_enabled(event_of(events[i].fd), false);
	}
	tcsi_sys_enable_on_cpus(events, count - 1);
	if (untraced)
		untraced(data);
	tcsi_sys_enable_on_cpus(events + count - 1, 1);
	return true;
}

static bool put_record(struct fake_event *event, const struct thread *thread, uint32_t type,
		       unsigned misc, const byte_list *body)
{
	struct fake_ring *ring = event->ring;
	struct perf_event_mmap_page *page = ring->page;
	byte_list record = { 0 };
	bool fits;

	record_begin(&record, type, misc);
	put_bytes(&record, body->items, body->count);
	put_u32(&record, thread ? thread->pid : (uint32_t)event->pid);
	put_u32(&record, thread ? thread->tid : (uint32_t)event->pid);
	put_u64(&record, ++kernel.now);
	put_u64(&record, (uint64_t)event->cpu);
	put_u64(&record, 100 + (uint64_t)event->fd);
	record_end(&record, 0);
	fits = page->data_head - page->data_tail + record.count < ring->data_size;
	for (size_t i = 0; fits && i < record.count; i++)
		ring->data[page->data_head++ % ring->data_size] = record.items[i];
	if (page->data_head - ring->data_woken > ring->data_size / 2) {
		ring->data_woken += ring->data_size / 2;
		ring->wakes = !has_fault("late");
	}
	free(record.items);
	return fits;
}

void event_write(struct fake_event *event, const struct thread *thread, uint32_t type,
		 unsigned misc, byte_list body)
{
	struct fake_ring *ring = event->ring;

	if (ring->lost) {
		byte_list lost = { 0 };

		put_u64(&lost, 100 + (uint64_t)event->fd);
		put_u64(&lost, ring->lost);
		if (put_record(event, thread, PERF_RECORD_LOST, 0, &lost))
			ring->lost = 0;
		free(lost.items);
	}
	if (ring->lost || !put_record(event, thread, type, misc, &body))
		ring->lost++;
	free(body.items);
}
