// SPDX-License-Identifier: BSD-3-Clause
#include "linux_run.h"

#include <stdlib.h>
#include <string.h>

/* Large enough that timestamps need more than 32 bits. */
#define START_TIME UINT64_C(0x2500000000)
#define GENERATED_SIZE 256

void linux_steps_write(const step_list *steps, const char *directory, const char *workload)
{
	FILE *file = create_file(directory, "%s.steps", workload);

	fwrite(steps->items, sizeof(*steps->items), steps->count, file);
	finish_file(file);
}

step_list linux_steps_read(const char *directory, const char *workload)
{
	char *path = format_text("%s/%s.steps", directory, workload);
	byte_list bytes = read_file(path);
	size_t count = bytes.count / sizeof(struct step);

	free(path);
	return (step_list){ (void *)bytes.items, count, count };
}

/* The caller frees it. */
static char *read_text(const char *directory, const char *name)
{
	char *path = format_text("%s/%s", directory, name);
	byte_list text = read_file(path);

	free(path);
	APPEND(&text, 0);
	return (char *)text.items;
}

/* Of the line of kallsyms that has a name at `name`. */
static uint64_t address_before(const char *name)
{
	return strtoull(name - strlen("ffff800080010000 T"), NULL, 16);
}

uint64_t linux_symbol(const char *directory, const char *name)
{
	char *text = read_text(directory, "kallsyms"), *wanted = format_text(" %s\n", name);
	const char *found = strstr(text, wanted);
	uint64_t address;

	if (!found)
		fail("%s/kallsyms has no %s", directory, name);
	address = address_before(found);
	free(wanted);
	free(text);
	return address;
}

/* Lines such as "binfmt_misc 24576 1 - Live 0xffffd1e9a6a52000". */
static void add_modules(struct linux_run *run, const char *directory)
{
	char *text = read_text(directory, "modules"), *rest;

	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		int length = (int)strcspn(line, " ");

		APPEND(&run->maps,
		       (struct kernel_map){ format_text("/lib/modules/%.*s.ko", length, line),
					    strtoull(strstr(line, " 0x"), NULL, 16),
					    strtoull(line + length, NULL, 10), false });
	}
	free(text);
}

static void add_generated(struct linux_run *run, const char *directory)
{
	static const char *const prefixes[] = { " bpf_prog_", " kprobe_insn_page" };
	char *text = read_text(directory, "kallsyms");

	for (size_t i = 0; i < sizeof(prefixes) / sizeof(prefixes[0]); i++) {
		for (const char *at = text; (at = strstr(at, prefixes[i])); at++) {
			int length = (int)strcspn(at, "\t\n");

			if (at[length] == '\t')
				APPEND(&run->maps,
				       (struct kernel_map){ format_text("%.*s", length - 1, at + 1),
							    address_before(at), GENERATED_SIZE,
							    true });
		}
	}
	free(text);
}

static void add_thread(struct linux_run *run, uint32_t id)
{
	for (size_t i = 0; i < run->threads.count; i++)
		if (run->threads.items[i] == id)
			return;
	APPEND(&run->threads, id);
}

static bool is_filtered(const struct step *step, const struct options *options)
{
	return step->place.level ? options->user_only : options->kernel_only;
}

/* Leaves out what the options do not trace, and gives the rest its time. */
static void select_steps(struct linux_run *run, step_list *steps, const struct options *options)
{
	size_t kept = 0;

	if (options->stop && options->stop < steps->count)
		steps->count = (size_t)options->stop;
	for (size_t i = 0; i < steps->count; i++) {
		struct step step = steps->items[i];

		step.time = START_TIME + 2 * i;
		if (is_filtered(&step, options)) {
			if (!kept || steps->items[kept - 1].kind == STEP_UNTRACED)
				continue;
			step.kind = STEP_UNTRACED;
		}
		step.switched_in = !kept;
		add_thread(run, step.thread_id);
		steps->items[kept++] = step;
	}
	steps->count = kept;
}

void linux_run_load(struct linux_run *run, step_list *steps, struct program *init,
		    const struct options *options)
{
	const char *directory = options->linux_run;
	uint64_t start = linux_symbol(directory, "_stext");

	*run = (struct linux_run){ .paths = { format_text("%s/init", directory),
					      format_text("%s/vmlinux", directory) } };
	program_load(init, run->paths[0]);
	*steps = linux_steps_read(directory, options->command[0]);
	select_steps(run, steps, options);
	if (!options->perf)
		return;
	program_load(&run->vmlinux, run->paths[1]);
	APPEND(&run->maps, (struct kernel_map){ format_text("[kernel.kallsyms]_stext"), start,
						linux_symbol(directory, "_etext") - start, false });
	add_modules(run, directory);
	add_generated(run, directory);
}

void linux_run_free(struct linux_run *run)
{
	for (size_t i = 0; i < run->maps.count; i++)
		free(run->maps.items[i].name);
	free(run->maps.items);
	free(run->threads.items);
	program_free(&run->vmlinux);
	free(run->paths[0]);
	free(run->paths[1]);
}
