// SPDX-License-Identifier: BSD-3-Clause
#include "record_options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HIGHEST_CPU 4095

static const char help[] =
	"Usage: csrecord [OPTION]... [--] COMMAND [ARGUMENT]...\n"
	"       csrecord [OPTION]... -p PID | -a\n"
	"       csrecord --check [--json]\n"
	"Capture Arm CoreSight trace into perf.data, for csreport, cscov and perf.\n"
	"\n"
	"What to trace:\n"
	"  -p, --pid PID,...        running processes, and those that they start\n"
	"  -a, --all-cpus           every task; a command only sets how long\n"
	"  -C, --cpu LIST           only these CPUs, as in 0,4-7; alone, it implies -a\n"
	"  -u, --user               user code (the default)\n"
	"  -k, --kernel             kernel code; give -u too for both\n"
	"      --filter WHAT        only FILE, SYMBOL@FILE, START-END@FILE, or the\n"
	"                           kernel's SYMBOL or START-END; repeatable\n"
	"      --no-timestamps      smaller trace, with no order between CPUs\n"
	"      --timestamps         undo that\n"
	"      --cycle-counts       count cycles\n"
	"      --return-stack       smaller trace: leave out predictable returns\n"
	"      --branch-broadcast   give the target of every branch\n"
	"      --sink NAME          a device, or a kind such as etr\n"
	"      --buffer-size SIZE   of each CPU's trace ring\n"
	"      --drain-every TIME   how often to empty a sink that has no interrupt\n"
	"      --per-task           switch trace with the tasks, not for whole CPUs\n"
	"\n"
	"When:\n"
	"      --duration TIME      stop after TIME\n"
	"      --window TIME        trace only for TIME ...\n"
	"      --every TIME         ... once in each TIME\n"
	"      --flight-recorder[=SIZE]\n"
	"                           keep the last SIZE; save on SIGUSR2 and at the end\n"
	"      --start-paused       wait for 'resume'\n"
	"      --control FIFO       read pause, resume, save and stop from FIFO\n"
	"\n"
	"Where to:\n"
	"  -o, --output FILE        default perf.data; - is standard output\n"
	"      --kcore              write a directory that also has the kernel's code\n"
	"      --max-size SIZE      stop at SIZE\n"
	"      --rotate SIZE|TIME   start the next numbered file after SIZE or TIME\n"
	"      --keep N             keep only the last N numbered files\n"
	"      --bundle DIR         copy the traced binaries to DIR\n"
	"\n"
	"On another machine:\n"
	"      --remote [USER@]HOST capture on HOST through ssh, and store here\n"
	"      --ssh COMMAND        in place of ssh, as in 'ssh -p 2222'\n"
	"      --remote-csrecord COMMAND\n"
	"                           how to start csrecord there\n"
	"      --push               send a static csrecord even if HOST has one\n"
	"      --sudo               run csrecord there with sudo\n"
	"\n"
	"Other modes:\n"
	"      --check [--json]     say whether this board can trace, and if not, why\n"
	"      --sysfs              drive the hardware through sysfs; write a snapshot\n"
	"      --crash-dump         collect the trace that a panic left\n"
	"\n"
	"  -q, --quiet              print only warnings and errors\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"TIME is as in 250us, 5ms, 1.5s, 10min or 2h. SIZE is as in 512K, 64M or 2G.\n"
	"\n"
	"Examples:\n"
	"  csrecord --check\n"
	"  csrecord --remote root@board -- ./app input.txt\n"
	"  csrecord -a -u -k --kcore --duration 50ms\n";

/* An option that only sets a flag has that flag in its code. */
#define FLAG_OPTION 0x10000

enum option_code {
	OPTION_BUFFER_SIZE = 256,
	OPTION_BUNDLE,
	OPTION_CHECK,
	OPTION_CONTROL,
	OPTION_DRAIN_EVERY,
	OPTION_DURATION,
	OPTION_EVERY,
	OPTION_FILTER,
	OPTION_FLIGHT_RECORDER,
	OPTION_JSON,
	OPTION_KEEP,
	OPTION_MAX_SIZE,
	OPTION_PUSH,
	OPTION_REMOTE,
	OPTION_REMOTE_CSRECORD,
	OPTION_ROTATE,
	OPTION_SINK,
	OPTION_SSH,
	OPTION_SUDO,
	OPTION_TIMESTAMPS,
	OPTION_WINDOW,
};

