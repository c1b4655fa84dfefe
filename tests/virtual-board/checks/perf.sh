# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# What Debian's perf records on the board decodes to what QEMU ran.
# Machines: 6.1-hikey960 6.12-hikey620
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

boot

capture 'perf record -N -e cs_etm//u --per-thread -- words'
decode perf.data
is_what_was_traced

apart capture 'perf record -N -e cs_etm//u -- handover 20 100'
decode perf.data
is_what_was_traced
is_complete
