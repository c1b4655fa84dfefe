// SPDX-License-Identifier: BSD-3-Clause
/* Real trace gives the same events however often the engines take over from each other. */
#include <unistd.h>

#include "decoding.h"
#include "pass/decoder.h"

#define EXIT_SKIPPED 77

static const struct {
	const char *name;
	uint64_t instructions; /* by OpenCSD 1.8.0 */
	uint64_t cut_points; /* the syncs in OpenCSD's list of packets that a context follows */
} captures[] = {
	{ "bugfix-exact-match", 7581461, 227 },
	{ "juno_r1_1", 40246, 37 },
};

static struct outcome decode(struct session *session, enum engine_policy policy,
			     uint64_t *hand_overs)
{
	struct outcome outcome;

	tcs_decoder_reset(session->decoder);
	session->decoder->trace.policy = policy;
	outcome = read_all(session->decoder, 1000);
	*hand_overs = session->decoder->diagnostics.hand_overs;
	return outcome;
}

START_TEST(forced_at_every_cut_point)
{
	struct session session = session_open(snapshot_path(captures[_i].name), NULL);
	uint64_t hand_overs;
	struct outcome blocks = decode(&session, POLICY_BLOCKS_FIRST, &hand_overs), other;

	ck_assert_uint_eq(blocks.instructions, captures[_i].instructions);
	ck_assert_uint_eq(hand_overs, 0);
	other = decode(&session, POLICY_ALTERNATE, &hand_overs);
	ck_assert_uint_eq(hand_overs, captures[_i].cut_points);
	ck_assert_uint_eq(other.events, blocks.events);
	ck_assert_uint_eq(other.digest, blocks.digest);
	/* Starting with the other engine tries each cut point in the other direction. */
	other = decode(&session, POLICY_ALTERNATE_FROM_OPENCSD, &hand_overs);
	ck_assert_uint_eq(hand_overs, captures[_i].cut_points);
	ck_assert_uint_eq(other.digest, blocks.digest);
	other = decode(&session, POLICY_OPENCSD_ONLY, &hand_overs);
	ck_assert_uint_eq(other.digest, blocks.digest);
	session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
	if (access(snapshot_path(captures[0].name), F_OK) != 0) {
		printf("skipped: the public captures are not there; set TRACECS_CAPTURES\n");
		fflush(stdout);
		_exit(EXIT_SKIPPED);
	}
	tcase_add_loop_test(tests, forced_at_every_cut_point, 0, COUNT_OF(captures));
}
