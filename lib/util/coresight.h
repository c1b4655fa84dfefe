/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_CORESIGHT_H
#define TCS_UTIL_CORESIGHT_H

/* The architecture's numbers that both capture and decoding need. */

#define BIT(number) (1U << (number))

#define FRAME_SIZE 16
/* A driver writes this frame over the oldest one of a sink that has wrapped. */
#define BARRIER_FRAME "\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f"
#define TRACE_ID_MASK 0x7fU
#define TRACE_ID_LAST 0x6f

#define TRCCONFIGR_BRANCH_BROADCAST BIT(3)
#define TRCCONFIGR_CYCLE_COUNTS BIT(4)
#define TRCCONFIGR_CONTEXT_ID BIT(6)
#define TRCCONFIGR_VMID BIT(7)
#define TRCCONFIGR_TIMESTAMPS BIT(11)
#define TRCCONFIGR_RETURN_STACK BIT(12)
#define TRCCONFIGR_VMID_IS_CONTEXT_ID BIT(15)

#define ETMCR_CYCLE_COUNTS BIT(12)
#define ETMCR_CONTEXT_ID_SHIFT 14
#define ETMCR_TIMESTAMPS BIT(28)
#define ETMCR_RETURN_STACK BIT(29)

#define VMID_SIZE(trcidr2) ((trcidr2) >> 10 & 7)
#define DEVARCH_IS_ETE(trcdevarch) (((trcdevarch)&0xffff) == 0x5a13)
#define ETMIDR_ALTERNATIVE_BRANCHES BIT(20)
#define ETMIDR_IS_PTM(etmidr) (((etmidr)&0x300) == 0x300)

#endif
