// SPDX-License-Identifier: BSD-3-Clause
/* Whether a file is the one that a mapping came from. */
#include "image/find/search.h"

#include <string.h>

#include "image/elf/member.h"

static bool is_kernel(const struct elf_file *file, const char *path)
{
	return tcsi_elf_is_kernel(file) ||
	       (file->header.e_type != ET_REL && !strncmp(base_name(path), "vmlinux", 7));
}

const char *tcsi_misfit(const struct elf_file *file, const struct wanted_code *wanted,
			const struct code_hints *hints)
{
	bool kernel = in_kernel(wanted);
	bool arm = elf_machine(file) == IMAGE_MACHINE_ARM;

	if (arm &&
	    (wanted->start > UINT32_MAX || (kernel && hints->machine == IMAGE_MACHINE_AARCH64)))
		return "is for 32-bit Arm, not AArch64";
	/* A 64-bit program may lie low, but its vDSO does not. */
	if (!arm && (hints->machine == IMAGE_MACHINE_ARM ||
		     (wanted->kind == CODE_VDSO && wanted->start <= UINT32_MAX)))
		return "is for AArch64, not 32-bit Arm";
	if (wanted->kind == CODE_MODULE)
		return file->header.e_type == ET_REL ? NULL : "is not a kernel module";
	return file->header.e_type == ET_REL ? "is not a linked program" : NULL;
}

/* The name of the file, with or without the mark of a deleted one, or that of its archive. */
static bool is_file_name(const char *name, const char *path)
{
	const char *own = base_name(path), *member = strstr(path, MEMBER_MARK);
	size_t length = strlen(name);

	if (starts_with(name, own) &&
	    (!name[strlen(own)] || !strcmp(name + strlen(own), DELETED_MARK)))
		return true;
	return member && (size_t)(member - path) > length && *(member - length - 1) == '/' &&
	       !strncmp(member - length, name, length);
}

bool tcsi_has_wanted_name(const char *path, const struct wanted_code *wanted,
			  const struct code_hints *hints)
{
	const char *name = base_name(path);

	switch (wanted->kind) {
	case CODE_FILE:
		return is_file_name(name, wanted->path);
	case CODE_VDSO:
		return !strcmp(name, "vdso.so") || !strcmp(name, "vdso.so.dbg") ||
		       !strcmp(name, "vdso32.so");
	case CODE_KERNEL:
		return !strcmp(name, "vmlinux") ||
		       (!strncmp(name, "vmlinux-", 8) && hints->kernel_release &&
			!strcmp(name + 8, hints->kernel_release));
	case CODE_MODULE:
		return strstr(name, ".ko") && tcsi_same_module(name, wanted->path);
	default:
		return false;
	}
}

/* 0 if its name does not fit; higher the more of the path does, and for having code. */
static unsigned name_score(const struct named_file *given, const struct wanted_code *wanted,
			   const struct code_hints *hints)
{
	bool fits = tcsi_has_wanted_name(given->path, wanted, hints) ||
		    tcsi_has_wanted_name(given->real_path, wanted, hints) ||
		    (wanted->kind == CODE_KERNEL && is_kernel(given->file, given->path));

	if (!fits || tcsi_misfit(given->file, wanted, hints))
		return 0;
	return 1 + tcsi_path_shared_suffix(given->real_path, wanted->path) +
	       (tcsi_elf_is_debug_only(given->file) ? 0 : PATH_MAX);
}

static const struct named_file *match_by_id(const struct finder *finder,
					    const struct wanted_code *wanted,
					    const struct code_hints *hints)
{
	const struct named_file *found = NULL;

	for (size_t i = 0; i < finder->given.count; i++) {
		const struct named_file *given = &finder->given.items[i];

		if (tcsi_build_id_equal(&given->file->build_id, &wanted->build_id) &&
		    !tcsi_misfit(given->file, wanted, hints) &&
		    (!found || tcsi_elf_is_debug_only(found->file)))
			found = given;
	}
	return found;
}

struct tcs_error *tcsi_match_given(const struct finder *finder, const struct wanted_code *wanted,
				   const struct code_hints *hints, const struct named_file **given)
{
	const struct named_file *found = NULL;
	const struct named_file *rival = NULL;
	struct build_id recorded = tcsi_build_id_unpadded(&wanted->build_id);
	unsigned best = 0;

	*given = match_by_id(finder, wanted, hints);
	if (*given)
		return NULL;
	for (size_t i = 0; i < finder->given.count; i++) {
		const struct named_file *next = &finder->given.items[i];
		unsigned score = name_score(next, wanted, hints);

		if (score > best) {
			best = score;
			found = next;
			rival = NULL;
		} else if (found && score == best &&
			   strcmp(found->real_path, next->real_path) != 0 &&
			   !tcsi_build_id_equal(&found->file->build_id, &next->file->build_id)) {
			rival = next;
		}
	}
	if (found && tcsi_build_id_known(&recorded) && !finder->ignore_build_id)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: its build ID is %s, but %s was recorded with %s; give the "
				  "file that ran, or use --ignore-build-id",
				  found->path, tcsi_build_id_text(&found->file->build_id).text,
				  wanted->path, tcsi_build_id_text(&recorded).text);
	if (rival)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: both this and %s could be %s; give only the one that ran",
				  found->path, rival->path, wanted->path);
	*given = found;
	return NULL;
}
