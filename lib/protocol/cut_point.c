// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/cut_point.h"

/* The fast path waits while the search is on, so it is given up after this many packets. */
#define SEARCH_LIMIT 256

bool tcsi_has_cut_points(const struct trace_config *config)
{
	return config_is_etm4(config) && !config->registers.value[REG_TRCIDR8];
}

/* Whether a late decoder, which has no context yet, now differs for good from an early one. */
static bool diverges(const struct cut_search *search, const struct etm4_parser *parser,
		     const struct etm4_packet *packet)
{
	/* It would not know that the upper half of the address is kept. */
	if (!search->has_context && packet->address_is_32_bit && packet->address >> 32)
		return true;
	/* It would not see the calls. */
	return parser->return_stack && search->had_address && etm4_runs_code(packet->kind);
}

bool tcsi_cut_search_step(struct cut_search *search, const struct etm4_parser *parser,
			  const struct etm4_packet *packet)
{
	if (packet->kind == ETM4_TRACE_INFO)
		*search = (struct cut_search){ .active = true };
	if (!search->active)
		return false;
	if (++search->packets > SEARCH_LIMIT || diverges(search, parser, packet)) {
		search->active = false;
		return false;
	}
	search->has_context |= packet->context_bytes != NULL;
	search->had_address |= packet->has_address;
	if (packet->kind == ETM4_ADDRESS)
		search->has_address = true;
	else if (etm4_runs_code(packet->kind) || packet->kind == ETM4_TRANSACTION)
		search->has_address = false;
	search->active = !search->has_context || !search->has_address;
	return !search->active;
}
