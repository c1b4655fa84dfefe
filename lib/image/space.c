// SPDX-License-Identifier: BSD-3-Clause
#include "image/space.h"

#include <stdlib.h>
#include <string.h>

#include "image/supplied.h"

unsigned tcsi_memory_spaces(int exception_level, enum tcs_security security)
{
	static const unsigned by_security[] = {
		[TCS_SECURITY_UNKNOWN] = SPACE_ANY,   [TCS_SECURITY_NON_SECURE] = SPACE_NON_SECURE,
		[TCS_SECURITY_SECURE] = SPACE_SECURE, [TCS_SECURITY_REALM] = SPACE_REALM,
		[TCS_SECURITY_ROOT] = SPACE_ROOT,
	};
	unsigned spaces = by_security[security];

	if (exception_level < 0 || security == TCS_SECURITY_ROOT)
		return spaces;
	if (exception_level == 3)
		return SPACE_EL3;
	if (exception_level == 2)
		return spaces & (SPACE_EL2_SECURE | SPACE_EL2_NON_SECURE | SPACE_EL2_REALM);
	return spaces & (SPACE_EL1_SECURE | SPACE_EL1_NON_SECURE | SPACE_EL1_REALM);
}

/* The index of the first mapping that ends above address. */
static size_t first_above(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->mappings.items[middle].public.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct mapping clip(struct mapping mapping, uint64_t start, uint64_t end)
{
	mapping.public.bytes += start - mapping.public.start;
	mapping.public.start = start;
	mapping.public.end = end;
	return mapping;
}

/* Lays `top` over whatever is there. Without an image, it only makes a hole. */
static bool overlay(struct space *space, struct mapping top)
{
	size_t first = first_above(space, top.public.start), last = first, count = 0;
	struct mapping *items, pieces[3];

	if (!ARRAY_RESERVE(&space->mappings, 2))
		return false;
	items = space->mappings.items;
	while (last < space->mappings.count && items[last].public.start < top.public.end)
		last++;
	if (first < last && items[first].public.start < top.public.start)
		pieces[count++] = clip(items[first], items[first].public.start, top.public.start);
	if (top.public.image)
		pieces[count++] = top;
	if (first < last && items[last - 1].public.end > top.public.end)
		pieces[count++] = clip(items[last - 1], top.public.end, items[last - 1].public.end);
	memmove(items + first + count, items + last,
		(space->mappings.count - last) * sizeof(*items));
	memcpy(items + first, pieces, count * sizeof(*items));
	space->mappings.count += count - (last - first);
	return true;
}

/* Copies of memory, and ELF files. */
struct layers {
	struct space copies;
	struct space files;
};

static bool add_placement(struct layers *layers, const struct placement *placement, bool aarch64)
{
	struct mapping hole = { .public = { .start = placement->start, .end = placement->end } };
	const struct image_segment *segment;
	enum image_machine machine;
	size_t count;

	if (!placement->image)
		return placement->end <= placement->start ||
		       (overlay(&layers->copies, hole) && overlay(&layers->files, hole));
	machine = tcsi_image_machine(placement->image);
	if (machine == (aarch64 ? IMAGE_MACHINE_ARM : IMAGE_MACHINE_AARCH64))
		return true;
	for (segment = tcsi_image_segments(placement->image, &count); count--; segment++) {
		uint64_t start = segment->address + placement->bias, end = start + segment->size;
		struct mapping mapping = {
			.public = { start, end, placement->bias, segment->bytes, placement->image },
			.aarch64 = aarch64,
		};

		start = MAX(start, placement->start);
		end = placement->end ? MIN(placement->end, end) : end;
		if (end > start &&
		    !overlay(machine == IMAGE_MACHINE_UNKNOWN ? &layers->copies : &layers->files,
			     clip(mapping, start, end)))
			return false;
	}
	return true;
}

static bool add_placements(struct layers *layers, const struct placements *placements,
			   unsigned spaces, bool aarch64)
{
	for (size_t i = 0; i < placements->list.count; i++)
		if ((placements->list.items[i].spaces & spaces) &&
		    !add_placement(layers, &placements->list.items[i], aarch64))
			return false;
	return true;
}

/* Lays a file's mapping over the space, with copied bytes wherever there are some. */
static bool overlay_names(struct space *space, const struct space *copies, struct mapping names)
{
	if (!overlay(space, names))
		return false;
	for (size_t i = first_above(copies, names.public.start); i < copies->mappings.count; i++) {
		struct mapping live = copies->mappings.items[i];

		if (live.public.start >= names.public.end)
			break;
		live = clip(live, MAX(live.public.start, names.public.start),
			    MIN(live.public.end, names.public.end));
		live.public.image = names.public.image;
		live.public.bias = names.public.bias;
		if (!overlay(space, live))
			return false;
	}
	return true;
}

struct space *tcsi_space_new(const struct placements *recorded, const struct placements *given,
			     unsigned spaces, bool aarch64)
{
	struct space *space = calloc(1, sizeof(*space));
	struct layers layers = { 0 };
	bool ok = space && add_placements(&layers, recorded, spaces, aarch64) &&
		  add_placements(&layers, given, spaces, aarch64);

	for (size_t i = 0; ok && i < layers.copies.mappings.count; i++)
		ok = overlay(space, layers.copies.mappings.items[i]);
	for (size_t i = 0; ok && i < layers.files.mappings.count; i++)
		ok = overlay_names(space, &layers.copies, layers.files.mappings.items[i]);
	free(layers.copies.mappings.items);
	free(layers.files.mappings.items);
	if (!ok) {
		tcsi_space_free(space);
		return NULL;
	}
	return space;
}

void tcsi_space_free(struct space *space)
{
	if (!space)
		return;
	tcsi_supplied_free(space->supplied);
	free(space->mappings.items);
	free(space->overlays.items);
	free(space);
}

const struct tcs_mapping *tcsi_space_find(const struct space *space, uint64_t address)
{
	size_t i = first_above(space, address);
	uint64_t next =
		i < space->mappings.count ? space->mappings.items[i].public.start : UINT64_MAX;

	if (i < space->mappings.count && next <= address)
		return &space->mappings.items[i].public;
	if (!space->supplied)
		return NULL;
	return tcsi_supplied_find(space->supplied, address,
				  i ? space->mappings.items[i - 1].public.end : 0, next);
}

size_t tcsi_space_read(const struct space *space, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		const struct tcs_mapping *mapping = tcsi_space_find(space, address);
		size_t part;

		if (!mapping)
			break;
		part = (size_t)MIN(size - done, mapping->end - address);
		memcpy(bytes + done, mapping->bytes + (address - mapping->start), part);
		done += part;
		address += part;
	}
	return done;
}

