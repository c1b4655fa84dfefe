// SPDX-License-Identifier: BSD-3-Clause
/*
 * linuxjudge [-k] [-l N] TRUTH: compares the output of csdecode --format=ranges, on standard input,
 * with QEMU's list, and prints the counts as JSON. -k leaves out what ran outside the kernel's half
 * of the address space, and -l all but the last N instructions that were decoded.
 *
 * Instructions that are not marked, with no mark or gap between them, must have run in just that
 * order with nothing between them either. `wrong` counts those that did not.
 */
#include "../sim/support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KERNEL_HALF (UINT64_C(1) << 63)
/* Longer lists are not aligned, and count as all missed and all invented. */
#define LARGEST_TABLE 100000000

typedef LIST(uint64_t) address_list;

struct instruction {
	uint64_t address;
	bool marked;
	bool after_gap;
};

struct judge {
	address_list truth;
	LIST(struct instruction) decoded;
	bool kernel_only;
	bool ends_in_gap;
	bool after_range; /* in the kernel's half, on the line before */
	size_t marked, wrong, missed, invented, corrupt;
};

static void read_truth(struct judge *judge, const char *path)
{
	byte_list text = read_file(path);

	APPEND(&text, 0);
	for (char *next = (char *)text.items, *end; *next; next = end + 1) {
		uint64_t address = strtoull(next, &end, 16);

		if (!judge->kernel_only || address >= KERNEL_HALF)
			APPEND(&judge->truth, address);
	}
	free(text.items);
}

static void read_line(struct judge *judge, const char *line)
{
	const char *at = strstr(line, " at 0x");
	uint64_t start, end;
	char *rest;

	if (strncmp(line, "-- gap: ", 8) == 0) {
		bool left_out = judge->kernel_only && !judge->after_range && at &&
				strtoull(at + 4, NULL, 16) - 1 < KERNEL_HALF;

		judge->corrupt += strncmp(line + 8, "corrupt", 7) == 0;
		judge->ends_in_gap |= strncmp(line + 8, "filtered", 8) != 0 && !left_out;
	}
	judge->after_range = strncmp(line, "0xf", 3) == 0;
	if (strncmp(line, "0x", 2) != 0)
		return;
	start = strtoull(line, &rest, 16);
	end = strtoull(rest, NULL, 16);
	for (; start < end && (!judge->kernel_only || start >= KERNEL_HALF); start += 4) {
		APPEND(&judge->decoded, (struct instruction){ start, strstr(line, "[suspect]"),
							      judge->ends_in_gap });
		judge->ends_in_gap = false;
	}
}

/* The length of the longest common subsequence. */
static size_t count_common(const struct instruction *decoded, size_t count, const uint64_t *truth,
			   size_t truth_count)
{
	size_t *row = (uint64_t)count * truth_count <= LARGEST_TABLE
			      ? calloc(truth_count + 1, sizeof(*row))
			      : NULL;
	size_t common;

	for (size_t i = 0; row && i < count; i++) {
		for (size_t j = 0, diagonal = 0; j < truth_count; j++) {
			size_t above = row[j + 1];

			row[j + 1] = decoded[i].address == truth[j]
					     ? diagonal + 1
					     : (above > row[j] ? above : row[j]);
			diagonal = above;
		}
	}
	common = row ? row[truth_count] : 0;
	free(row);
	return common;
}

static void judge_marked(struct judge *judge, size_t first, size_t end, size_t truth_first,
			 size_t truth_end)
{
	size_t common = count_common(judge->decoded.items + first, end - first,
				     judge->truth.items + truth_first, truth_end - truth_first);

	judge->invented += end - first - common;
	judge->missed += truth_end - truth_first - common;
}

static bool runs_at(const struct judge *judge, size_t first, size_t end, size_t at)
{
	size_t i = first;

	while (i < end && at < judge->truth.count &&
	       judge->decoded.items[i].address == judge->truth.items[at++])
		i++;
	return i == end;
}

/* Each run of unmarked instructions is put at the first place where it fits, after the one before.
 */
static void compare(struct judge *judge)
{
	const struct instruction *decoded = judge->decoded.items;
	size_t done = 0, truth_done = 0;

	for (size_t first = 0, end; first < judge->decoded.count; first = end) {
		bool anchored = !first && !decoded[0].after_gap;
		size_t at = truth_done;

		end = first + 1;
		judge->marked += decoded[first].marked;
		if (decoded[first].marked)
			continue;
		while (end < judge->decoded.count && !decoded[end].marked &&
		       !decoded[end].after_gap)
			end++;
		while (at < judge->truth.count && !anchored && !runs_at(judge, first, end, at))
			at++;
		if (!runs_at(judge, first, end, at)) {
			fprintf(stderr,
				"linuxjudge: the %zu instructions from number %zu, at %#" PRIx64
				", did not run so\n",
				end - first, first, decoded[first].address);
			judge->wrong += end - first;
			continue;
		}
		judge_marked(judge, done, first, truth_done, at);
		done = end;
		truth_done = at + end - first;
	}
	judge_marked(judge, done, judge->decoded.count, truth_done, judge->truth.count);
	/* A list that stops early with no sign of it is wrong too. */
	if (done == judge->decoded.count && !judge->ends_in_gap && truth_done < judge->truth.count)
		judge->wrong++;
}

/* Turns both lists round, so that their ends are compared first, and cuts them. */
static void keep_last(struct judge *judge, size_t count)
{
	struct judge turned = { .ends_in_gap = true, .corrupt = judge->corrupt };
	bool gap = judge->ends_in_gap;

	for (size_t i = judge->decoded.count; i-- && turned.decoded.count < count;) {
		struct instruction next = judge->decoded.items[i];

		APPEND(&turned.decoded, (struct instruction){ next.address, next.marked, gap });
		gap = next.after_gap;
	}
	for (size_t i = judge->truth.count; i-- && turned.truth.count < 10 * count;)
		APPEND(&turned.truth, judge->truth.items[i]);
	free(judge->decoded.items);
	free(judge->truth.items);
	*judge = turned;
}

int main(int argc, char **argv)
{
	struct judge judge = { 0 };
	size_t capacity = 0, last = 0;
	char *line = NULL;

	for (int option; (option = getopt(argc, argv, "kl:")) != -1;) {
		judge.kernel_only |= option == 'k';
		last = option == 'l' ? strtoul(optarg, NULL, 10) : last;
	}
	if (optind + 1 != argc)
		fail("usage: linuxjudge [-k] [-l N] TRUTH <RANGES");
	read_truth(&judge, argv[optind]);
	while (getline(&line, &capacity, stdin) > 0)
		read_line(&judge, line);
	if (last)
		keep_last(&judge, last);
	compare(&judge);
	printf("{\"ran\":%zu,\"decoded\":%zu,\"marked\":%zu,\"wrong\":%zu,\"missed\":%zu,"
	       "\"invented\":%zu,\"corrupt\":%zu}\n",
	       judge.truth.count, judge.decoded.count, judge.marked, judge.wrong, judge.missed,
	       judge.invented, judge.corrupt);
	free(line);
	free(judge.truth.items);
	free(judge.decoded.items);
	return 0;
}
