/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_FINDER_H
#define TCS_IMAGE_FIND_FINDER_H

#include "image/space.h"
#include "util/notes.h"

/* How the name of a file from memfd_create() begins. */
#define MEMFD_PREFIX "/memfd:"

enum code_kind {
	CODE_FILE,
	CODE_VDSO,
	CODE_ANONYMOUS, /* JIT output and the like */
	CODE_KERNEL,
	CODE_MODULE,
	CODE_GENERATED, /* by the kernel: BPF programs, kprobe slots */
	CODE_GUEST, /* all that a KVM guest runs */
};

/* An executable mapping, as a recording describes it. */
struct wanted_code {
	enum code_kind kind;
	const char *path; /* as recorded; equal paths are one pointer */
	struct build_id build_id;
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	const char *anchor; /* for the kernel, a symbol such as "_stext"; or NULL */
	uint64_t anchor_address; /* where that was at run time */
	int64_t pid;
	bool packed; /* a module that was never loaded: its code sections follow one another */
	bool copied; /* anonymous pages that are taken to hold a copy of this part of the file */
};

static inline bool in_kernel(const struct wanted_code *wanted)
{
	return wanted->kind == CODE_KERNEL || wanted->kind == CODE_MODULE ||
	       wanted->kind == CODE_GENERATED;
}

/* What a recording brings along, or says of the machine. Each may be NULL or unknown. */
struct code_hints {
	enum image_machine machine; /* the kernel's; an AArch64 one runs 32-bit programs too */
	const char *kcore_directory; /* holds kcore, kallsyms and modules */
	const char *kallsyms; /* the text of /proc/kallsyms */
	const char *kernel_release;
	const char *cpu; /* its MIDR, in hex */
	bool user_only; /* the kernel was not traced */
};

/* Finds the files that a recording names, on a host that is not the board. Owns what it opens. */
struct finder;

struct tcs_error *tcsi_finder_new(struct finder **finder);
void tcsi_finder_free(struct finder *finder);

struct tcs_error *tcsi_finder_add_sysroot(struct finder *finder, const char *directory);
struct tcs_error *tcsi_finder_add_symdir(struct finder *finder, const char *directory);
struct tcs_error *tcsi_finder_map_sources(struct finder *finder, const char *from, const char *to);
struct tcs_error *tcsi_finder_set_kallsyms(struct finder *finder, const char *path);
struct tcs_error *tcsi_finder_set_modules(struct finder *finder, const char *path);
void tcsi_finder_ignore_build_id(struct finder *finder, bool ignore);

/*
 * A file that the user named: a program, a library, vmlinux, a module, a debug file or an archive.
 * `image` gets its code at its own addresses, or NULL if it has none that can be placed alone.
 */
struct tcs_error *tcsi_finder_add_file(struct finder *finder, const char *path,
				       struct tcs_image **image);

/*
 * Whether a file that the user named is meant for this mapping, by build ID or else by name.
 * `image` gets what tcsi_finder_add_file() gave for it, or NULL. One that is meant for it but has
 * another build ID is an error. Opens nothing.
 */
struct tcs_error *tcsi_finder_claim(struct finder *finder, const struct wanted_code *wanted,
				    const struct code_hints *hints, struct tcs_image **image);

/*
 * Looks for the debug file of an image that no recording places. That happens when a name is first
 * asked for, so the finder must outlive the image's use.
 */
void tcsi_finder_name(struct finder *finder, struct tcs_image *image);

/*
 * Appends the placements that give a mapping its code, none of which reaches outside it. If there
 * are none, `sought` gets a phrase that says where it looked and what it turned down, and lives
 * as long as the finder. Answers are remembered, so asking for many processes is cheap. Ask for
 * a recording's kernel before its modules and its vDSO, which may need vmlinux.
 */
struct tcs_error *tcsi_finder_place(struct finder *finder, const struct wanted_code *wanted,
				    const struct code_hints *hints, struct placements *placements,
				    const char **sought, struct notes *notes);

/* For a `sought` of its own: why a file that it found cannot be used. NULL if it found none. */
const char *tcsi_finder_unusable(const struct finder *finder, const char *sought);

/* Names the functions of a copy of memory from the process's perf-PID.map, if there is one. */
struct tcs_error *tcsi_finder_name_jit(struct finder *finder, int64_t pid,
				       const struct code_hints *hints, struct tcs_image *image);

/* An error if a file changed before its source lines were read, so that they are missing. */
struct tcs_error *tcsi_finder_check_files(const struct finder *finder);

/* What is wrong with debug information, which is sought only when a report needs it. */
const struct notes *tcsi_finder_debug_notes(const struct finder *finder);

/* Counts a file among those that it has opened. */
void tcsi_finder_add_read(struct finder *finder, const char *path);

/* Whether the finder has opened the file that `path` names. */
bool tcsi_finder_reads(const struct finder *finder, const char *path);

#endif
