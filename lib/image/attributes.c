// SPDX-License-Identifier: BSD-3-Clause
#include "image/attributes.h"

#include "image/image_private.h"

#define FIRST_VECTORS UINT64_C(4)
/* Some of the core's own vectors are reserved, and vendors keep checksums and signatures there. */
#define CORE_VECTORS 16
#define MOST_VECTORS 512

enum {
	TAG_FILE = 1,
	TAG_CPU_RAW_NAME = 4,
	TAG_CPU_NAME = 5,
	TAG_CPU_ARCH = 6,
	TAG_CPU_ARCH_PROFILE = 7,
	TAG_COMPATIBILITY = 32,
	ARCH_FIRST_V8_M = 16,
};

static void skip_string(struct cursor *cursor)
{
	while (cursor_byte(cursor) && !cursor->overrun)
		;
}

static enum built_for read_tags(struct cursor *tags)
{
	uint64_t architecture = 0, profile = 0;

	while (tags->next < tags->end && !tags->overrun) {
		uint64_t tag = tcsi_read_uleb128(tags), value = 0;
		bool text = tag == TAG_CPU_RAW_NAME || tag == TAG_CPU_NAME ||
			    (tag > TAG_COMPATIBILITY && tag % 2);

		if (!text)
			value = tcsi_read_uleb128(tags);
		if (text || tag == TAG_COMPATIBILITY)
			skip_string(tags);
		if (tag == TAG_CPU_ARCH)
			architecture = value;
		else if (tag == TAG_CPU_ARCH_PROFILE)
			profile = value;
	}
	if (profile == 'M')
		return architecture >= ARCH_FIRST_V8_M ? BUILT_FOR_M_V8 : BUILT_FOR_M_V7;
	if (profile == 'R')
		return BUILT_FOR_R;
	return profile ? BUILT_FOR_A : BUILT_FOR_UNKNOWN;
}

/*
 * A Cortex-M's flash begins with a stack pointer, and then the T32 addresses of the handlers for
 * reset, NMI and HardFault. Other cores have instructions there.
 */
static bool begins_with_m_vectors(const struct tcs_image *image)
{
	const struct image_segment *first = image->segments.items, *last;

	if (!image->segments.count || first->size < 4 * FIRST_VECTORS || !first->bytes ||
	    !load32(first->bytes) || load32(first->bytes) % 4)
		return false;
	last = first + image->segments.count - 1;
	for (size_t i = 1; i < FIRST_VECTORS; i++) {
		uint64_t handler = load32(first->bytes + 4 * i);

		if (!(handler & 1) || handler < first->address + 4 * FIRST_VECTORS ||
		    handler >= last->address + last->size)
			return false;
	}
	return true;
}

size_t tcsi_image_vectors(const struct tcs_image *image)
{
	const struct image_segment *first = image->segments.items;
	uint64_t room;
	size_t count;

	if (!begins_with_m_vectors(image))
		return 0;
	room = first->size;
	for (count = 1; count < MIN(room / 4, MOST_VECTORS); count++) {
		uint32_t handler = load32(first->bytes + 4 * count);
		uint64_t offset = (handler & ~1U) - first->address;

		if (handler & 1 && offset >= 4 * (count + 1) &&
		    tcsi_image_segment_at(image, handler))
			room = MIN(room, offset);
		else if (handler && count >= CORE_VECTORS)
			break;
	}
	return count;
}

enum built_for tcsi_image_built_for(const struct tcs_image *image)
{
	static const char vendor[] = "aeabi";
	const struct elf_file *file = image->code;
	struct cursor section;

	if (!file)
		return begins_with_m_vectors(image) ? BUILT_FOR_M_V8 : BUILT_FOR_UNKNOWN;
	if (image->machine != IMAGE_MACHINE_ARM)
		return BUILT_FOR_A;
	section = tcsi_elf_section_bytes(file, tcsi_elf_section_of_type(file, SHT_ARM_ATTRIBUTES));
	if (cursor_byte(&section) != 'A')
		return BUILT_FOR_UNKNOWN;
	/* Each size counts the header that holds it. */
	while (section.next < section.end && !section.overrun) {
		struct cursor part =
			tcsi_read_block(&section, tcsi_elf_number(file, &section, 4) - 4);
		struct cursor name = tcsi_read_block(&part, sizeof(vendor)), tags;

		if (part.overrun || memcmp(name.next, vendor, sizeof(vendor)) != 0 ||
		    cursor_byte(&part) != TAG_FILE)
			continue;
		tags = tcsi_read_block(&part, tcsi_elf_number(file, &part, 4) - 5);
		return read_tags(&tags);
	}
	return BUILT_FOR_UNKNOWN;
}
