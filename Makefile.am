ACLOCAL_AMFLAGS = -I m4

# The tools and the examples see only the public headers, and the simulator not even those.
PUBLIC_CPPFLAGS = -include config.h -I$(srcdir)/include
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/lib $(OPENCSD_CFLAGS) $(ELF_CFLAGS) $(DW_CFLAGS) \
	$(ARCHIVE_CFLAGS) $(CAPSTONE_CFLAGS) $(INIH_CFLAGS) $(LZMA_CFLAGS) $(ZLIB_CFLAGS) \
	$(ZSTD_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=c11 -fno-semantic-interposition -ffunction-sections \
	$(TUNING_CFLAGS) $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = $(SANITIZER_FLAGS)

EXTRA_DIST = CONTRIBUTING.md LICENSE NEWS.md README.md autogen.sh debian docs scripts
# Not the folder itself: that is also the name of the target that makes them again.
EXTRA_DIST += $(srcdir)/fixtures/*
EXTRA_DIST += lib/libtracecs.abi lib/libtracecs.constants lib/libtracecs.sym

# What is built. "configure --disable-decoder" leaves only csrecord.

bin_PROGRAMS = csrecord
check_LIBRARIES =
check_PROGRAMS =
noinst_LIBRARIES = tools/librecording.a
noinst_LTLIBRARIES = lib/librecord.la lib/libsystem.la lib/libutil.la
noinst_PROGRAMS =
if DECODER
bin_PROGRAMS += cscov csdecode csreport
check_LIBRARIES += tests/libkernel.a tests/libsim.a
check_PROGRAMS += $(bench_programs) tests/csrecord-dummy tests/csrecord-fake \
	tests/linuxcalls tests/linuxjudge tests/linuxrun tests/profile-self-fake tests/tracesim
include_HEADERS = include/tracecs.h
lib_LTLIBRARIES = libtracecs.la
noinst_LIBRARIES += tools/libdecoding.a
noinst_LTLIBRARIES += lib/libcore.la
noinst_PROGRAMS += examples/follow_stream examples/fuzz_coverage \
	examples/profile_self examples/trace_calls
pkgconfig_DATA = libtracecs.pc
tracecsincludedir = $(includedir)/tracecs
else
tracecsincludedir =
endif

include make/library.am
include make/tools.am
include make/manual.am
include make/boards.am
include make/simulators.am
include make/tests.am
include make/bench.am

.PHONY: bench check-is-missing decoder-is-missing fixtures install-static list-tests static
