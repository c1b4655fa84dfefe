# SPDX-License-Identifier: BSD-3-Clause
include $(TOPDIR)/rules.mk

PKG_NAME:=csrecord
PKG_VERSION:=1.0.0
PKG_RELEASE:=1
PKG_LICENSE:=BSD-3-Clause
PKG_LICENSE_FILES:=LICENSE

PKG_FIXUP:=autoreconf
PKG_BUILD_PARALLEL:=1
PKG_BUILD_FLAGS:=gc-sections

# The source is the tree that this feed lies in, whether a clone or an unpacked release.
LIBTRACECS:=$(realpath $(CURDIR)/../../..)
LIBTRACECS_FILES:=LICENSE Makefile.am configure.ac include lib make man tools

include $(INCLUDE_DIR)/package.mk

define Package/csrecord
  SECTION:=devel
  CATEGORY:=Development
  TITLE:=Recorder of Arm CoreSight trace
  DEPENDS:=@(aarch64||arm) +@KERNEL_PERF_EVENTS
endef

define Package/csrecord/description
  Captures the instruction trace of a command, a process or the whole system into perf.data.
  The kernel needs the CoreSight drivers; "csrecord --check" says what is missing.
endef

CONFIGURE_ARGS += --disable-decoder

define Build/Prepare
	mkdir -p $(PKG_BUILD_DIR)/m4
	$(CP) $(addprefix $(LIBTRACECS)/,$(LIBTRACECS_FILES)) $(PKG_BUILD_DIR)/
endef

define Build/Compile
	$(call Build/Compile/Default,csrecord)
endef

define Package/csrecord/install
	$(INSTALL_DIR) $(1)/usr/bin
	$(INSTALL_BIN) $(PKG_BUILD_DIR)/csrecord $(1)/usr/bin/
endef

$(eval $(call BuildPackage,csrecord))
