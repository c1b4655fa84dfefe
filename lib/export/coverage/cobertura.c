// SPDX-License-Identifier: BSD-3-Clause
/* Cobertura's XML (coverage-04.dtd): a package is a folder, and a class a source file. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "export/coverage/formats.h"

struct report {
	struct writer *out;
	const struct tcs_coverage *coverage;
	struct writer name;
	const char *root; /* the folder that file names start from */
	size_t root_length; /* with its slash */
	size_t signatures; /* given out in this class */
};

static const char *relative(const struct report *report, const char *path)
{
	return strncmp(path, report->root, report->root_length) ? path : path + report->root_length;
}

static void put_escaped(struct report *report, const char *text, size_t length)
{
	report->name.text.count = 0;
	tcsi_put_name_start(&report->name, text, length);
	if (report->name.failure)
		report->out->failure = ENOMEM;
	for (size_t i = 0; i < report->name.text.count; i++) {
		const char *c = &report->name.text.items[i];

		/* U+FFFE and U+FFFF are well-formed UTF-8, but not XML. */
		if (report->name.text.count - i >= 3 && !memcmp(c, "\xef\xbf", 2) &&
		    (uint8_t)c[2] >= 0xbe) {
			put(report->out, "?");
			i += 2;
		} else if (strchr("<>&\"\t", *c)) {
			tcsi_put_format(report->out, "&#%d;", *c);
		} else {
			put_bytes(report->out, c, 1);
		}
	}
}

static void put_attribute(struct report *report, const char *key, const char *text, size_t length)
{
	tcsi_put_format(report->out, " %s=\"", key);
	put_escaped(report, text, length);
	put(report->out, "\"");
}

/* Not with %f, whose point depends on the locale. */
static void put_rate(struct writer *out, const char *key, const struct tcs_coverage_count *ratio)
{
	uint64_t rate = ratio->total ? 10000 * ratio->covered / ratio->total : 10000;

	tcsi_put_format(out, " %s=\"%" PRIu64 ".%04" PRIu64 "\"", key, rate / 10000, rate % 10000);
}

static void put_rates(struct writer *out, const struct totals *totals)
{
	put_rate(out, "line-rate", &totals->of[TCS_COVERAGE_LINES]);
	put_rate(out, "branch-rate", &totals->of[TCS_COVERAGE_BRANCHES]);
	put(out, " complexity=\"0\"");
}

static void put_line(const struct report *report, const struct covered_line *line)
{
	struct writer *out = report->out;
	struct totals totals = { 0 };
	const struct tcs_coverage_count *outcomes = &totals.of[TCS_COVERAGE_BRANCHES];

	for (struct covered_instruction instruction =
		     first_instruction(report->coverage, line->code);
	     instruction.number; instruction = next_instruction(report->coverage, &instruction))
		tcsi_totals_add_instruction(report->coverage, &totals, &instruction);
	tcsi_put_format(out, "<line number=\"%" PRIuPTR "\" hits=\"%" PRIu64 "\" branch=\"%s\"",
			line->key.number, line_hits(report->coverage, line),
			outcomes->total ? "true" : "false");
	if (outcomes->total)
		tcsi_put_format(out,
				" condition-coverage=\"%" PRIu64 "%% (%" PRIu64 "/%" PRIu64 ")\"",
				100 * outcomes->covered / outcomes->total, outcomes->covered,
				outcomes->total);
	put(out, "/>\n");
}

/* A function's lines lie at or below its own, and `first` is the first of those in the file. */
static void put_method(struct report *report, const struct covered_function *function, size_t first)
{
	const struct covered_file *file = function->file;
	struct totals totals = function->totals;
	struct tcs_coverage_count *lines = &totals.of[TCS_COVERAGE_LINES];
	/* Template instances share their lines, by which readers tell whether a method ran. */
	bool shared = !lines->total || (lines->covered && !function->count);
	uint64_t left = shared ? 0 : lines->total;
	struct writer *out = report->out;

	put(out, "<method");
	put_attribute(report, "name", function->name, SIZE_MAX);
	/* Readers tell methods apart by name and signature. */
	if (function->shares_symbol || function->symbol != function->name)
		tcsi_put_format(out, " signature=\"#%zu\"", ++report->signatures);
	else
		put(out, " signature=\"\"");
	if (shared)
		*lines = (struct tcs_coverage_count){ .total = 1, .covered = function->count != 0 };
	put_rates(out, &totals);
	put(out, ">\n<lines>\n");
	if (shared)
		tcsi_put_format(out,
				"<line number=\"%u\" hits=\"%" PRIu64 "\" branch=\"false\"/>\n",
				function->line, function->count);
	for (size_t i = first; left && i < file->line_count; i++) {
		if (file->lines[i].function != function)
			continue;
		put_line(report, &file->lines[i]);
		left--;
	}
	put(out, "</lines>\n</method>\n");
}