static const struct option long_options[] = {
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "branch-broadcast", no_argument, NULL, FLAG_OPTION | TCS_RECORD_BRANCH_BROADCAST },
	{ "buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE },
	{ "bundle", required_argument, NULL, OPTION_BUNDLE },
	{ "check", no_argument, NULL, OPTION_CHECK },
	{ "control", required_argument, NULL, OPTION_CONTROL },
	{ "cpu", required_argument, NULL, 'C' },
	{ "crash-dump", no_argument, NULL, FLAG_OPTION | TCS_RECORD_CRASH_DUMP },
	{ "cycle-counts", no_argument, NULL, FLAG_OPTION | TCS_RECORD_CYCLE_COUNTS },
	{ "drain-every", required_argument, NULL, OPTION_DRAIN_EVERY },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "every", required_argument, NULL, OPTION_EVERY },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "flight-recorder", optional_argument, NULL, OPTION_FLIGHT_RECORDER },
	{ "help", no_argument, NULL, 'h' },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "kcore", no_argument, NULL, FLAG_OPTION | TCS_RECORD_KCORE },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "kernel", no_argument, NULL, 'k' },
	{ "max-size", required_argument, NULL, OPTION_MAX_SIZE },
	{ "no-timestamps", no_argument, NULL, FLAG_OPTION | TCS_RECORD_NO_TIMESTAMPS },
	{ "output", required_argument, NULL, 'o' },
	{ "per-task", no_argument, NULL, FLAG_OPTION | TCS_RECORD_PER_TASK },
	{ "pid", required_argument, NULL, 'p' },
	{ "push", no_argument, NULL, OPTION_PUSH },
	{ "quiet", no_argument, NULL, 'q' },
	{ "remote", required_argument, NULL, OPTION_REMOTE },
	{ "remote-csrecord", required_argument, NULL, OPTION_REMOTE_CSRECORD },
	{ "return-stack", no_argument, NULL, FLAG_OPTION | TCS_RECORD_RETURN_STACK },
	{ "rotate", required_argument, NULL, OPTION_ROTATE },
	{ "sink", required_argument, NULL, OPTION_SINK },
	{ "ssh", required_argument, NULL, OPTION_SSH },
	{ "start-paused", no_argument, NULL, FLAG_OPTION | TCS_RECORD_START_PAUSED },
	{ "sudo", no_argument, NULL, OPTION_SUDO },
	{ "sysfs", no_argument, NULL, FLAG_OPTION | TCS_RECORD_SYSFS },
	{ "timestamps", no_argument, NULL, OPTION_TIMESTAMPS },
	{ "user", no_argument, NULL, 'u' },
	{ "version", no_argument, NULL, 'V' },
	{ "window", required_argument, NULL, OPTION_WINDOW },
	{ 0 },
};

struct unit {
	const char *name;
	double scale;
};

/* A bare number is in seconds, as for sleep(1). Minutes are not "m", which reads as a size. */
static const struct unit time_units[] = {
	{ "ns", 1 },     { "us", 1e3 },  { "ms", 1e6 }, { "s", 1e9 },
	{ "min", 60e9 }, { "h", 36e11 }, { "", 1e9 },   { 0 },
};

static const struct unit size_units[] = {
	{ "k", 0x1p10 },  { "K", 0x1p10 },   { "KB", 0x1p10 },  { "KiB", 0x1p10 },
	{ "M", 0x1p20 },  { "MB", 0x1p20 },  { "MiB", 0x1p20 }, { "G", 0x1p30 },
	{ "GB", 0x1p30 }, { "GiB", 0x1p30 }, { "", 1 },         { 0 },
};

static bool read_amount(const char *text, const struct unit *units, uint64_t *value)
{
	size_t digits = strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end);

	for (; digits && end == text + digits && units->name; units++) {
		double scaled = number * units->scale + 0.5;

		if (strcmp(end, units->name) == 0 && scaled >= 1 && scaled < 0x1p62) {
			*value = (uint64_t)scaled;
			return true;
		}
	}
	return false;
}

