// SPDX-License-Identifier: BSD-3-Clause
#include "screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_ROWS 24
#define USUAL_COLUMNS 80

static unsigned lines; /* that are showing; the terminal's cursor is below them */

bool screen_is_usable(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

bool screen_begin(struct screen *screen)
{
	*screen = (struct screen){ 0 };
	screen->stream = open_memstream(&screen->text, &screen->size);
	return screen->stream != NULL;
}

void screen_leave(void)
{
	if (lines)
		fprintf(stderr, "\033[%uA\r\033[J", lines);
	lines = 0;
}

/* No more than `columns` bytes, and no part of a UTF-8 sequence. */
static int fitting(const char *line, size_t length, size_t columns)
{
	while (columns && columns < length && (line[columns] & 0xc0) == 0x80)
		columns--;
	return (int)(columns < length ? columns : length);
}

void screen_show(struct screen *screen)
{
	struct winsize window = { 0 };
	bool written = fclose(screen->stream) == 0 && screen->size;
	const char *line = screen->text;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row < 2 ||
	    window.ws_col < 2)
		window = (struct winsize){ .ws_row = USUAL_ROWS, .ws_col = USUAL_COLUMNS };
	if (written)
		screen_leave();
	for (; written && *line && lines + 1 < window.ws_row; lines++) {
		size_t length = strcspn(line, "\n");

		fprintf(stderr, "%.*s\n", fitting(line, length, window.ws_col - 1U), line);
		line += length + (line[length] != '\0');
	}
	free(screen->text);
}
