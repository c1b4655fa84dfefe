/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSTEM_BINARY_H
#define TCS_RECORD_SYSTEM_BINARY_H

/* The little that capture needs to know of ELF files, in the machine's own byte order. */

#include <elf.h>
#include <stddef.h>

#include "util/build_id.h"

struct board_binary {
	int fd;
	const uint8_t *memory; /* in place of a file */
	Elf64_Ehdr header; /* whatever the file's class */
};

/* Opens a regular file of the traced system. On failure errno is set, to ENOEXEC if not ELF. */
bool tcsi_binary_open(struct board_binary *binary, const char *path);
void tcsi_binary_close(struct board_binary *binary);

bool tcsi_binary_read(const struct board_binary *binary, uint64_t offset, void *bytes, size_t size);

/* False after the last. */
bool tcsi_binary_segment(const struct board_binary *binary, size_t index, Elf64_Phdr *segment);

/* Calls `found` for each function of that name. False if memory ran out or `found` said so. */
bool tcsi_binary_functions(const struct board_binary *binary, const char *name,
			   bool (*found)(void *data, uint64_t address, uint64_t size), void *data);

/* These three leave the size 0 and return false if there is no build ID. */
bool tcsi_elf_build_id(int fd, struct build_id *id);
bool tcsi_vdso_build_id(struct build_id *id);
/* From bare notes, as sysfs shows the kernel's. */
bool tcsi_notes_build_id(int fd, struct build_id *id);

#endif
