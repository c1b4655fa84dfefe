# SPDX-License-Identifier: BSD-3-Clause
FILESEXTRAPATHS:prepend := "${THISDIR}/files:"

CORESIGHT_MACHINES ??= "hikey hikey960"

# The name of this file also matches linux-firmware and the like.
SRC_URI += "${@'file://coresight.cfg' if bb.data.inherits_class('kernel', d) and d.getVar('MACHINE') in d.getVar('CORESIGHT_MACHINES').split() else ''}"
