// SPDX-License-Identifier: BSD-3-Clause
#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
	"usage: tracesim [OPTION]... -o DIRECTORY PROGRAM [ARGUMENT]...\n"
	"       tracesim --perf=MODE ... PROGRAM [ARGUMENT]... [--and|--exec PROGRAM ...]...\n"
	"       tracesim --linux=RUN ... WORKLOAD\n"
	"Runs an Arm program under QEMU and writes its CoreSight trace, and what really ran.\n"
	"\n"
	"  -o, --output=DIRECTORY  where to write\n"
	"  --bare-metal            boot PROGRAM on virt (AArch64) or mps2-an500 (Cortex-M)\n"
	"  --linux=RUN             trace what a kernel ran under linuxrun\n"
	"  --levels=kernel|user    trace only that part of it\n"
	"  --stop=N                end its trace after about N instructions\n"
	"  --core=NAME             name its CPU in a snapshot; as a MIDR, in perf.data\n"
	"  --sysroot=DIRECTORY     where a dynamically linked program's libraries are\n"
	"  --seed=N                for every random choice (1)\n"
	"  --max-instructions=N    stop the program after about N (20000000)\n"
	"  --fast                  for long traces: run by blocks, and write no truth\n"
	"  --self-modifying        for bare-metal A64: take the code from QEMU, not the file\n"
	"  --stack-pointers        for programs that switch tasks: also write stack-pointers.txt\n"
	"  --cpus=N                spread threads over N CPUs, and migrate them (1)\n"
	"  --slice=N               preempt about every N instructions; 0 never (10000)\n"
	"  --blocking-calls        a thread also waits in each system call\n"
	"  --ete                   ETE in place of ETMv4\n"
	"  --speculation           as a real Cortex-M7: each atom is committed late\n"
	"  --return-stack          leave out the return addresses that a stack predicts\n"
	"  --sync-after-return     a sync may come between such a return and the next atom\n"
	"  --context-ids           trace thread IDs\n"
	"  --timestamps[=N]        trace time, at least every N cycles (2000)\n"
	"  --cycle-counts[=N]      trace cycles, with threshold N (64)\n"
	"  --branch-broadcast      trace the targets of direct branches too\n"
	"  --sync-period=BYTES     between synchronisations; 0 never (4096)\n"
	"  --overflow=N            lose some trace about every N instructions\n"
	"  --unformatted           one buffer per CPU, without formatter frames\n"
	"  --wrap=BYTES            keep only the end of each buffer\n"
	"  --perf=MODE             write perf.data, per-thread or per-cpu; the rest need it\n"
	"  --virtual-time          timestamps that convert to perf's clock\n"
	"  --pipe                  the form that perf writes to a pipe\n"
	"  --hardware-ids          version 2 metadata, with trace IDs in HW_ID records\n"
	"  --vmids                 a kernel at EL2, with thread IDs in the VMID\n"
	"  --copies=N              repeat the recording, for a large file; needs --fast\n";

static _Noreturn void wrong_usage(const char *problem)
{
	fprintf(stderr, "tracesim: %s\n", problem);
	exit(2);
}

static uint64_t number(const char *name, uint64_t least, uint64_t most)
{
	char *end;
	uint64_t value = strtoull(optarg, &end, 0);

	if (isdigit((unsigned char)*optarg) && !*end && value >= least && value <= most)
		return value;
	fprintf(stderr, "tracesim: --%s takes a number from %" PRIu64 " to %" PRIu64 "\n", name,
		least, most);
	exit(2);
}

static enum perf_mode perf_mode(void)
{
	if (strcmp(optarg, "per-thread") == 0)
		return PERF_PER_THREAD;
	if (strcmp(optarg, "per-cpu") != 0)
		wrong_usage("--perf takes per-thread or per-cpu");
	return PERF_PER_CPU;
}

static void settle_perf_options(struct options *options)
{
	if (options->perf != PERF_PER_CPU &&
	    (options->virtual_time || (options->vmids && !options->linux_run)))
		wrong_usage("--virtual-time and --vmids need --perf=per-cpu");
	if (!options->perf && (options->pipe || options->hardware_ids))
		wrong_usage("--pipe and --hardware-ids need --perf");
	if (options->perf && (options->bare_metal || options->overflow_period))
		wrong_usage("--perf goes with neither --bare-metal nor --overflow");
	if (options->repeats && (!options->perf || !options->fast))
		wrong_usage("--copies needs --perf and --fast");
	if (options->perf == PERF_PER_CPU)
		options->timestamps = options->context_ids = true;
}

