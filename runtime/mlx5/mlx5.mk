# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The reader of mlx5's rings, for the puller and for the preloaded library. It needs libc alone.
noinst_LTLIBRARIES += runtime/mlx5/libmlx5rings.la
runtime_mlx5_libmlx5rings_la_SOURCES = runtime/mlx5/rings.c runtime/mlx5/rings.h
runtime_mlx5_libmlx5rings_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
