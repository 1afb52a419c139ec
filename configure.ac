# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
AC_INIT([ibtap], [0.2.0])
AC_CONFIG_SRCDIR([runtime/abi/abi.mk])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
AC_SYS_LARGEFILE
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

PKG_CHECK_MODULES([ZSTD], [libzstd])
PKG_CHECK_MODULES([DW], [libdw libelf])
PKG_CHECK_MODULES([MNL], [libmnl])
PKG_CHECK_MODULES([VERBS], [libibverbs librdmacm])
PKG_CHECK_MODULES([CURSES], [ncursesw])
PKG_CHECK_MODULES([HTTP], [libmicrohttpd >= 0.9.71])
AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([IBERTY_LIBS], [-liberty])],
	[AC_MSG_ERROR([libiberty is missing: install libiberty-dev, or binutils-devel])])
AC_CHECK_HEADERS([sys/sdt.h valgrind/memcheck.h])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

# For the rings' prefetchw, which an x86-64 CPU that lacks it ignores.
AS_CASE([$host_cpu], [x86_64], [AC_SUBST([MACHINE_CFLAGS], [-mprfchw])])

# stap searches its own tapset folder and not our prefix, so the default follows stap.
AC_PATH_PROG([STAP], [stap])
AC_ARG_WITH([tapsetdir],
	[AS_HELP_STRING([--with-tapsetdir=DIR], [where to install the tapset (default: stap's own tapset folder)])],
	[tapsetdir=$withval],
	[AS_IF([test -n "$STAP"],
		[stap_program=`readlink -f "$STAP"`
		 tapsetdir=${stap_program%/bin/*}/share/systemtap/tapset],
		[tapsetdir='${datadir}/systemtap/tapset'])])
AS_CASE([$tapsetdir], [/* | '${'*], [],
	[AC_MSG_ERROR([--with-tapsetdir needs an absolute path, not '$tapsetdir'])])
AC_SUBST([tapsetdir])

# systemd searches this folder under both /usr and /usr/local.
AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
		[where to install ibtap-serve.service, or no (default: PREFIX/lib/systemd/system)])],
	[systemdsystemunitdir=$withval], [systemdsystemunitdir=yes])
AS_CASE([$systemdsystemunitdir], [yes], [systemdsystemunitdir='${prefix}/lib/systemd/system'],
	[no], [systemdsystemunitdir=], [/* | '${'* | ''], [],
	[AC_MSG_ERROR([--with-systemdsystemunitdir needs an absolute path, not '$systemdsystemunitdir'])])
AC_SUBST([systemdsystemunitdir])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
