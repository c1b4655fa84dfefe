/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_INI_FILE_H
#define TCS_INPUT_INI_FILE_H

#include <stdint.h>

#include "util/array.h"
#include "util/error.h"

struct ini_entry {
	char *section;
	const char *key; /* without the "(id:0x4)" that can follow a register's name */
	const char *value;
	unsigned line;
};

/* The entries of a snapshot's .ini file, in order. Names match in any letter case. */
struct ini_file {
	char *path;
	ARRAY(struct ini_entry) entries;
};

/* Free the file even if this fails. */
struct tcs_error *tcsi_ini_read(const char *path, struct ini_file *file);
void tcsi_ini_free(struct ini_file *file);

/* The next entry of a section after `previous`, or its first if that is NULL. */
const struct ini_entry *tcsi_ini_next(const struct ini_file *file, const char *section,
				      const struct ini_entry *previous);

const struct ini_entry *tcsi_ini_find(const struct ini_file *file, const char *section,
				      const char *key);
struct tcs_error *tcsi_ini_require(const struct ini_file *file, const char *section,
				   const char *key, const struct ini_entry **entry);

/* Decimal, or hex after 0x. */
struct tcs_error *tcsi_ini_number(const struct ini_file *file, const struct ini_entry *entry,
				  uint64_t limit, uint64_t *value);

#endif
