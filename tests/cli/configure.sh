#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# A missing dependency stops the build with the name of its package.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

[ ! -f "$top_srcdir/config.status" ] || skip "configure cannot run beside an in-tree build"
[ -z "${EMULATED-}" ] || unset CC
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

# csrecord alone needs none of them, and nothing else is installed with it.
run "$top_srcdir/configure" --cache-file=results --disable-decoder --prefix="$work/usr" \
	OPENCSD_CFLAGS="-I$work/hidden" PKG_CONFIG=false
run make -n install-exec
has out 'csrecord'
lacks out 'csreport|lib/decode|libtracecs\.la|-l(archive|elf|dw|opencsd|zstd)'
run make install-data
unit=usr/lib/systemd/system/csrecord-boot.service
equal 'installed data' $unit "$(find usr ! -type d ! -path '*/man/*' ! -path '*completion*')"

# The boot unit is valid, and csrecord takes its command line.
mkdir usr/bin
ln -s "$top_builddir/csrecord" usr/bin
if command -v systemd-analyze >/dev/null; then
	run systemd-analyze verify --man=no "$work/$unit"
	lacks err csrecord
fi
start=$(sed -n 's|^Environment=\(.*\)|\1;|p; s|/var/lib/csrecord/|absent/|; s|^ExecStart=||p' $unit)
exits 1 sh -c "$start"
has err '^csrecord: '
