// SPDX-License-Identifier: BSD-3-Clause
/* The kernel's code as it runs, with its patches, in the form of `perf record --kcore`. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "record/board/files.h"
#include "record/code/kernel_code.h"
#include "record/system/binary.h"

#define PIECE_SIZE 65536

typedef ARRAY(Elf64_Phdr) segment_list;

static struct tcs_error *open_kcore(struct board_binary *kcore)
{
	if (tcsi_binary_open(kcore, "/proc/kcore"))
		return NULL;
	return tcsi_error(TCS_ERROR_IO, "/proc/kcore: cannot read it: %s; %s, or leave out --kcore",
			  strerror(errno),
			  errno == ENOENT ? "build the kernel with CONFIG_PROC_KCORE"
					  : "run as root on a kernel that is not locked down");
}

struct tcs_error *tcsi_kcore_check(void)
{
	struct board_binary kcore;
	struct tcs_error *error = open_kcore(&kcore);

	tcsi_binary_close(&kcore);
	return error;
}

/* For code that runs at `address` and that /proc/kcore has at `source`. The offset is in there. */
static bool add_segment(const struct board_binary *kcore, uint64_t address, uint64_t source,
			uint64_t length, segment_list *segments)
{
	Elf64_Phdr from;

	for (size_t i = 0; tcsi_binary_segment(kcore, i, &from); i++) {
		uint64_t skip = source - from.p_vaddr;
		uint64_t size = MIN(length, from.p_filesz - skip);

		if (from.p_type == PT_LOAD && skip < from.p_filesz)
			return ARRAY_PUSH(segments, (Elf64_Phdr){ .p_type = PT_LOAD,
								  .p_flags = PF_R | PF_X,
								  .p_offset = from.p_offset + skip,
								  .p_vaddr = address,
								  .p_filesz = size,
								  .p_memsz = size,
								  .p_align = 1 });
	}
	return true;
}

static bool find_segments(const struct board_binary *kcore, const struct kernel_code *code,
			  segment_list *segments)
{
	uint64_t linked = code->trampoline.linked;
	bool ok = true;

	for (size_t i = 0; ok && i < code->maps.count; i++) {
		const struct code_map *map = &code->maps.items[i];

		ok = add_segment(kcore, map->start,
				 map->start == code->trampoline.address ? linked : map->start,
				 map->length, segments);
	}
	/* A reader that has vmlinux looks for the trampoline's patched bytes at their own place. */
	return ok && (linked < code->maps.items[0].start + code->maps.items[0].length ||
		      add_segment(kcore, linked, linked, code->trampoline.size, segments));
}

static struct tcs_error *write_headers(struct output *output, const struct board_binary *kcore,
				       const segment_list *segments)
{
	Elf64_Ehdr header = { .e_type = ET_CORE,
			      .e_machine = kcore->header.e_machine,
			      .e_version = EV_CURRENT,
			      .e_phoff = sizeof(header),
			      .e_ehsize = sizeof(header),
			      .e_phentsize = sizeof(Elf64_Phdr),
			      .e_phnum = (uint16_t)segments->count };
	uint64_t offset = sizeof(header) + segments->count * sizeof(Elf64_Phdr);
	struct tcs_error *error;

	memcpy(header.e_ident, kcore->header.e_ident, EI_NIDENT);
	header.e_ident[EI_CLASS] = ELFCLASS64;
	error = tcsi_output_append(output, &header, sizeof(header));
	for (size_t i = 0; !error && i < segments->count; i++) {
		Elf64_Phdr segment = segments->items[i];

		segment.p_offset = offset;
		offset += segment.p_filesz;
		error = tcsi_output_append(output, &segment, sizeof(segment));
	}
	return error;
}

static struct tcs_error *write_segment(struct output *output, const struct board_binary *kcore,
				       const Elf64_Phdr *segment, void *piece)
{
	struct tcs_error *error = NULL;

	for (uint64_t done = 0; !error && done < segment->p_filesz; done += PIECE_SIZE) {
		size_t size = (size_t)MIN(segment->p_filesz - done, PIECE_SIZE);

		errno = EIO;
		error = tcsi_binary_read(kcore, segment->p_offset + done, piece, size)
				? tcsi_output_append(output, piece, size)
				: tcsi_error_errno(errno, "/proc/kcore", "read it");
	}
	return error;
}

static struct tcs_error *copy_code(struct output *output, const struct kernel_code *code,
				   void *piece, struct kcore_segments *copied)
{
	segment_list segments = { 0 };
	struct board_binary kcore;
	struct tcs_error *error = open_kcore(&kcore);

	if (!error && !find_segments(&kcore, code, &segments))
		error = tcsi_error_memory();
	if (!error)
		error = write_headers(output, &kcore, &segments);
	for (size_t i = 0; !error && i < segments.count; i++) {
		const Elf64_Phdr *from = &segments.items[i];
		struct kcore_segment to = { from->p_vaddr, output->size, from->p_filesz };

		error = write_segment(output, &kcore, from, piece);
		if (!error && copied && !ARRAY_PUSH(&copied->list, to))
			error = tcsi_error_memory();
	}
	free(segments.items);
	tcsi_binary_close(&kcore);
	return error;
}

/* A kernel without modules has no list of them, and perf wants an empty one. */
static struct tcs_error *copy_list(struct output *output, const char *name, void *piece)
{
	FILE *file = tcsi_board_stream("/proc/%s", name);
	struct tcs_error *error = tcsi_output_rewrite(output, 0, piece, 0);
	size_t size;

	if (!file)
		return error;
	while (!error && (size = fread(piece, 1, PIECE_SIZE, file)))
		error = tcsi_output_append(output, piece, size);
	fclose(file);
	return error;
}

/* perf ignores the whole folder if a map of the kernel's is not among these modules. */
static struct tcs_error *list_trampoline(struct output *output, const struct kernel_code *code,
					 bool symbols, char *piece)
{
	uint64_t address = code->trampoline.address;
	int length = symbols ? snprintf(piece, PIECE_SIZE,
					"%" PRIx64 " t tramp_vectors\t[" TRAMPOLINE_NAME "]\n"
					"%" PRIx64 " t tramp_exit\t[" TRAMPOLINE_NAME "]\n",
					address, address + code->trampoline.exit_offset)
			     : snprintf(piece, PIECE_SIZE,
					TRAMPOLINE_NAME " %" PRIu64 " 0 - Live 0x%" PRIx64 "\n",
					code->trampoline.size, address);

	return tcsi_output_append(output, piece, (size_t)length);
}

struct tcs_error *tcsi_kcore_copy(const struct kernel_code *code, struct tcs_uplink *uplink,
				  const char *folder, uint64_t *size, struct kcore_segments *copied)
{
	static const char *const names[] = { "kcore_dir/kcore", "kcore_dir/kallsyms",
					     "kcore_dir/modules" };
	void *piece = calloc(1, PIECE_SIZE);
	struct tcs_error *error = piece ? NULL : tcsi_error_memory();

	*size = 0;
	for (size_t i = 0; !error && i < COUNT_OF(names); i++) {
		struct output output;

		error = tcsi_output_open(&output, uplink, folder, names[i]);
		if (!error)
			error = i ? copy_list(&output, strchr(names[i], '/') + 1, piece)
				  : copy_code(&output, code, piece, copied);
		if (!error && i && code->trampoline.address)
			error = list_trampoline(&output, code, i == 1, piece);
		*size += output.size;
		error = tcsi_output_close(&output, error);
	}
	free(piece);
	return error;
}
