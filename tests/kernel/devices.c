// SPDX-License-Identifier: BSD-3-Clause
/*
 * The sysfs side of CoreSight's drivers, on a tree from tests/boards/make-tree. All state is in the
 * tree, so a test can compare it before and after. What no attribute shows is in hidden files.
 * Comparators and counters are left to the real drivers, in tests/virtual-board.
 *
 *   FAKE_SINK_DATA    a file with the frames that the hardware makes of the user code
 *   FAKE_STORE_FAULT  "PATH-END=VALUE:ERRNO": that write fails
 *   FAKE_STORE_LOG    a file that gets a line for each write that succeeds
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/system/system.h"
#include "record/system/system_devices.h"
#include "util/array.h"
#include "util/linux.h"

#define TEXT_SIZE 128
#define MODE_STARTED (1ul << 27)
#define BARRIER "\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f"

/* Valid until the fourth call after this one. */
__attribute__((format(printf, 1, 2))) static const char *text_of(const char *format, ...)
{
	static char texts[4][PATH_MAX];
	static unsigned next;
	char *text = texts[next++ % COUNT_OF(texts)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, PATH_MAX, format, arguments);
	va_end(arguments);
	return text;
}

static bool has(const char *device, const char *name)
{
	return access(text_of("%s/%s", device, name), F_OK) == 0;
}

static bool get(const char *device, const char *name, char text[TEXT_SIZE])
{
	FILE *file = fopen(text_of("%s/%s", device, name), "re");

	if (!file || !fgets(text, TEXT_SIZE, file))
		text[0] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return file && fclose(file) == 0;
}

static unsigned long number(const char *device, const char *name)
{
	char text[TEXT_SIZE];

	get(device, name, text);
	return strtoul(text, NULL, 0);
}

static int set(const char *device, const char *name, const char *value)
{
	FILE *file = fopen(text_of("%s/%s", device, name), "we");

	if (!file || fprintf(file, "%s\n", value) < 0 || fclose(file) != 0)
		abort();
	return 0;
}

static int set_number(const char *device, const char *name, unsigned long value)
{
	return set(device, name, text_of("0x%lx", value));
}

/* A hidden value has a file only while it differs from its first one. */
static void hide(const char *device, const char *name, const char *value, const char *initial)
{
	if (strcmp(value, initial) == 0)
		unlink(text_of("%s/%s", device, name));
	else
		set(device, name, value);
}

static bool has_fixed_ids(void)
{
	char release[TEXT_SIZE];

	get(tcsi_sys_root(), "proc/sys/kernel/osrelease", release);
	return linux_version(release) < LINUX_ALLOCATES_IDS;
}

static int reset(const char *unit)
{
	static const char *const cleared[] = { "event",           "event_instren",
					       "event_ts",        "ns_exlevel_vinst",
					       "s_exlevel_vinst", "addr_idx" };

	if (!has(unit, "trcidr"))
		return set(unit, "mode", "0x1");
	for (size_t i = 0; i < COUNT_OF(cleared); i++)
		set(unit, cleared[i], "0x0");
	if (has_fixed_ids())
		set_number(unit, ".id", number(unit, "cpu") + 1);
	set(unit, "syncfreq", "0x8");
	set(unit, "event_vinst", "0x1");
	return set_number(unit, "mode", MODE_STARTED);
}

/* The register keeps these bits through a reset, and gets them only when the unit is enabled. */
static int set_mode(const char *unit, unsigned long mode)
{
	unsigned long etm4 = (mode >> 1 & 0x18) | (mode & 0x18c0);
	unsigned long etm3 = (mode & 2) << 11 | (mode & 8) << 25 | (mode & 0x40) << 23;
	char config[TEXT_SIZE];

	snprintf(config, sizeof(config), "0x%lx", has(unit, "trcidr") ? etm4 : etm3);
	hide(unit, ".config", config, "0x0");
	return set_number(unit, "mode", mode);
}

/* The first marked sink downstream. A tree without connections has a path to each. */
/* NOLINTNEXTLINE(misc-no-recursion): the trees have no loops */
static bool find_sink(const char *device, char sink[PATH_MAX])
{
	bool connected = has(device, "connections"), found = false;
	glob_t next;

	if (number(device, "enable_sink"))
		return realpath(device, sink) != NULL;
	if (!connected && !has(device, "enable_source"))
		return false;
	if (glob(connected ? text_of("%s/connections/out:*", device)
			   : text_of("%s/sys/bus/coresight/devices/*/enable_sink", tcsi_sys_root()),
		 0, NULL, &next) != 0)
		return false;
	for (size_t i = 0; !found && i < next.gl_pathc; i++) {
		if (!connected)
			*strrchr(next.gl_pathv[i], '/') = '\0';
		found = find_sink(next.gl_pathv[i], sink);
	}
	globfree(&next);
	return found;
}

