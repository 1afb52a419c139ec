# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The model of an mlx5 card: a test fixture, which only the lab's system gets.
LAB_TOOLS += testsuite/card/card-model testsuite/card/card_shim.so
testsuite_card_card_model_SOURCES = testsuite/card/card.h testsuite/card/channel.h testsuite/card/commands.c \
	testsuite/card/device_commands.c testsuite/card/devx.h testsuite/card/devx_commands.c \
	testsuite/card/devx_methods.c testsuite/card/engine.c testsuite/card/events.c testsuite/card/fabric.c \
	testsuite/card/main.c testsuite/card/memory.c testsuite/card/objects.c testsuite/card/qp_commands.c \
	testsuite/card/queue_commands.c testsuite/card/responder.c testsuite/card/timing.c
testsuite_card_card_shim_so_SOURCES = testsuite/card/shim.c
testsuite_card_card_shim_so_CFLAGS = $(AM_CFLAGS) -fPIC
testsuite_card_card_shim_so_LDFLAGS = -Wc,-shared
