/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_OUTPUT_UPLINK_PRIVATE_H
#define TCS_RECORD_OUTPUT_UPLINK_PRIVATE_H

#include <tracecs/remote.h>

#include "record/output/link.h"

struct tcs_uplink {
	int socket; /* to the relay; each packet is one frame, so none is ever left half sent */
	unsigned last_number;
	char *strings;
	ARRAY(char *) arguments;
};

#endif
