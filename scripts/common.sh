# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# Set-up and building, for scripts that run from the top of the source tree.

jobs=$(getconf _NPROCESSORS_ONLN 2>/dev/null || echo 1)

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# quietly LOG COMMAND...: shows the output only if the command fails.
quietly() {
	quiet_log=$1
	shift
	"$@" >"$quiet_log" 2>&1 || {
		tail -n 40 "$quiet_log" >&2
		die "'$*' failed; all its output is in $quiet_log"
	}
}

is_installed() {
	dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# need PACKAGE...: installs those of the Debian packages that are missing.
need() {
	if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
		say "this is not Debian or Ubuntu, so install your system's equivalents of: $*"
		return
	fi
	missing=
	for package; do
		is_installed "$package" || missing="$missing $package"
	done
	[ -n "$missing" ] || return 0
	as_root=
	if [ "$(id -u)" != 0 ]; then
		command -v sudo >/dev/null ||
			die "there is no sudo; as root, run: apt-get update && apt-get install$missing"
		as_root=sudo
	fi
	say "installing missing packages${as_root:+ with sudo}:$missing"
	# One unreachable third-party source fails the update, but need not fail the installation.
	$as_root apt-get update -qq || say "apt-get update failed; trying with the lists there are"
	# shellcheck disable=SC2086
	$as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq -y --no-install-recommends $missing >/dev/null ||
		die "could not install:$missing"
}

# What libdw and libarchive name for a static link, and their packages do not bring.
static_packages() {
	echo libacl1-dev libbz2-dev liblz4-dev libxml2-dev nettle-dev
}

need_build_packages() {
	# Newer releases have pkg-config only as a transitional package, which may be absent.
	command -v pkg-config >/dev/null || set -- pkg-config "$@"
	need autoconf automake libtool make gcc g++ libc6-dev \
		libopencsd-dev libelf-dev libdw-dev libcapstone-dev libinih-dev libzstd-dev \
		libarchive-dev libiberty-dev liblzma-dev zlib1g-dev "$@"
}

# The compilers for the other machine's programs; on that machine, the native ones serve.
cross_packages() {
	[ "$(dpkg --print-architecture 2>/dev/null)" = "$1" ] ||
		echo "gcc-$2 g++-$2 libc6-dev-$1-cross"
}

need_test_packages() {
	# shellcheck disable=SC2046
	need_build_packages check gdb-multiarch jq libopencsd-bin linux-perf qemu-user qemu-system-arm \
		bzip2 xz-utils zip zstd libdebuginfod1 valgrind lcov libxml2-utils groff-base \
		clang libclang-rt-dev lld llvm dwz golang-go \
		dropbear-bin busybox openssh-client libnss-wrapper parallel rsync $(static_packages) \
		$(cross_packages arm64 aarch64-linux-gnu) \
		$(cross_packages armhf arm-linux-gnueabihf) "$@"
}

# configure_in DIRECTORY [CONFIGURE-ARGUMENT...]: does nothing if it is configured that way.
configure_in() {
	directory=$1
	shift
	mkdir -p "$directory"
	if [ ! -x configure ] || [ ! -f build-aux/test-driver ] || [ ! -f Makefile.in ]; then
		quietly "$directory/autogen.log" ./autogen.sh
	fi
	if [ -f "$directory/Makefile" ]; then
		[ "$(cat "$directory/arguments" 2>/dev/null)" != "configure $*" ] || return 0
		# Objects do not depend on the flags that they were compiled with.
		quietly "$directory/clean.log" make -C "$directory" clean
	fi
	rm -f "$directory/arguments"
	quietly "$directory/configure.log" run_configure "$PWD" "$directory" "$@"
	echo "configure $*" >"$directory/arguments"
}

run_configure() (
	top=$1
	cd "$2" || exit
	shift 2
	"$top/configure" "$@"
)

# run_tests DIRECTORY [MAKE-ARGUMENT...]: the last line gives the counts.
run_tests() {
	directory=$1
	shift
	rm -f "$directory/test-suite.log"
	result=0
	make -s -C "$directory" -j "$jobs" check "$@" || result=1
	[ -f "$directory/test-suite.log" ] || die "the tests could not be built"
	[ "$result" = 0 ] || cat "$directory/test-suite.log"
	[ "$result" != 0 ] || grep '^skipped: ' "$directory/test-suite.log" | sort -u
	awk '/^# (PASS|XFAIL): +[0-9]+$/ { passed += $3 }
	     /^# (FAIL|XPASS|ERROR): +[0-9]+$/ { failed += $3 }
	     /^# SKIP: +[0-9]+$/ { skipped += $3 }
	     END {
		printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
		exit failed || !passed
	     }' "$directory/test-suite.log" || result=1
	return "$result"
}