static enum exit_code take_time(const char *name, const char *text, uint64_t *value)
{
	if (read_amount(text, time_units, value))
		return EXIT_DONE;
	return complain(EXIT_USAGE,
			"--%s cannot be '%s'; give a time, as in 250us, 5ms, 1.5s, 10min or 2h",
			name, text);
}

static enum exit_code take_size(const char *name, const char *text, uint64_t *value)
{
	if (read_amount(text, size_units, value))
		return EXIT_DONE;
	return complain(EXIT_USAGE, "--%s cannot be '%s'; give a size, as in 512K, 64M or 2G", name,
			text);
}

static enum exit_code take_rotation(struct tcs_record_settings *settings, const char *text)
{
	if (*text && isalpha((unsigned char)text[strlen(text) - 1]) &&
	    (read_amount(text, size_units, &settings->rotate_size) ||
	     read_amount(text, time_units, &settings->rotate_period)))
		return EXIT_DONE;
	return complain(EXIT_USAGE,
			"--rotate cannot be '%s'; give a size such as 64M, or a time such as 10min",
			text);
}

/* Moves past a decimal number. -1 if there is none, or it is too high. */
static int read_number(const char **text, int highest)
{
	char *end;
	long long number = isdigit((unsigned char)**text) ? strtoll(*text, &end, 10) : -1;

	if (number < 0 || number > highest)
		return -1;
	*text = end;
	return (int)number;
}

static bool add_number(int **list, size_t *count, int number)
{
	int *longer;

	for (size_t i = 0; i < *count; i++)
		if ((*list)[i] == number)
			return true;
	longer = realloc(*list, (*count + 1) * sizeof(*longer));
	if (!longer)
		return false;
	longer[(*count)++] = number;
	*list = longer;
	return true;
}

static enum exit_code take_list(const char *value, bool cpus, int **list, size_t *count)
{
	for (const char *text = value;; text++) {
		int first = read_number(&text, cpus ? HIGHEST_CPU : INT_MAX - 1), last = first;

		if (cpus && first >= 0 && *text == '-') {
			text++;
			last = read_number(&text, HIGHEST_CPU);
		}
		if (first < (cpus ? 0 : 1) || last < first || (*text && *text != ','))
			return complain(EXIT_USAGE, "%s cannot be '%s'; give %s",
					cpus ? "--cpu" : "--pid", value,
					cpus ? "CPUs, as in 0,4-7" : "process IDs, as in 812,815");
		while (first <= last)
			if (!add_number(list, count, first++))
				return complain(EXIT_FAILED, "out of memory");
		if (!*text)
			return EXIT_DONE;
	}
}

static enum exit_code take_keep(struct tcs_record_settings *settings, const char *value)
{
	const char *end = value;
	int number = read_number(&end, INT_MAX);

	if (number < 1 || *end)
		return complain(EXIT_USAGE, "--keep cannot be '%s'; give a number of files", value);
	settings->keep = (unsigned)number;
	return EXIT_DONE;
}

static enum exit_code take_value(struct record_options *options, const struct option *option,
				 const char *value)
{
	struct tcs_record_settings *settings = &options->settings;

	switch (option->val) {
	case 'C':
		return take_list(value, true, &options->cpus, &settings->cpu_count);
	case 'p':
		return take_list(value, false, &options->pids, &settings->pid_count);
	case OPTION_BUFFER_SIZE:
	case OPTION_FLIGHT_RECORDER:
		return take_size(option->name, value, &settings->buffer_size);
	case OPTION_MAX_SIZE:
		return take_size(option->name, value, &settings->max_size);
	case OPTION_DRAIN_EVERY:
		return take_time(option->name, value, &settings->drain_period);
	case OPTION_DURATION:
		return take_time(option->name, value, &settings->duration);
	case OPTION_EVERY:
		return take_time(option->name, value, &settings->every);
	case OPTION_WINDOW:
		return take_time(option->name, value, &settings->window);
	case OPTION_ROTATE:
		return take_rotation(settings, value);
	case OPTION_KEEP:
		return take_keep(settings, value);
	case 'o':
		settings->output = value;
		break;
	case OPTION_BUNDLE:
		options->remote.bundle = value;
		break;
	case OPTION_CONTROL:
		settings->control = value;
		break;
	case OPTION_FILTER:
		options->filters[settings->filter_count++] = value;
		break;
	case OPTION_REMOTE:
		options->remote.host = value;
		break;
	case OPTION_REMOTE_CSRECORD:
		options->remote.csrecord = value;
		break;
	case OPTION_SSH:
		options->remote.ssh = value;
		break;
	case OPTION_SINK:
		settings->sink = value;
		break;
	}
	return *value ? EXIT_DONE : complain(EXIT_USAGE, "--%s needs a value", option->name);
}