static void put_class(struct report *report, const struct covered_file *file)
{
	struct writer *out = report->out;
	size_t first = 0;

	put(out, "<class");
	put_attribute(report, "name", relative(report, file->path), SIZE_MAX);
	put_attribute(report, "filename", relative(report, file->path), SIZE_MAX);
	put_rates(out, &file->totals);
	put(out, ">\n<methods>\n");
	report->signatures = 0;
	for (size_t i = 0; i < file->function_count; i++) {
		while (first < file->line_count &&
		       file->lines[first].key.number < file->functions[i]->line)
			first++;
		put_method(report, file->functions[i], first);
	}
	put(out, "</methods>\n<lines>\n");
	for (size_t i = 0; i < file->line_count; i++)
		put_line(report, &file->lines[i]);
	put(out, "</lines>\n</class>\n");
}

/* With the final slash. */
static size_t folder_length(const char *path, size_t limit)
{
	const char *slash = memrchr(path, '/', strnlen(path, limit));

	return slash ? (size_t)(slash - path) + 1 : 0;
}

static int compare_folders(const char *a, const char *b)
{
	size_t first = folder_length(a, SIZE_MAX), second = folder_length(b, SIZE_MAX);
	int order = memcmp(a, b, MIN(first, second));

	return order ? order : COMPARE(first, second);
}

static int compare_files(const void *left, const void *right)
{
	const struct covered_file *a = *(struct covered_file *const *)left;
	const struct covered_file *b = *(struct covered_file *const *)right;
	int order = compare_folders(a->path, b->path);

	return order ? order : COMPARE(a->rank, b->rank);
}

static void put_packages(struct report *report, struct covered_file **files, size_t count)
{
	struct writer *out = report->out;

	qsort(files, count, sizeof(struct covered_file *), compare_files);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const char *path = relative(report, files[first]->path);
		size_t length = folder_length(path, SIZE_MAX);
		struct totals totals = { 0 };

		while (end < count && !compare_folders(files[first]->path, files[end]->path))
			tcsi_totals_add(&totals, &files[end++]->totals);
		put(out, "<package");
		put_attribute(report, "name", length > 1 ? path : ".", MAX(length, 2) - 1);
		put_rates(out, &totals);
		put(out, ">\n<classes>\n");
		while (first < end)
			put_class(report, files[first++]);
		put(out, "</classes>\n</package>\n");
	}
}

/* The timestamp is 0 so that equal counts give equal files. */
static void put_head(struct writer *out, const struct tcs_coverage *coverage)
{
	const struct tcs_coverage_count *of = coverage->with_source.of;

	put(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	if (coverage->accuracy == TCS_COVERAGE_UNCERTAIN)
		put(out, "<!-- Coverage is uncertain: it may be too high or too low. -->\n");
	else if (coverage->accuracy == TCS_COVERAGE_LOWER_BOUND)
		put(out, "<!-- The decode is incomplete, so coverage is a lower bound. -->\n");
	if (coverage->with_source.hidden)
		tcsi_put_format(out, "<!-- Hidden conditions, in no branch-rate: %" PRIu64 " -->\n",
				coverage->with_source.hidden);
	put(out, "<coverage");
	put_rates(out, &coverage->with_source);
	tcsi_put_format(out,
			" lines-covered=\"%" PRIu64 "\" lines-valid=\"%" PRIu64
			"\" branches-covered=\"%" PRIu64 "\" branches-valid=\"%" PRIu64
			"\" version=\"libtracecs " PACKAGE_VERSION "\" timestamp=\"0\">\n",
			of[TCS_COVERAGE_LINES].covered, of[TCS_COVERAGE_LINES].total,
			of[TCS_COVERAGE_BRANCHES].covered, of[TCS_COVERAGE_BRANCHES].total);
}

/* CI servers look for files from the top of the project, which is where their jobs run. */
static void choose_root(struct report *report, struct covered_file *const *files, size_t count,
			const char *here)
{
	const char *first = files[0]->path, *last = files[count - 1]->path;
	size_t length = strlen(here);

	for (size_t i = 0; length && i < count; i++) {
		if (!strncmp(files[i]->path, here, length) && files[i]->path[length] == '/') {
			report->root = files[i]->path;
			report->root_length = length + 1;
			return;
		}
	}
	for (length = 0; first[length] && first[length] == last[length];)
		length++;
	report->root = first;
	report->root_length = folder_length(first, length);
}

void tcsi_put_cobertura(struct writer *out, const struct tcs_coverage *coverage)
{
	size_t count = coverage->reported.count;
	struct covered_file **files = calloc(count + 1, sizeof(struct covered_file *));
	struct report report = { .out = out, .coverage = coverage, .root = "" };
	char here[PATH_MAX];

	if (!files) {
		out->failure = ENOMEM;
		return;
	}
	for (count = 0; count < coverage->reported.count && coverage->reported.items[count]->path;
	     count++)
		files[count] = coverage->reported.items[count];
	if (count)
		choose_root(&report, files, count, getcwd(here, sizeof(here)) ? here : "");
	put_head(out, coverage);
	put(out, "<sources>\n<source>");
	put_escaped(&report, report.root_length ? report.root : ".",
		    MAX(report.root_length, 2) - 1);
	put(out, "</source>\n</sources>\n<packages>\n");
	put_packages(&report, files, count);
	put(out, "</packages>\n</coverage>\n");
	free(report.name.text.items);
	free(files);
}
