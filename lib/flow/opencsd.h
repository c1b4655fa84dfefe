/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_OPENCSD_H
#define TCS_FLOW_OPENCSD_H

#include "flow/emitter.h"

/* OpenCSD's decoder for one source. No other header names anything of OpenCSD's. */
struct opencsd;

/* The emitter's context says what code there is, and tcsi_opencsd_feed() reports to it. */
struct tcs_error *tcsi_opencsd_new(struct emitter *emitter, struct opencsd **result);
void tcsi_opencsd_free(struct opencsd *opencsd);

/* Resets the decoder and gives it an A-sync. */
void tcsi_opencsd_start(struct opencsd *opencsd, uint64_t offset);

/* Decodes bytes that lie at `offset`, reporting all it finds. False if it lost synchronisation. */
bool tcsi_opencsd_feed(struct opencsd *opencsd, const uint8_t *bytes, size_t size, uint64_t offset);

/* For PTM, whose atoms OpenCSD drops in silence while it lacks an address: a gap, unless it has
 * reported that many ranges since the last call. */
void tcsi_opencsd_expect_ranges(struct opencsd *opencsd, unsigned count, uint64_t offset);

/* For ETMv3: of the next instructions and exception returns, the `nth` did not happen; 0 for none.
 */
void tcsi_opencsd_cancel(struct opencsd *opencsd, unsigned nth);

/* For ETMv3, whose exceptions do not say where they return to: execution goes on here. */
void tcsi_opencsd_note_address(struct opencsd *opencsd, uint64_t address);

/* Reports what tcsi_opencsd_feed() still holds back. */
void tcsi_opencsd_finish(struct opencsd *opencsd);

/* The code that one ETMv4 packet led through: ranges, then perhaps a reason why there are no more.
 */
struct walk {
	struct tcs_range ranges[24];
	unsigned range_count;
	bool missing;
	bool no_path;
	uint64_t address; /* of either */
	uint64_t instructions; /* without a path */
};

/* Like feeding, but collects the code and reports nothing. Code from `limit` on is not read. */
bool tcsi_opencsd_walk(struct opencsd *opencsd, const uint8_t *bytes, size_t size, uint64_t limit,
		       struct walk *walk);

/* Whether this is a version whose known faults must be worked around. */
bool tcsi_opencsd_is_old(void);

/* Lists a source's packets until the callback returns false. `text` is "NAME : description". */
typedef bool packet_callback(void *data, uint64_t offset, const uint8_t *bytes, size_t size,
			     const char *text);

struct tcs_error *tcsi_opencsd_list(const struct source *source, packet_callback *callback,
				    void *data);

#endif
