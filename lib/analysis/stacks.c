// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks.h"
#include "analysis/call_graph.h"
#include "util/error.h"
/* UNFINISHED */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define NO return tcsi_error(TCS_ERROR_UNSUPPORTED, "UNFINISHED")
struct tcs_error *tcsi_stacks_follow(struct tcs_decoder *d, const struct stack_observer *o)
{
	NO;
}
bool tcsi_name_matches(const char *name, const char *wanted)
{
	return !__builtin_strcmp(name, wanted);
}
struct tcs_error *tcsi_error_never_ran(const char *function)
{
	NO;
}
struct tcs_error *tcsi_call_graph_new(struct tcs_decoder *d, const char *f, unsigned l,
				      struct tcs_call_graph **r)
{
	NO;
}
void tcs_call_graph_free(struct tcs_call_graph *graph)
{
}
bool tcsi_call_graph_edges(const struct tcs_call_graph *g, struct graph_edge **e, size_t *c)
{
	return false;
}
