/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_CODE_CODE_H
#define TCS_CODE_CODE_H

#include "image/kernel/patched.h"
#include "infer/loads.h"
#include "util/table.h"

/* The code of one capture as one pass sees it: what was recorded, found and given. */
struct code {
	const struct tcs_capture *capture;
	struct notes *notes;
	struct table given; /* by recording: the user's files that no mapping of it places */
	struct table spaces;
	struct table sought; /* by mapping: where the finder looked in vain */
	struct table uses; /* by image: how the user's files fitted the inputs */
	struct placements overlays; /* those of them that clash */
	struct loads loads; /* fill in before tcsi_code_prepare() */
	ARRAY(struct patching *) patchings; /* each version of each input's kernel */
	ARRAY(struct patched_text *) texts;
	uint64_t explorations; /* how much work those were */
};

struct sought_entry {
	const struct wanted_code *wanted;
	const char *text;
};

/* Which code a context sees. Clear it before filling it in. */
struct code_view {
	const struct placements *memory; /* a snapshot's */
	const struct recording *recording;
	const struct layout *layouts[2]; /* a recording's kernel and process; either may be NULL */
	const struct patching *patching;
	struct overlay_choice overlays;
	uint64_t changes; /* how many of the capture's have been made */
	int64_t owner; /* for supplied code: the process, or else the context ID */
	unsigned spaces;
	bool aarch64;
	bool in_guest;
};

void tcsi_code_init(struct code *code, const struct tcs_capture *capture, struct notes *notes);
void tcsi_code_clear(struct code *code);

/* Matches the user's files with a recording's mappings, or with nothing if that is NULL. Call it
 * again when a stream has brought more. */
struct tcs_error *tcsi_code_prepare(struct code *code, struct source_list *source_list,
				    const struct recording *recording);

/* Appends the placements of a module that was loaded at an address, if it has code. */
struct tcs_error *tcsi_code_place_module(struct code *code, const struct recording *recording,
					 const char *path, uint64_t address,
					 struct placements *placements, struct notes *notes);

/* The view of a source's kernel, as its files have it. */
void tcsi_code_kernel_view(const struct source *source, struct code_view *view);

/* `context` is the one that needs it, and lasts as long; without one, no code is supplied. */
struct tcs_error *tcsi_code_space(struct code *code, const struct code_view *view,
				  const struct tcs_context *context, const struct space **space);

/* The recorded or listed mapping at an address, or NULL. */
const struct wanted_code *tcsi_code_wanted(const struct code *code, const struct code_view *view,
					   uint64_t address);

/* NULL if a file was found for the mapping. */
const char *tcsi_code_sought(const struct code *code, const struct wanted_code *wanted);

#endif
