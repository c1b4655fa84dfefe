// SPDX-License-Identifier: BSD-3-Clause
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <tracecs/coverage.h>

#include "genhtml.h"
#include "page_folder.h"

#define DEFAULT_FOLDER "coverage-html"

/* Thresholds are whole numbers of this part of a percent, so that they compare exactly. */
#define PERCENT UINT64_C(1000000)

enum {
	OPTION_OBJECT = FIRST_TOOL_OPTION, /* these three are in the order of settings.lists */
	OPTION_INCLUDE,
	OPTION_EXCLUDE,
	OPTION_FORMAT,
	OPTION_FAIL_UNDER,
	OPTION_ACCEPT_UNPROVEN,
	OPTION_NO_MARKERS,
	OPTION_CHANGED,
	OPTION_MCDC,
	OPTION_TEST,
};

/* In the order of their enums; html comes after the library's formats. */
static const char *const formats[] = { "summary", "annotate", "lcov", "cobertura", "html", NULL };
static const char *const metrics[] = { "lines",      "functions", "branches", "instructions",
				       "conditions", "mcdc",      NULL };

#define FORMAT_HTML (TCS_COVERAGE_COBERTURA + 1)
#define METRIC_COUNT (TCS_COVERAGE_MCDC + 1)

struct settings {
	const char **lists[3];
	unsigned flags;
	int format;
	const char *diff, *test;
	struct tcs_changes *changes;
	struct {
		const char *text; /* NULL if none was given */
		uint64_t value;
	} thresholds[METRIC_COUNT];
	struct genhtml genhtml;

	/* What the report came to. */
	struct tcs_coverage_count totals[METRIC_COUNT];
	uint64_t hidden;
	enum tcs_coverage_accuracy accuracy;
};

static bool parse_percent(const char *text, uint64_t *value)
{
	bool any = false;

	for (*value = 0; isdigit((unsigned char)*text) && *value <= 100 * PERCENT; any = true)
		*value = 10 * *value + PERCENT * (uint64_t)(*text++ - '0');
	if (*text == '.') {
		text++;
		for (uint64_t unit = PERCENT / 10; isdigit((unsigned char)*text); any = true) {
			*value += unit * (uint64_t)(*text++ - '0');
			unit /= 10;
		}
	}
	return any && !text[*text == '%'] && *value <= 100 * PERCENT;
}

static enum exit_code take_threshold(struct settings *settings, const char *text)
{
	const char *equals = strchr(text, '='), *number = equals ? equals + 1 : text;
	int metric = TCS_COVERAGE_LINES;
	char name[32];

	if (equals) {
		snprintf(name, sizeof(name), "%.*s", (int)(equals - text), text);
		if (choose("the metric of --fail-under", name, metrics, &metric))
			return EXIT_USAGE;
	}
	if (!parse_percent(number, &settings->thresholds[metric].value))
		return complain(EXIT_USAGE,
				"--fail-under takes a percentage from 0 to 100, such as 80 or "
				"branches=62.5, not '%s'",
				text);
	settings->thresholds[metric].text = number;
	if (metric >= TCS_COVERAGE_CONDITIONS)
		settings->flags |= TCS_COVERAGE_MCDC_PATHS;
	return EXIT_DONE;
}

static enum exit_code take_option(void *data, int code, const char *value)
{
	struct settings *settings = data;
	const char **list;

	switch (code) {
	case OPTION_FORMAT:
		return choose("--format", value, formats, &settings->format);
	case OPTION_FAIL_UNDER:
		return take_threshold(settings, value);
	case OPTION_ACCEPT_UNPROVEN:
		settings->flags |= TCS_COVERAGE_ACCEPT_UNPROVEN;
		return EXIT_DONE;
	case OPTION_NO_MARKERS:
		settings->flags |= TCS_COVERAGE_NO_MARKERS;
		return EXIT_DONE;
	case OPTION_MCDC:
		settings->flags |= TCS_COVERAGE_MCDC_PATHS;
		return EXIT_DONE;
	case OPTION_TEST:
		settings->test = value;
		return EXIT_DONE;
	case OPTION_CHANGED:
		if (settings->diff)
			return complain(EXIT_USAGE, "--changed takes one diff; join them with cat");
		settings->diff = strcmp(value, "-") == 0 ? "/dev/stdin" : value;
		return EXIT_DONE;
	default:
		for (list = settings->lists[code - OPTION_OBJECT]; *list;)
			list++;
		*list = value;
		return EXIT_DONE;
	}
}

static enum exit_code prepare(void *data, unsigned flags, const char **output)
{
	struct settings *settings = data;
	const char *folder = *output ? *output : DEFAULT_FOLDER;
	enum exit_code status = EXIT_DONE;