static bool traces_user_code(const char *unit)
{
	unsigned long mode = number(unit, "mode");

	if (!has(unit, "trcidr"))
		return mode & 1 && !(mode >> 31);
	return mode & MODE_STARTED && !(number(unit, "ns_exlevel_vinst") & 1) &&
	       number(unit, "event_vinst") == 1;
}

static void fill_node(const char *sink)
{
	const char *data = getenv("FAKE_SINK_DATA");
	bool etb10 = has(sink, "mgmt/rdp");
	size_t size = has(sink, "buffer_size") ? number(sink, "buffer_size")
					       : 4 * number(sink, etb10 ? "mgmt/rdp" : "mgmt/rsz");
	FILE *from = data ? fopen(data, "re") : NULL;
	FILE *node = fopen(text_of("%s/dev%s", tcsi_sys_root(), strrchr(sink, '/')), "we");
	char *memory = calloc(1, size + 1);
	size_t length = 0;
	struct stat status;

	if (!node || !memory || (from && fstat(fileno(from), &status) != 0))
		abort();
	if (from) {
		bool wrapped = (size_t)status.st_size > size;

		if (wrapped)
			fseeko(from, status.st_size - (off_t)size, SEEK_SET);
		length = fread(memory, 1, size, from);
		if (wrapped)
			memcpy(memory, BARRIER, sizeof(BARRIER) - 1);
		fclose(from);
	}
	fwrite(memory, 1, etb10 ? size : length, node);
	fclose(node);
	free(memory);
}

static int enable_source(const char *unit, bool enable)
{
	char sink[PATH_MAX], users[TEXT_SIZE];
	unsigned long count;

	if (enable == (number(unit, "enable_source") != 0))
		return 0;
	if (!find_sink(unit, sink))
		return EINVAL;
	count = number(sink, ".users");
	if (enable && !count && number(sink, "mgmt/ctl"))
		return EBUSY;
	count = enable ? count + 1 : count - 1;
	snprintf(users, sizeof(users), "%lu", count);
	hide(sink, ".users", users, "0");
	set_number(sink, "mgmt/ctl", count != 0);
	if (enable)
		set_number(unit, has(unit, "trcidr") ? "mgmt/trcconfig" : "mgmt/etmcr",
			   number(unit, ".config"));
	if (enable && has(unit, ".id"))
		set_number(unit, "mgmt/trctraceid", number(unit, ".id"));
	if (!count && traces_user_code(unit))
		fill_node(sink);
	return set(unit, "enable_source", enable ? "1" : "0");
}

static int store(const char *device, const char *name, const char *text)
{
	unsigned long value = strtoul(text, NULL, 16);

	if (!has(device, name))
		return ENOENT;
	if (strcmp(name, "reset") == 0)
		return reset(device);
	if (strcmp(name, "mode") == 0)
		return set_mode(device, value);
	if (strcmp(name, "enable_source") == 0)
		return enable_source(device, value);
	return set(device, name, text);
}

static int injected_fault(const char *write)
{
	const char *fault = getenv("FAKE_STORE_FAULT");
	size_t length = fault ? strcspn(fault, ":") : 0;

	if (!length || !fault[length] || length > strlen(write) ||
	    strncmp(write + strlen(write) - length, fault, length) != 0)
		return 0;
	return (int)strtol(fault + length + 1, NULL, 10);
}

int tcsi_sys_store(const char *path, const char *text)
{
	const char *name = strrchr(path, '/') + 1, *log = getenv("FAKE_STORE_LOG");
	int failure = injected_fault(text_of("%s=%s", path, text));
	char device[PATH_MAX];
	FILE *file;

	snprintf(device, sizeof(device), "%.*s", (int)(name - 1 - path), path);
	if (!failure)
		failure = store(device, name, text);
	file = log && !failure ? fopen(log, "ae") : NULL;
	if (file) {
		fprintf(file, "%s/%s=%s\n", strrchr(device, '/') + 1, name, text);
		fclose(file);
	}
	errno = failure;
	return failure ? -1 : 0;
}

/* A sink gives its trace once. A crash dump can be read until it is invalid, which is empty here.
 */
int tcsi_sys_device_open(const char *path, int flags)
{
	bool crash = strncmp(strrchr(path, '/'), "/crash_", strlen("/crash_")) == 0;
	int fd = open(path, flags | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || (flags & O_ACCMODE) != O_RDONLY)
		return fd;
	if (crash && fstat(fd, &status) == 0 && !status.st_size) {
		close(fd);
		errno = ENOENT;
		return -1;
	}
	if (!crash && (unlink(path) != 0 || close(creat(path, 0644)) != 0))
		abort();
	return fd;
}
