/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_FILES_H
#define TCS_EXPORT_GDB_FILES_H

/* Tells gdb of the program's binaries, and lets it read them. It can open no other file. */

#include "export/gdb/program.h"

struct served_file {
	bool is_open;
	struct file_map map; /* of a file on disk */
	struct writer made; /* or one that is made here */
	struct cursor bytes; /* or one that only memory has */
	const char *path; /* of `map` */
};

/* Zero it, and set `program`. */
struct served_files {
	struct debugged_program *program;
	ARRAY(struct served_file) files; /* by descriptor */
};

void tcsi_served_files_clear(struct served_files *files);

/* Answers a request that began with "vFile:". */
void tcsi_serve_file(struct served_files *files, const char *request, struct writer *reply);

const char *tcsi_executable_name(const struct debugged_program *program);

/* The reply to qOffsets. */
void tcsi_put_offsets(struct writer *out, const struct debugged_program *program);

/* As the object "libraries-svr4". */
void tcsi_put_libraries(struct writer *out, const struct debugged_program *program);

#endif
