/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_RUN_STATUS_H
#define TCS_FLOW_RUN_STATUS_H

/* What a step of decoding has come to. */
enum run_status {
	RUN_GOING,
	RUN_STARVED, /* it can go on once more of the stream has come */
	RUN_ENDED, /* the end of the stretch */
	RUN_TRUNCATED, /* the same, inside a packet */
	RUN_OVERFLOW,
	RUN_DISCARD,
	RUN_BAD_PACKET, /* the stream is still at that packet */
	RUN_ASTRAY, /* the engine could not go on */
	RUN_ERROR,
};

#endif