static void take_switch(struct record_options *options, int code)
{
	unsigned *flags = &options->settings.flags;

	switch (code) {
	case 'a':
		*flags |= TCS_RECORD_SYSTEM_WIDE;
		break;
	case 'k':
		*flags |= TCS_RECORD_KERNEL;
		break;
	case 'u':
		*flags |= TCS_RECORD_USER;
		break;
	case 'q':
		options->quiet = true;
		break;
	case 'h':
	case 'V':
		fputs(code == 'h' ? help : "csrecord " PACKAGE_VERSION "\n", stdout);
		options->done = true;
		break;
	case OPTION_CHECK:
		options->check = true;
		break;

	case OPTION_FLIGHT_RECORDER:
		*flags |= TCS_RECORD_FLIGHT;
		break;
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_PUSH:
		options->remote.flags |= TCS_REMOTE_PUSH;
		break;
	case OPTION_SUDO:
		options->remote.flags |= TCS_REMOTE_SUDO;
		break;

	case OPTION_TIMESTAMPS:
		*flags &= ~(unsigned)TCS_RECORD_NO_TIMESTAMPS;
		break;
	default:
		if (code & FLAG_OPTION)
			*flags |= (unsigned)code & (FLAG_OPTION - 1);
	}
}

static void notify(void *data, bool warning, const char *text)
{
	const struct record_options *options = data;

	if (warning || !options->quiet)
		complain(EXIT_DONE, "%s%s", warning ? "warning: " : "", text);
}

static enum exit_code take_option(struct record_options *options, int code, const char *word)
{
	const struct option *option = long_options;
	const char *value;

	while (option->name && option->val != code)
		option++;
	if (!option->name)
		return complain(EXIT_USAGE, "%s '%s'; see csrecord --help",
				code == ':' ? "a value must follow" : "unknown option", word);
	value = option->has_arg ? optarg : NULL;
	take_switch(options, code);
	return value ? take_value(options, option, value) : EXIT_DONE;
}

enum exit_code record_options_parse(struct record_options *options, int argc, char **argv)
{
	struct tcs_record_settings *settings = &options->settings;
	enum exit_code status = EXIT_DONE;

	*options = (struct record_options){
		.settings = { .size = sizeof(*settings), .notify = notify, .notify_data = options },
		.filters = calloc((size_t)argc, sizeof(char *)),
	};
	if (!options->filters)
		return complain(EXIT_FAILED, "out of memory");
	optind = 0;
	while (!status && !options->done) {
		const char *word = argv[optind ? optind : 1];
		int code = getopt_long(argc, argv, "+:aC:hko:p:quV", long_options, NULL);

		if (code < 0)
			break;
		status = take_option(options, code, word);
	}
	settings->command = optind < argc ? argv + optind : NULL;
	settings->pids = options->pids;
	settings->cpus = options->cpus;
	settings->filters = options->filters;
	if (settings->cpu_count && !settings->pid_count && !settings->command)
		settings->flags |= TCS_RECORD_SYSTEM_WIDE;
	if (status || options->done)
		return status;
	if (options->json && !options->check)
		return complain(EXIT_USAGE, "--json goes only with --check");
	if (settings->flags & TCS_RECORD_START_PAUSED && !settings->control)
		return complain(EXIT_USAGE,
				"--start-paused needs --control FIFO, to resume through");
	if (options->check + !!(settings->flags & TCS_RECORD_SYSFS) +
		    !!(settings->flags & TCS_RECORD_CRASH_DUMP) >
	    1)
		return complain(EXIT_USAGE, "give only one of --check, --sysfs and --crash-dump");
	return EXIT_DONE;
}

void record_options_release(struct record_options *options)
{
	free(options->filters);
	free(options->pids);
	free(options->cpus);
}