	if (flags & TCS_WRITE_JSON && settings->format > TCS_COVERAGE_ANNOTATE)
		return complain(EXIT_USAGE,
				"--json does not go with the format %s; leave it out, or change "
				"--format",
				formats[settings->format]);
	if (settings->flags & TCS_COVERAGE_MCDC_PATHS && settings->format == FORMAT_HTML)
		return complain(EXIT_USAGE, "html has no MC/DC; use --format=annotate, or give "
					    "--format=lcov to genhtml --mcdc-coverage");
	if (settings->diff)
		status = report(tcs_changes_read(settings->diff, &settings->changes));
	if (status || settings->format != FORMAT_HTML)
		return status;
	if (strcmp(folder, "-") == 0)
		return complain(EXIT_USAGE, "html is a folder of pages; give -o a name for it");
	*output = NULL;
	return genhtml_open(&settings->genhtml, folder);
}

static struct tcs_error *make_coverage(const struct settings *settings, struct tcs_decoder *decoder,
				       struct tcs_coverage **coverage)
{
	struct tcs_coverage_settings wanted = {
		.size = sizeof(wanted),
		.flags = settings->flags,
		.objects = settings->lists[0],
		.include = settings->lists[1],
		.exclude = settings->lists[2],
		.changes = settings->changes,
	};

	return tcs_coverage_new(decoder, &wanted, coverage);
}

static struct tcs_error *preview(void *data, struct tcs_decoder *decoder, FILE *stream)
{
	struct tcs_coverage *coverage = NULL;
	struct settings so_far = *(struct settings *)data;
	struct tcs_error *error;

	/* MC/DC needs the whole pass. */
	so_far.flags &= ~(unsigned)TCS_COVERAGE_MCDC_PATHS;
	error = make_coverage(&so_far, decoder, &coverage);
	if (!error)
		error = tcs_coverage_write(coverage, TCS_COVERAGE_SUMMARY, 0, stream);
	tcs_coverage_free(coverage);
	return error;
}

static bool merges_counts(const void *data)
{
	return !(((const struct settings *)data)->flags & TCS_COVERAGE_MCDC_PATHS);
}

static struct tcs_error *write_report(void *data, struct tcs_decoder *decoder, unsigned flags,
				      FILE *stream)
{
	struct settings *settings = data;
	struct tcs_coverage *coverage;
	struct tcs_error *error =
		settings->test ? tcs_coverage_set_test(decoder, settings->test) : NULL;

	if (!error)
		error = make_coverage(settings, decoder, &coverage);
	if (error)
		return error;
	for (enum tcs_coverage_metric metric = 0;
	     metric < METRIC_COUNT && tcs_coverage_total(coverage, metric); metric++)
		settings->totals[metric] = *tcs_coverage_total(coverage, metric);
	settings->hidden = tcs_coverage_hidden(coverage);
	settings->accuracy = tcs_coverage_accuracy(coverage);
	if (settings->format == FORMAT_HTML)
		error = tcs_coverage_write(coverage, TCS_COVERAGE_LCOV, flags,
					   settings->genhtml.tracefile);
	else
		error = tcs_coverage_write(coverage, (enum tcs_coverage_format)settings->format,
					   flags, stream);
	tcs_coverage_free(coverage);
	return error;
}

static enum exit_code check_threshold(const struct settings *settings, int metric)
{
	const struct tcs_coverage_count *total = &settings->totals[metric];
	const char *text = settings->thresholds[metric].text;
	uint64_t hundredths;

	if (!text)
		return EXIT_DONE;
	if ((metric == TCS_COVERAGE_LINES || metric >= TCS_COVERAGE_CONDITIONS) &&
	    !settings->totals[TCS_COVERAGE_LINES].total && !settings->changes)
		return complain(EXIT_FAILED,
				"--fail-under has no source lines to measure; give --elf a build "
				"with -g, or name a metric, as in functions=%s",
				text);
	if (metric == TCS_COVERAGE_FUNCTIONS && !total->total && !settings->changes)
		return complain(
			EXIT_FAILED,
			"--fail-under has no functions to measure; give --elf a file with symbols");
	if (metric == TCS_COVERAGE_BRANCHES && settings->hidden)
		complain(EXIT_DONE,
			 "note: the percentage of branches leaves out %" PRIu64 " hidden "
			 "condition%s; a build at -O0 has the fewest",
			 settings->hidden, settings->hidden == 1 ? "" : "s");
	if (total->covered * 100 * PERCENT >= settings->thresholds[metric].value * total->total)
		return settings->accuracy != TCS_COVERAGE_UNCERTAIN
			       ? EXIT_DONE
			       : complain(EXIT_BELOW,
					  "the coverage of %s may be under %.*s%%, for the reason "
					  "in "
					  "the warning above",
					  metrics[metric], (int)strcspn(text, "%"), text);
	hundredths = total->covered * 10000 / total->total;
	return complain(EXIT_BELOW,
			"%" PRIu64 " of %" PRIu64 " %s are covered: %" PRIu64 ".%02" PRIu64
			"%%, which is under %.*s%%",
			total->covered, total->total,
			metric == TCS_COVERAGE_MCDC ? "conditions of MC/DC" : metrics[metric],
			hundredths / 100, hundredths % 100, (int)strcspn(text, "%"), text);
}

