# SPDX-License-Identifier: BSD-3-Clause
SUMMARY = "Capture and decode Arm CoreSight trace"
DESCRIPTION = "csrecord captures instruction trace. The library, csdecode, csreport and cscov turn \
it into listings, profiles and coverage."
SECTION = "devel"
LICENSE = "BSD-3-Clause"
LIC_FILES_CHKSUM = "file://LICENSE;md5=65b14c13d80efe6bcd222f96a97d42b8"

# The source is the tree that this layer lies in, whether a clone or an unpacked release.
FILESEXTRAPATHS:prepend := "${@os.path.realpath('${THISDIR}/../../../..')}:"
LIBTRACECS_FILES = "CONTRIBUTING.md LICENSE Makefile.am NEWS.md README.md completion configure.ac \
                    docs examples fixtures include lib make man \
                    packaging/csrecord-boot.service.in tools"
SRC_URI = "${@' '.join('file://%s;subdir=${BP}' % name for name in d.getVar('LIBTRACECS_FILES').split())} \
           file://run-ptest;subdir=${BP}"

inherit autotools bash-completion pkgconfig ptest systemd

# opencsd is in meta-arm, and libinih in meta-oe. Neither has capstone.
PACKAGECONFIG ??= ""
PACKAGECONFIG[decoder] = "--enable-decoder,--disable-decoder,binutils elfutils libarchive libinih opencsd xz zlib zstd"
PACKAGECONFIG[capstone] = "--with-capstone,--without-capstone,capstone"

EXTRA_OECONF = "--disable-tests --with-systemdsystemunitdir=${systemd_system_unitdir}"

# iconv loads these for text files from Windows.
RRECOMMENDS:${PN}:append:libc-glibc = " ${@bb.utils.contains('PACKAGECONFIG', 'decoder', 'glibc-gconv-utf-16 glibc-gconv-utf-32', '', d)}"

PACKAGES =+ "csrecord ${PN}-tools"
FILES:csrecord = "${bindir}/csrecord ${systemd_system_unitdir}"
FILES:${PN}-tools = "${bindir}"

# Without the decoder, there is no library for these to depend on.
ALLOW_EMPTY:${PN} = "1"

SYSTEMD_PACKAGES = "csrecord"
SYSTEMD_SERVICE:csrecord = "csrecord-boot.service"
SYSTEMD_AUTO_ENABLE:csrecord = "disable"

do_install_ptest() {
    install -m 755 ${S}/run-ptest ${D}${PTEST_PATH}
    install -m 644 ${S}/fixtures/sort/trace.bin ${S}/fixtures/sort/functions.txt ${D}${PTEST_PATH}
    # Compressed, so that packaging neither strips it nor takes it for a program of the target.
    gzip -n <${S}/fixtures/sort/sort >${D}${PTEST_PATH}/sort.gz
}

RDEPENDS:${PN}-ptest += "csrecord ${@bb.utils.contains('PACKAGECONFIG', 'decoder', '${PN}-tools', '', d)}"
