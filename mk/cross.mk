# make ARCH=arm64, or ARCH=x86_64 on an arm64 host. The Makefile reads this before all else.

HOST_ARCH := $(subst aarch64,arm64,$(shell uname -m))

# Kernel developers keep an ARCH in their environment, with other spellings.
ifneq ($(origin ARCH),command line)
ARCH := $(HOST_ARCH)
endif

ifneq ($(ARCH),$(HOST_ARCH))
ifeq ($(filter x86_64 arm64,$(ARCH)),)
$(error ARCH must be x86_64 or arm64, not "$(ARCH)")
endif

TRIPLET := $(subst arm64,aarch64,$(ARCH))-linux-gnu
BUILD ?= build/$(ARCH)
CROSS_COMPILE ?= $(TRIPLET)-

ifneq ($(MAKECMDGOALS),clean)
ifeq ($(shell command -v $(CROSS_COMPILE)gcc),)
$(error there is no $(CROSS_COMPILE)gcc; run: tools/dependencies install cross)
endif
ifndef SYSROOT
SYSROOT := $(shell python3 -B -m tools.guest sysroot $(ARCH) \
	$(shell grep -x '.*-dev' tools/packages/build.txt))
endif
ifeq ($(SYSROOT),)
$(error cannot make a sysroot; run "tools/dependencies install cross", or pass SYSROOT=DIRECTORY)
endif
endif

CC := $(CROSS_COMPILE)gcc --sysroot=$(SYSROOT)
AR := $(CROSS_COMPILE)ar
PKG_CONFIG := env PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
	pkg-config
endif