static void apply(struct options *options, int key, const char *name)
{
	switch (key) {
	case 'o':
		options->directory = optarg;
		break;
	case 'm':
		options->bare_metal = true;
		break;
	case 'X':
		options->linux_run = optarg;
		break;
	case 'K':
		options->kernel_only = strcmp(optarg, "kernel") == 0;
		options->user_only = strcmp(optarg, "user") == 0;
		if (!options->kernel_only && !options->user_only)
			wrong_usage("--levels takes kernel or user");
		break;
	case 'S':
		options->stop = number(name, 1, UINT32_MAX);
		break;
	case 'N':
		options->core = optarg;
		break;
	case 'L':
		options->sysroot = optarg;
		break;
	case 's':
		options->seed = number(name, 0, UINT32_MAX);
		break;
	case 'n':
		options->max_instructions = number(name, 1, UINT32_MAX);
		break;
	case '7':
		options->speculation = true;
		break;
	case '8':
		options->stack_pointers = true;
		break;
	case '9':
		options->blocking_calls = true;
		break;
	case 'M':
		options->self_modifying = true;
		break;
	case 'f':
		options->fast = true;
		break;
	case 'c':
		options->cpus = number(name, 1, MAX_CPUS);
		break;
	case 'l':
		options->slice = number(name, 0, UINT32_MAX);
		break;
	case 'e':
		options->ete = true;
		break;
	case 'r':
		options->return_stack = true;
		break;
	case 'Y':
		options->sync_after_return = true;
		break;
	case 'i':
		options->context_ids = true;
		break;
	case 't':
		options->timestamps = true;
		if (optarg)
			options->timestamp_period = number(name, 1, UINT32_MAX);
		break;
	case 'y':
		options->cycle_threshold = optarg ? number(name, 1, 4095) : 64;
		break;
	case 'b':
		options->branch_broadcast = true;
		break;
	case 'p':
		options->sync_period = number(name, 0, UINT32_MAX);
		break;
	case 'v':
		options->overflow_period = number(name, 0, UINT32_MAX);
		break;
	case 'u':
		options->unformatted = true;
		break;
	case 'w':
		options->wrap = number(name, 32, UINT32_MAX);
		break;
	case 'P':
		options->perf = perf_mode();
		break;
	case 'T':
		options->virtual_time = true;
		break;
	case 'I':
		options->pipe = true;
		break;
	case 'H':
		options->hardware_ids = true;
		break;
	case 'V':
		options->vmids = true;
		break;
	case 'C':
		options->repeats = number(name, 1, UINT16_MAX) - 1;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(0);
	default:
		wrong_usage("see --help");
	}
}

struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "bare-metal", no_argument, NULL, 'm' },
		{ "linux", required_argument, NULL, 'X' },
		{ "levels", required_argument, NULL, 'K' },
		{ "stop", required_argument, NULL, 'S' },
		{ "core", required_argument, NULL, 'N' },
		{ "sysroot", required_argument, NULL, 'L' },
		{ "seed", required_argument, NULL, 's' },
		{ "max-instructions", required_argument, NULL, 'n' },
		{ "fast", no_argument, NULL, 'f' },
		{ "self-modifying", no_argument, NULL, 'M' },
		{ "stack-pointers", no_argument, NULL, '8' },
		{ "blocking-calls", no_argument, NULL, '9' },
		{ "speculation", no_argument, NULL, '7' },
		{ "cpus", required_argument, NULL, 'c' },
		{ "slice", required_argument, NULL, 'l' },
		{ "ete", no_argument, NULL, 'e' },
		{ "return-stack", no_argument, NULL, 'r' },
		{ "sync-after-return", no_argument, NULL, 'Y' },
		{ "context-ids", no_argument, NULL, 'i' },
		{ "timestamps", optional_argument, NULL, 't' },
		{ "cycle-counts", optional_argument, NULL, 'y' },
		{ "branch-broadcast", no_argument, NULL, 'b' },
		{ "sync-period", required_argument, NULL, 'p' },
		{ "overflow", required_argument, NULL, 'v' },
		{ "unformatted", no_argument, NULL, 'u' },
		{ "wrap", required_argument, NULL, 'w' },
		{ "perf", required_argument, NULL, 'P' },
		{ "virtual-time", no_argument, NULL, 'T' },
		{ "pipe", no_argument, NULL, 'I' },
		{ "hardware-ids", no_argument, NULL, 'H' },
		{ "vmids", no_argument, NULL, 'V' },
		{ "copies", required_argument, NULL, 'C' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = {
		.seed = 1,
		.max_instructions = 20000000,
		.cpus = 1,
		.slice = 10000,
		.sync_period = 4096,
	};
	int key, index = 0;

	while ((key = getopt_long(argc, argv, "+o:h", known, &index)) != -1)
		apply(&options, key, known[index].name);
	options.command = argv + optind;
	if (!options.directory || optind == argc)
		wrong_usage("name an output directory with -o, then a program; see --help");
	if (options.bare_metal && (options.cpus > 1 || options.command[1]))
		wrong_usage("a bare-metal program has one CPU and no arguments");
	if (options.linux_run && (options.cpus > 1 || options.fast || options.command[1] ||
				  options.perf == PERF_PER_THREAD))
		wrong_usage("--linux takes one workload, and has one CPU, which is traced whole");
	if (options.self_modifying && !options.bare_metal)
		wrong_usage("--self-modifying needs --bare-metal");
	options.self_modifying |= options.linux_run != NULL;
	if (options.fast && (options.bare_metal || options.overflow_period))
		wrong_usage("--fast goes with neither --bare-metal nor --overflow");
	if (!options.unformatted && options.wrap % 16)
		wrong_usage("--wrap takes a multiple of 16, the size of a frame");
	settle_perf_options(&options);
	return options;
}
