/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_CAPTURE_H
#define TRACECS_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracecs/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A capture is trace, what is known of the hardware that made it, and the code that ran.
 * It copies the strings that it is given, and borrows only bytes. The caller frees it and any
 * error. One thread at a time may use a capture, its decoders and whatever they return. After
 * changing a capture, reset its decoders before using them again.
 */
struct tcs_capture;

/* An empty capture. */
struct tcs_error *tcs_capture_new(struct tcs_capture **result);

/* Free its decoders first. */
void tcs_capture_free(struct tcs_capture *capture);

/*
 * A perf.data file or directory, a snapshot directory, a raw dump or saved counts, told apart by
 * content. It may be compressed, or in a tar or zip file. "-" is standard input. A file that was
 * added before is left out, with a note. Files must stay in place until the trace is cleared.
 */
struct tcs_error *tcs_capture_add_path(struct tcs_capture *capture, const char *path);

/* A file's contents. The bytes are borrowed until the trace is cleared or the capture freed. */
struct tcs_error *tcs_capture_add_bytes(struct tcs_capture *capture, const char *name,
					const void *bytes, size_t size);

/* Forgets the trace, and keeps the code and settings given below for the next one. */
void tcs_capture_clear_trace(struct tcs_capture *capture);

enum tcs_placement {
	TCS_PLACE_AUTO = 0, /* where the recording says, or else the file; `address` is unused */
	TCS_PLACE_AT = 1, /* its first segment was mapped at `address`, as /proc/PID/maps shows */
	TCS_PLACE_SLIDE = 2, /* `address` is added to the file's addresses */
};

/* Code and symbols, or a debug file. Where two files overlap, the later one is used. */
struct tcs_error *tcs_capture_add_elf(struct tcs_capture *capture, const char *path,
				      enum tcs_placement placement, uint64_t address);

/*
 * Code without symbols: a file that is a copy of memory from `address`. Intel HEX and S-records
 * are moved so that their lowest byte is there.
 */
struct tcs_error *tcs_capture_add_raw_image(struct tcs_capture *capture, const char *path,
					    uint64_t address);

/* Intel HEX or S-records, at the addresses that the file gives. */
struct tcs_error *tcs_capture_add_hex_image(struct tcs_capture *capture, const char *path);

/* Code in memory. The bytes are borrowed, and must not change until the capture is freed. */
struct tcs_error *tcs_capture_add_code(struct tcs_capture *capture, const char *name,
				       const void *bytes, size_t size, uint64_t address);

/* A copy of the board's file system, in which recorded files are sought by their paths. */
struct tcs_error *tcs_capture_add_sysroot(struct tcs_capture *capture, const char *directory);

/* A tree in which recorded files and debug files are sought anywhere, by build ID or name. */
struct tcs_error *tcs_capture_add_symdir(struct tcs_capture *capture, const char *directory);

/*
 * Source paths under the build's folder `from` are shown and opened under `to`. Whole components
 * must match, and the longest `from` wins. Add these before the first pass.
 */
struct tcs_error *tcs_capture_add_source_map(struct tcs_capture *capture, const char *from,
					     const char *to);

/* A copy of the board's /proc/kallsyms. */
struct tcs_error *tcs_capture_set_kallsyms(struct tcs_capture *capture, const char *path);

/* A copy of the board's /proc/modules, which tells dumps and snapshots where the modules were. */
struct tcs_error *tcs_capture_set_modules(struct tcs_capture *capture, const char *path);

/*
 * How the kernel or one of its modules had been patched, as a longer trace of the same boot showed:
 * the value of a --patches option in that trace's summary.
 */
struct tcs_error *tcs_capture_add_patches(struct tcs_capture *capture, const char *patches);

/*
 * Accepts a file from tcs_capture_add_elf() even if a recording has another build ID for it, or a
 * snapshot has other code in its place.
 */
void tcs_capture_ignore_build_id(struct tcs_capture *capture, bool ignore);

/* The rate of the timestamp counter, up to 10 GHz, for inputs that do not say how to convert it. */
struct tcs_error *tcs_capture_set_clock(struct tcs_capture *capture, uint64_t hz);

/* Whether trace, code or source text has been read from a file, so that it must not be replaced. */
bool tcs_capture_reads(const struct tcs_capture *capture, const char *path);

enum tcs_framing {
	TCS_FRAMING_AUTO = 0,
	TCS_FRAMING_FRAMES = 1, /* 16-byte formatter frames, as in an ETB, ETF or ETR */
	TCS_FRAMING_TPIU = 2, /* frames with FSYNC and HSYNC patterns */
	TCS_FRAMING_DSTREAM = 3, /* TPIU output with the footers of a DSTREAM probe */
	TCS_FRAMING_NONE = 4, /* the bytes of one trace unit */
};

/* Overrides the framing of every buffer. */
struct tcs_error *tcs_capture_set_framing(struct tcs_capture *capture, enum tcs_framing framing);

/* Where the first whole formatter frame of a raw dump begins, from 0 to 15. */
struct tcs_error *tcs_capture_set_frame_offset(struct tcs_capture *capture, uint64_t offset);

/*
 * Raw dumps are circular buffers saved as they lay, and the sink would have written next at
 * `offset`. If one has wrapped, the offsets of its events count from there.
 */
void tcs_capture_set_write_pointer(struct tcs_capture *capture, uint64_t offset);

/* How many bytes of a raw dump, oldest first, are trace. 0, the default, has that inferred. */
void tcs_capture_set_trace_size(struct tcs_capture *capture, uint64_t size);

/* The core whose registers raw dumps are decoded with, such as "cortex-a53"; else inferred. */
struct tcs_error *tcs_capture_set_core(struct tcs_capture *capture, const char *name);

/* Overrides a register, such as "TRCCONFIGR", of every trace unit. */
struct tcs_error *tcs_capture_set_register(struct tcs_capture *capture, const char *name,
					   uint32_t value);

#ifdef __cplusplus
}
#endif

#endif
