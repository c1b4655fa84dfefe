// SPDX-License-Identifier: BSD-3-Clause
/* BOLT's pre-aggregated profile, in the file's addresses. Its reader allows no comments. */
#include <inttypes.h>

#include "analysis/edges.h"
#include "export/formats.h"
#include "image/image_private.h"
#include "pass/pass.h"

static void check_binary(const struct tcs_image *image, struct notes *notes)
{
	const struct elf_file *file = image->code;

	if (image->machine != IMAGE_MACHINE_AARCH64 || file->header.e_type == ET_REL)
		tcsi_warn(notes,
			  "%s is not an AArch64 program or library, so BOLT will refuse it; try "
			  "--format=autofdo",
			  image->path);
	else if (!tcsi_elf_has_symbols(file))
		tcsi_warn(notes, "%s is stripped; BOLT needs the same build with its symbols",
			  image->path);
	else if (!tcsi_elf_section(file, ".rela.text"))
		tcsi_note(notes,
			  "%s has no relocations, so BOLT cannot move its functions; link it with "
			  "-Wl,--emit-relocs",
			  image->path);
	tcsi_note(notes, "give llvm-bolt --infer-fall-throughs, or it takes every conditional "
			 "branch for always taken");
}

static void put_edges(struct writer *out, char kind, const struct edges *edges, const char *rest)
{
	for (size_t i = 0; i < edges->list.count; i++) {
		const struct edge *edge = &edges->list.items[i];

		tcsi_put_format(out, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "%s\n", kind,
				edge->from == ELSEWHERE ? 0 : edge->from,
				edge->to == ELSEWHERE ? 0 : edge->to, edge->count, rest);
	}
}

struct tcs_error *tcsi_write_bolt(const struct request *request)
{
	struct edge_profile profile;
	struct tcs_error *error =
		tcsi_edge_profile_make(request->decoder, request->output.object, &profile);

	if (!error) {
		check_binary(profile.image, tcsi_pass_notes(request->decoder));
		put_edges(request->out, 'F', &profile.ranges, "");
		put_edges(request->out, 'B', &profile.branches, " 0"); /* mispredictions */
	}
	tcsi_edge_profile_clear(&profile);
	return error;
}
