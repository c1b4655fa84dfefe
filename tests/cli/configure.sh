#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# A missing dependency stops the build with the name of its package.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

[ ! -f "$top_srcdir/config.status" ] || skip "configure cannot run beside an in-tree build"
unset MAKEFLAGS MFLAGS MAKELEVEL

run "$top_srcdir/configure" --cache-file=cache --disable-tests
exits 2 make check-is-missing
has err 'install the package check'
has Makefile '^check_DATA = check-is-missing'

mkdir -p hidden/opencsd/c_api
echo '#error not installed' >hidden/opencsd/c_api/opencsd_c_api.h
grep -v '^ac_cv_env_' cache >results
exits 1 "$top_srcdir/configure" --cache-file=results OPENCSD_CFLAGS="-I$work/hidden"
has err 'OpenCSD .*is missing: install the package libopencsd-dev'
