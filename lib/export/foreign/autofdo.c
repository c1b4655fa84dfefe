// SPDX-License-Identifier: BSD-3-Clause
/* The text that create_llvm_prof and create_gcov read with --profiler=text, in file offsets. */
#include <dwarf.h>
#include <inttypes.h>

#include "analysis/edges.h"
#include "export/formats.h"
#include "image/image_private.h"
#include "image/source/units.h"
#include "pass/pass.h"

/* ELSEWHERE if the file has no byte for it. */
static uint64_t file_offset(const struct elf_file *file, uint64_t address)
{
	struct cursor bytes =
		address == ELSEWHERE ? (struct cursor){ 0 } : tcsi_elf_bytes_at(file, address, 1);

	return bytes.next == bytes.end ? ELSEWHERE : (uint64_t)(bytes.next - file->map.bytes);
}

/* A branch that leaves the file goes to 0, as in simpleperf's output. */
static void to_offsets(const struct elf_file *file, struct edges *edges, bool branches)
{
	size_t kept = 0;

	for (size_t i = 0; i < edges->list.count; i++) {
		struct edge edge = edges->list.items[i];

		edge.from = file_offset(file, edge.from);
		edge.to = file_offset(file, edge.to);
		if (branches && edge.to == ELSEWHERE)
			edge.to = 0;
		if (edge.from != ELSEWHERE && edge.to != ELSEWHERE)
			edges->list.items[kept++] = edge;
	}
	edges->list.count = kept;
	tcsi_edges_merge(edges);
}

/* Given a skeleton, dwarf_diename() would seek the rest of the unit on the host. */
static const char *unit_name(struct tcs_image *image, Dwarf_Die *unit)
{
	Dwarf_Die *full = &tcsi_image_full_unit(image, unit)->die;
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr(full, DW_AT_name, &attribute));

	return name ? name : "a unit";
}

static void check_dwarf(const struct edge_profile *profile, struct notes *notes)
{
	struct tcs_image *image = profile->image;
	const char *newer = NULL;
	bool any = false;

	for (size_t i = 0; !newer && i < profile->ranges.list.count; i++) {
		Dwarf_Die *unit = tcsi_image_unit(image, profile->ranges.list.items[i].from).die;
		Dwarf_Half version;

		any |= unit != NULL;
		if (unit &&
		    !dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) &&
		    version >= 5)
			newer = unit_name(image, unit);
	}
	if (!any)
		tcsi_warn(
			notes,
			"%s has no DWARF for the code that ran, and AutoFDO makes an empty profile "
			"of such a file; build it with -gdwarf-4",
			image->path);
	else if (newer)
		tcsi_warn(notes,
			  "%s has DWARF 5 (for %s), which AutoFDO 0.19 leaves out of its profile "
			  "without a word; build it with -gdwarf-4, or use a later AutoFDO",
			  image->path, newer);
}

/* AutoFDO 0.19 takes an address to be the offset plus the address of the first segment. */
static void check_layout(const struct edge_profile *profile, struct notes *notes)
{
	const struct elf_file *file = profile->image->code;
	const GElf_Phdr *first = tcsi_elf_program(file, PT_LOAD);

	for (size_t i = 0; i < profile->ranges.list.count; i++) {
		uint64_t address = profile->ranges.list.items[i].from;

		if (first && address - file_offset(file, address) == first->p_vaddr)
			continue;
		tcsi_warn(
			notes,
			"%s is not laid out in memory as it is in the file, so AutoFDO 0.19 would "
			"charge the wrong code; use 0.20 or later",
			profile->image->path);
		return;
	}
}

static void put_edges(struct writer *out, const struct edges *edges, const char *separator)
{
	tcsi_put_format(out, "%zu\n", edges->list.count);
	for (size_t i = 0; i < edges->list.count; i++) {
		const struct edge *edge = &edges->list.items[i];

		tcsi_put_format(out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", edge->from,
				separator, edge->to, edge->count);
	}
}

/* The readers stop before these lines. Android's scripts look for the last two. */
static void put_comments(const struct request *request, const struct tcs_image *image)
{
	const struct tcs_health *health = tcs_decoder_health(request->decoder);
	const struct build_id *id = tcsi_image_build_id(image);
	struct build_id padded = { .size = BUILD_ID_LONGEST };
	struct writer *out = request->out;

	if (!health->complete) {
		put(out, "// ");
		tcsi_put_health(out, health);
		put(out, "\n");
	}
	memcpy(padded.bytes, id->bytes, id->size);
	if (id->size)
		tcsi_put_format(out, "// build_id: 0x%s\n", tcsi_build_id_text(&padded).text);
	put(out, "// ");
	tcsi_put_name(out, image->board_path ? image->board_path : image->path);
	put(out, "\n\n");
}

struct tcs_error *tcsi_write_autofdo(const struct request *request)
{
	struct edge_profile profile;
	struct tcs_error *error =
		tcsi_edge_profile_make(request->decoder, request->output.object, &profile);

	if (!error) {
		check_dwarf(&profile, tcsi_pass_notes(request->decoder));
		check_layout(&profile, tcsi_pass_notes(request->decoder));
		to_offsets(profile.image->code, &profile.ranges, false);
		to_offsets(profile.image->code, &profile.branches, true);
		put_edges(request->out, &profile.ranges, "-");
		put(request->out, "0\n"); /* single addresses, which only sampling gives */
		put_edges(request->out, &profile.branches, "->");
		put_comments(request, profile.image);
	}
	tcsi_edge_profile_clear(&profile);
	return error;
}
