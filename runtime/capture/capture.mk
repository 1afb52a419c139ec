# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
noinst_LTLIBRARIES += runtime/capture/libcapture.la
runtime_capture_libcapture_la_SOURCES = \
	runtime/capture/command/command.c runtime/capture/command/launch.c \
	runtime/capture/command/signal_handling.c runtime/capture/command/stand_in.c \
	runtime/capture/destination.c runtime/capture/flight/room.c runtime/capture/flight/series.c \
	runtime/capture/command/misses.c runtime/capture/error_watch.c runtime/capture/filter.c \
	runtime/capture/flight/flight.c runtime/capture/flight/flight_file.c \
	runtime/capture/flight/history.c runtime/capture/flight/rotation.c runtime/capture/inventory_objects.c \
	runtime/capture/inventory_ports.c runtime/capture/port_facts.c runtime/capture/port_table.c runtime/capture/port_table.h \
	runtime/capture/kallsyms.c runtime/capture/kernel_source.c \
	runtime/capture/object_key.c runtime/capture/puller.c runtime/capture/recording.c \
	runtime/capture/sorter.c runtime/capture/counter_source.c runtime/capture/slow_watch.c \
	runtime/capture/log_source.c runtime/capture/nvme_paths.c \
	runtime/capture/user/code_files.c runtime/capture/user/naming.c runtime/capture/user/offers.c \
	runtime/capture/user/programs.c runtime/capture/user/following.c \
	runtime/capture/follower/card_clock.c runtime/capture/follower/entries.c runtime/capture/follower/looks.c \
	runtime/capture/follower/memory.c runtime/capture/follower/pace.c \
	runtime/capture/follower/queues.c runtime/capture/follower/records.c runtime/capture/follower/rounds.c \
	runtime/capture/user/symbols.c runtime/capture/user/ticks.c \
	runtime/capture/live/inspection.c runtime/capture/live/pending_io.c runtime/capture/live/snapshot.c runtime/capture/live/sampling.c \
	runtime/capture/live/stopping.c runtime/capture/live/frame_pointer.c runtime/capture/live/stacks.c \
	runtime/capture/user/activity.c runtime/capture/user/confined.c runtime/capture/user/descendants.c runtime/capture/user/control_block.c \
	runtime/capture/user/demangling.c runtime/capture/live/python.c runtime/capture/user/exits.c runtime/capture/user/running.c \
	runtime/capture/user/unseen.c runtime/capture/user/user_source.c runtime/capture/user/vetting.c
runtime_capture_libcapture_la_LIBADD = runtime/tracebuf/libtracebuf.la runtime/mlx5/libmlx5rings.la $(DW_LIBS) $(IBERTY_LIBS) $(ZSTD_LIBS)

witnessdir = $(pkglibdir)
witness_PROGRAMS = signal-witness
signal_witness_SOURCES = runtime/capture/command/witness.c
