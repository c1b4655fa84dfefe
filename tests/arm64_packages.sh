# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# Debian's arm64 packages, through a private apt state that leaves the host's architectures alone.

# arm64 apt-get|apt-cache ARGUMENT...: $architecture may name another.
arm64() {
	apt_tool=$1
	shift
	"$apt_tool" -qq -o APT::Architecture="${architecture-arm64}" \
		-o APT::Architectures="${architecture-arm64}" \
		-o Dir::Cache="$downloads/cache" -o Dir::State::Lists="$downloads/lists" \
		-o Dir::State::status="$downloads/status" -o APT::Sandbox::User="$(id -un)" "$@"
}

# Goes into a folder for the downloads, which is removed at the end.
begin_downloads() {
	downloads=$PWD/download
	trap 'rm -rf "$downloads"' EXIT
	mkdir -p "$downloads/lists/partial" "$downloads/cache/archives/partial"
	: >"$downloads/status"
	cd "$downloads" || exit
	# One unreachable third-party source fails the update, but need not fail the download.
	arm64 apt-get update || echo "fetch: apt-get update failed; trying with the lists there are" >&2
}

# unpack ARCHITECTURE PACKAGE...: into the folder "debian".
unpack() (
	architecture=$1
	shift
	begin_downloads
	arm64 apt-get download "$@"
	for package in *.deb; do
		dpkg-deb --extract "$package" ../debian
	done
)

# kernel_release 6.1|6.12 FLAVOUR: that of Debian 12's newest such kernel.
kernel_release() {
	meta=linux-image-$1-$2
	[ "$1" != 6.1 ] || meta=linux-image-$2
	arm64 apt-cache depends "$meta" | sed -n 's/^ *Depends: linux-image-//p' | grep . || {
		echo "fetch: apt has no $meta for arm64; it needs Debian 12's main and security sources" >&2
		exit 1
	}
}
