// SPDX-License-Identifier: BSD-3-Clause
/* Opens a file that may hold a mapping's code, and keeps the reasons for turning files down. */
#include "image/find/search.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "image/elf/member.h"

#define MOST_REFUSALS 4

static void append(struct search *search, char **list, const char *separator, const char *item)
{
	char *longer;

	if (asprintf(&longer, "%s%s%s", *list ? *list : "", *list ? separator : "", item) < 0) {
		search->out_of_memory = true;
		return;
	}
	free(*list);
	*list = longer;
}

void tcsi_search_looked_in(struct search *search, const char *place)
{
	append(search, &search->places, ", ", place);
}

void tcsi_search_remark(struct search *search, const char *text)
{
	if (!search->refusals || !strstr(search->refusals, text))
		append(search, &search->refusals, "; ", text);
}

void tcsi_search_refuse(struct search *search, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	tcsi_search_remark(search, text);
	if (!search->unusable && !search->guessing)
		append(search, &search->unusable, "", text);
}

void tcsi_search_refuse_error(struct search *search, struct tcs_error *error)
{
	const char *message = tcs_error_message(error);

	search->out_of_memory |= tcs_error_code(error) == TCS_ERROR_MEMORY;
	/* The remedy is for a file that the user named. */
	if (search->refusal_count++ < MOST_REFUSALS)
		tcsi_search_refuse(search, "%.*s", (int)strcspn(message, ";"), message);
	tcs_error_free(error);
}

/* simpleperf names the member, and counts offsets from its start. The kernel names the archive. */
static struct tcs_error *open_file(struct search *search, const char *path, struct elf_file **file)
{
	const struct wanted_code *wanted = search->wanted;
	const char *member = strstr(wanted->path, MEMBER_MARK);
	struct tcs_error *error = tcsi_elf_open(path, file);

	if (!error || wanted->kind != CODE_FILE || !tcsi_is_archive(path))
		return error;
	tcs_error_free(error);
	tcsi_finder_mark(search->finder, path);
	search->by_offset |= !member;
	return tcsi_elf_open_member(path, member ? member + strlen(MEMBER_MARK) : NULL,
				    wanted->file_offset, file);
}

struct elf_file *tcsi_search_open(struct search *search, const char *path, bool lax)
{
	struct elf_file *file = NULL;
	struct tcs_error *error;
	const char *misfit;

	if (access(path, F_OK))
		return NULL;
	error = open_file(search, path, &file);
	if (error) {
		tcsi_search_refuse_error(search, error);
		return NULL;
	}
	misfit = tcsi_misfit(file, search->wanted, search->hints);
	if (!misfit && !lax && id_recorded(search) &&
	    !tcsi_build_id_equal(&file->build_id, &search->wanted->build_id)) {
		if (search->refusal_count++ < MOST_REFUSALS)
			tcsi_search_refuse(search, "%s has build ID %s", file->path,
					   tcsi_build_id_text(&file->build_id).text);
	} else if (misfit || tcsi_elf_is_debug_only(file)) {
		if (search->refusal_count++ < MOST_REFUSALS)
			tcsi_search_refuse(search, "%s %s", file->path,
					   misfit ? misfit : "has debug information but no code");
	} else {
		return file;
	}
	tcsi_elf_free(file);
	return NULL;
}