static enum exit_code finish(void *data)
{
	static const char *const titles[] = {
		[TCS_COVERAGE_EXACT] = PAGE_TITLE,
		[TCS_COVERAGE_LOWER_BOUND] = PAGE_TITLE " (incomplete decode: a lower bound)",
		[TCS_COVERAGE_UNCERTAIN] = PAGE_TITLE " (uncertain: may be too high or too low)",
	};
	struct settings *settings = data;
	enum exit_code status = EXIT_DONE;

	/* genhtml refuses an empty tracefile. */
	if (settings->format == FORMAT_HTML && settings->totals[TCS_COVERAGE_LINES].total) {
		char title[160];
		int length = snprintf(title, sizeof(title), "%s", titles[settings->accuracy]);

		if (settings->hidden)
			snprintf(title + length, sizeof(title) - (size_t)length,
				 " (hidden conditions: %" PRIu64 ")", settings->hidden);
		status = genhtml_run(&settings->genhtml, title);
		if (status)
			return status;
		complain(EXIT_DONE, "the pages begin at %s/index.html", settings->genhtml.folder);
	}
	for (int metric = 0; metric < METRIC_COUNT && status != EXIT_FAILED; metric++) {
		enum exit_code verdict = check_threshold(settings, metric);

		status = verdict ? verdict : status;
	}
	return status;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "object", required_argument, NULL, OPTION_OBJECT },
		{ "include", required_argument, NULL, OPTION_INCLUDE },
		{ "exclude", required_argument, NULL, OPTION_EXCLUDE },
		{ "fail-under", required_argument, NULL, OPTION_FAIL_UNDER },
		{ "accept-unproven", no_argument, NULL, OPTION_ACCEPT_UNPROVEN },
		{ "no-markers", no_argument, NULL, OPTION_NO_MARKERS },
		{ "changed", required_argument, NULL, OPTION_CHANGED },
		{ "mcdc", no_argument, NULL, OPTION_MCDC },
		{ "test", required_argument, NULL, OPTION_TEST },
		{ 0 },
	};
	static const char help[] =
		"Report the coverage of unmodified binaries, from Arm CoreSight trace.\n"
		"\n"
		"  --format=FORMAT           summary (default), annotate, lcov, cobertura, or\n"
		"                            html (runs genhtml; -o is a folder, by default\n"
		"                            " DEFAULT_FOLDER ")\n"
		"  --object GLOB             binaries by name, path or build ID (default: those\n"
		"                            with line tables, or else the main program)\n"
		"  --include GLOB            only these source files, such as 'src/*.c'\n"
		"  --exclude GLOB            not these; all three are repeatable\n"
		"  --changed FILE            only the lines that this unified diff adds; - is\n"
		"                            standard input\n"
		"  --no-markers              ignore LCOV_EXCL_LINE and its kin in the sources\n"
		"  --fail-under [METRIC=]PERCENT\n"
		"                            exit with 4 below that; METRIC is lines (default),\n"
		"                            functions, branches, instructions, conditions\n"
		"                            or mcdc\n"
		"  --mcdc                    conditions and masking MC/DC, of code built at -O0\n"
		"  --test NAME               name this run, in saved counts and for lcov\n"
		"  --accept-unproven         count optimised lines that may not have run\n";
	static const char examples[] =
		"  cscov etb.bin --elf firmware.elf --format=annotate\n"
		"  cscov perf.data --sysroot rootfs --format=html -o pages\n"
		"  cscov runs/*.counts --symdir build --include src --strict --fail-under 80\n";
	static const struct tool tool = {
		.name = "cscov",
		.help = help,
		.examples = examples,
		.short_options = "",
		.options = options,
		.reports = true,
		.take_option = take_option,
		.merges_counts = merges_counts,
		.write = write_report,
		.preview = preview,
		.prepare = prepare,
		.finish = finish,
	};
	const char **lists = calloc(3 * (size_t)argc, sizeof(*lists));
	struct settings settings = { 0 };
	int status;

	if (!lists) {
		fputs("cscov: out of memory\n", stderr);
		return EXIT_FAILED;
	}
	for (size_t i = 0; i < 3; i++)
		settings.lists[i] = lists + i * (size_t)argc;
	status = tool_main(&tool, &settings, argc, argv);
	genhtml_close(&settings.genhtml);
	tcs_changes_free(settings.changes);
	free(lists);
	return status;
}