uint64_t tcsi_space_extent(const struct space *space, uint64_t start, uint64_t end)
{
	while (start < end) {
		const struct tcs_mapping *mapping = tcsi_space_find(space, start);

		if (!mapping)
			return start;
		start = mapping->end;
	}
	return end;
}

static bool holds(const struct tcs_mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

const struct tcs_function *tcs_mapping_function(const struct tcs_mapping *mapping, uint64_t address)
{
	if (!holds(mapping, address))
		return NULL;
	return tcsi_image_function(mapping->image, address - mapping->bias,
				   ((const struct mapping *)mapping)->aarch64);
}

bool tcs_mapping_line(const struct tcs_mapping *mapping, uint64_t address, const char **file,
		      unsigned *line)
{
	struct image_line found = { 0 };

	if (holds(mapping, address))
		found = tcsi_image_line(mapping->image, address - mapping->bias);
	*file = found.file;
	*line = found.line;
	return found.file != NULL;
}

struct extent {
	uint64_t start, end;
	const struct placement *placement;
};

static int compare_extents(const void *left, const void *right)
{
	return COMPARE(((const struct extent *)left)->start, ((const struct extent *)right)->start);
}

static bool overlap_in_space(const struct extent *sorted, size_t count, unsigned space)
{
	const struct extent *last = NULL;

	for (const struct extent *next = sorted; next < sorted + count; next++) {
		if (!(next->placement->spaces & space))
			continue;
		if (last && next->start < last->end &&
		    (next->placement->image != last->placement->image ||
		     next->start != last->start))
			return true;
		last = next;
	}
	return false;
}

bool tcsi_placements_overlap(const struct placements *placements)
{
	size_t count = placements->list.count, segment_count;
	struct extent *extents = calloc(count + 1, sizeof(*extents));
	bool overlap = false;

	if (!extents)
		return true;
	for (size_t i = 0; i < count; i++) {
		const struct placement *placement = &placements->list.items[i];
		const struct image_segment *first =
			tcsi_image_segments(placement->image, &segment_count);
		const struct image_segment *last = first + segment_count - 1;

		extents[i] =
			(struct extent){ placement->bias + first->address,
					 placement->bias + last->address + last->size, placement };
	}
	qsort(extents, count, sizeof(*extents), compare_extents);
	for (unsigned space = 1; !overlap && space & SPACE_ANY; space *= 2)
		overlap = overlap_in_space(extents, count, space);
	free(extents);
	return overlap;
}
