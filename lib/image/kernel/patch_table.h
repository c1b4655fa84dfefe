/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_KERNEL_PATCH_TABLE_H
#define TCS_IMAGE_KERNEL_PATCH_TABLE_H

/*
 * Every word that an arm64 kernel may write over in its own text or a module's, from the file's
 * tables. Whether it did depends on a boolean variable, which many words share.
 */

#include "image/image.h"
#include "util/array.h"

/* The first variables are the CPU's capabilities, by the kernel's numbers, in all its files. */
#define CAPABILITY_LIMIT 512

enum patch_cause {
	PATCH_ALWAYS, /* it has no variable */
	PATCH_ALTERNATIVE,
	PATCH_STATIC_KEY,
	PATCH_TRACER,
	PATCH_COMPUTED, /* at boot, to a word that cannot be known but is no branch */
};

/* Of several at one address, the last whose variable has the value `when` holds. */
struct patch_site {
	uint64_t address; /* in the image */
	uint32_t word;
	uint32_t variable;
	uint32_t entry; /* the same for all words that are written together */
	uint8_t cause;
	bool when;
	bool steers; /* some word that can be at this address takes an atom */
};

struct address_range {
	uint64_t start;
	uint64_t end;
};

/* Capabilities and callbacks that are known by name. */
enum named_variable {
	NAMED_LSE,
	NAMED_PAN,
	NAMED_VHE,
	NAMED_RAS,
	NAMED_SVE,
	NAMED_SME,
	NAMED_DIT,
	NAMED_BTI,
	NAMED_MTE,
	NAMED_SSBS,
	NAMED_ERRATUM_845719,
	NAMED_FALKOR_1003,
	NAMED_SPECTRE_V4_CALL,
	NAMED_COUNT,
};

#define NO_VARIABLE UINT32_MAX

struct patch_table {
	ARRAY(struct patch_site)
	sites; /* by address, then in the order in which they are written */
	ARRAY(struct address_range)
	replacements; /* code that is copied, and never runs where it is */
	uint32_t variable_count;
	uint32_t lasting_count; /* the variables before the tracer's */
	uint32_t entry_count;
	uint32_t named[NAMED_COUNT];
	uint32_t *required; /* by variable: another that is true if this one is; or 0 */
	uint32_t required_count;
	uint64_t key_writer; /* the function that rewrites a static key's sites; or 0 */
	uint64_t unsure_tracer; /* ftrace_caller, if it has a twin that takes the same atoms */
	uint32_t plain_tracers[2]; /* the range of variables under which the twin is not used */
	const char *unread; /* the name of a table whose layout is not understood; or NULL */
};

/* Whether it is an AArch64 vmlinux, or a module whose code is that of its file. */
bool tcsi_has_patches(const struct tcs_image *image);

/* Read on first use, and kept by the image. Empty for other images. NULL when memory runs out. */
const struct patch_table *tcsi_patch_table(struct tcs_image *image);

/* The index of the first site at or above an address. */
static inline size_t first_site_from(const struct patch_table *table, uint64_t address)
{
	return address ? COUNT_UP_TO(&table->sites, address - 1) : 0;
}

bool tcsi_is_replacement(const struct patch_table *table, uint64_t address);

#endif
