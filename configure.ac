AC_PREREQ([2.69])
AC_INIT([libtracecs], [1.0.0])
AC_CONFIG_SRCDIR([include/tracecs.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_ARG_ENABLE([decoder],
	[AS_HELP_STRING([--disable-decoder], [build only csrecord, which needs only libc])],
	[], [enable_decoder=yes])
AM_CONDITIONAL([DECODER], [test "$enable_decoder" != no])
AS_IF([test "$enable_decoder" = no], [
	enable_shared=no enable_static=yes enable_tests=no
	: "${CFLAGS=-g -Os}"])

AC_ARG_WITH([capstone],
	[AS_HELP_STRING([--without-capstone], [leave out disassembly, and the reports that need it])])
AM_CONDITIONAL([CAPSTONE], [test "$with_capstone" != no])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG

dnl TCS_MISSING(WHAT, DEBIAN-PACKAGE)
AC_DEFUN([TCS_MISSING], [AC_MSG_ERROR([$1 is missing: install the package $2])])

dnl Only the decoder needs libraries.
AS_IF([test "$enable_decoder" != no], [
AS_IF([test -z "$PKG_CONFIG"], [TCS_MISSING([pkg-config], [pkg-config])])
PKG_CHECK_MODULES([ELF], [libelf], [], [TCS_MISSING([libelf], [libelf-dev])])
PKG_CHECK_MODULES([DW], [libdw], [], [TCS_MISSING([libdw], [libdw-dev])])
AS_IF([test "$with_capstone" != no], [
	PKG_CHECK_MODULES([CAPSTONE], [capstone >= 4], [], [TCS_MISSING([Capstone 4 or later], [libcapstone-dev])])
	AC_SUBST([CAPSTONE_MODULE], [capstone])])
PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.3.3], [], [TCS_MISSING([libarchive], [libarchive-dev])])
PKG_CHECK_MODULES([INIH], [inih], [], [TCS_MISSING([inih], [libinih-dev])])
PKG_CHECK_MODULES([LZMA], [liblzma], [], [TCS_MISSING([liblzma], [liblzma-dev])])
PKG_CHECK_MODULES([ZLIB], [zlib >= 1.2.9], [], [TCS_MISSING([zlib], [zlib1g-dev])])
PKG_CHECK_MODULES([ZSTD], [libzstd], [], [TCS_MISSING([libzstd], [libzstd-dev])])
# Capstone's headers are not clean under our warnings.
CAPSTONE_CFLAGS=$(echo " $CAPSTONE_CFLAGS" | sed 's/ -I/ -isystem /g')

# OpenCSD's own build installs no .pc file, and Debian's leaves out the C API, so link to find it.
AC_ARG_VAR([OPENCSD_CFLAGS], [C compiler flags for OpenCSD])
AC_ARG_VAR([OPENCSD_LIBS], [linker flags for OpenCSD and its C API])
: "${OPENCSD_LIBS:=-lopencsd_c_api -lopencsd}"
saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
AC_CHECK_LIB([stdc++], [__cxa_demangle], [:], [TCS_MISSING([libstdc++], [g++])])
AC_CHECK_LIB([iberty], [rust_demangle], [:], [TCS_MISSING([libiberty], [libiberty-dev])])
CPPFLAGS="$OPENCSD_CFLAGS $CPPFLAGS" LIBS="$OPENCSD_LIBS -lstdc++ $LIBS"
AC_MSG_CHECKING([for OpenCSD 1.3.3 or later])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[
#include <opencsd/c_api/opencsd_c_api.h>
#if OCSD_VER_NUM < 0x010303
#error too old
#endif
]], [[return !ocsd_get_version();]])],
	[AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no])
	 TCS_MISSING([OpenCSD 1.3.3 or later], [libopencsd-dev])])
CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
AC_SEARCH_LIBS([pthread_mutex_lock], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([iconv_open], [iconv], [], [TCS_MISSING([iconv], [libc6-dev])])
])

AC_ARG_ENABLE([tests],
	[AS_HELP_STRING([--enable-tests], [require Check now @<:@default: only "make check" does@:>@])],
	[], [enable_tests=auto])
have_check=no
AS_IF([test "$enable_tests" != no],
	[PKG_CHECK_MODULES([CHECK], [check], [have_check=yes],
		[AS_IF([test "$enable_tests" = yes], [TCS_MISSING([Check], [check])])])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_ENABLE([avx512], [AS_HELP_STRING([--disable-avx512],
	[leave out the loops for x86-64 processors that have AVX-512])])
AS_IF([test "$enable_avx512" != no], [
	AC_MSG_CHECKING([whether loops for AVX-512 can be built])
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <immintrin.h>
		__attribute__((target("avx512bw,avx512vbmi2,bmi2"))) static void pack(__m512i *bytes)
		{ *bytes = _mm512_maskz_compress_epi8(_bzhi_u64(5, 3), *bytes); }]],
		[[static __m512i bytes; if (__builtin_cpu_supports("avx512vbmi2")) pack(&bytes);]])],
		[enable_avx512=yes], [enable_avx512=no])
	AC_MSG_RESULT([$enable_avx512])])
AS_IF([test "$enable_avx512" = yes], [AC_DEFINE([HAVE_AVX512], [1], [The loops for AVX-512 are built.])])
AM_CONDITIONAL([AVX512], [test "$enable_avx512" = yes])

dnl On x86, GCC clears small structs with "rep stos", which takes longer to start than a call.
AC_MSG_CHECKING([whether $CC takes -mstringop-strategy=libcall])
saved_CFLAGS=$CFLAGS TUNING_CFLAGS=-mstringop-strategy=libcall
CFLAGS="$CFLAGS $TUNING_CFLAGS -Werror"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[extern int nothing;]])], [AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no]); TUNING_CFLAGS=])
CFLAGS=$saved_CFLAGS
AC_SUBST([TUNING_CFLAGS])

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes"
WARNING_CFLAGS="$WARNING_CFLAGS -Wformat=2 -Wundef -Wcast-qual -Wwrite-strings -Wvla"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=thread@:>@],
	[build with ASan and UBSan, or with ThreadSanitizer])])
AS_CASE([$enable_sanitizers],
	[yes], [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"],
	[thread], [SANITIZER_FLAGS=-fsanitize=thread],
	[no | ""], [],
	[AC_MSG_ERROR([--enable-sanitizers takes no value, or "thread"])])
AC_SUBST([SANITIZER_FLAGS])

AC_ARG_VAR([FUZZ_ENGINE], [linker flags that give the fuzz targets their main function])
AM_CONDITIONAL([HAVE_FUZZ_ENGINE], [test -n "$FUZZ_ENGINE"])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
		[for the boot unit, or "no" @<:@default: PREFIX/lib/systemd/system@:>@])],
	[], [with_systemdsystemunitdir=yes])
AS_CASE([$with_systemdsystemunitdir],
	[yes], [systemdsystemunitdir='${prefix}/lib/systemd/system'],
	[no], [systemdsystemunitdir=],
	[systemdsystemunitdir=$with_systemdsystemunitdir])
AC_SUBST([systemdsystemunitdir])

AC_CONFIG_FILES([Makefile libtracecs.pc:lib/libtracecs.pc.in])
AC_OUTPUT
