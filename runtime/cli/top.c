/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap top: the counters, live. */
#include <curses.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/command/command.h"
#include "output/counters/top_screen.h"

static const char help[] =
	"Usage: ibtap top [OPTION...]\n\n"
	"Shows who uses RDMA, live: each process that has the library in LD_PRELOAD, and for root\n"
	"each kernel user. Keys: q quits, v goes between owners and QPs, t between totals and rates,\n"
	"< and > choose the column to sort by, r reverses it, and the arrows scroll.\n\n"
	"Options:\n"
	"  -i, --interval TIME     between updates (default 1s)\n" VIEW_HELP WATCH_HELP "\n"
	"Examples:\n"
	"  sudo ibtap top\n"
	"  ibtap top --by qp --sort errors\n";

/* Messages would land in the middle of the screen, so they wait in a file until the end. */
struct held_messages {
	int file, terminal;
};

static struct held_messages hold_messages(void)
{
	struct held_messages held = { isatty(STDERR_FILENO) ? memfd_create("messages", MFD_CLOEXEC)
							    : -1,
				      -1 };

	if (held.file >= 0 && (held.terminal = dup(STDERR_FILENO)) >= 0)
		dup2(held.file, STDERR_FILENO);
	return held;
}

static void read_latest(const struct held_messages *held, char message[NOTE_SIZE])
{
	off_t end = held->file < 0 ? 0 : lseek(held->file, 0, SEEK_CUR);
	char tail[NOTE_SIZE] = "", *line;
	off_t start = end > NOTE_SIZE ? end - NOTE_SIZE : 0;

	/* Without the last newline. */
	if (end <= 0 || pread(held->file, tail, (size_t)(end - start - 1), start) <= 0)
		return;
	line = strrchr(tail, '\n');
	snprintf(message, NOTE_SIZE, "%s", line ? line + 1 : tail);
}

static void release_messages(const struct held_messages *held)
{
	char text[4096];
	ssize_t length;

	if (held->terminal < 0)
		return;
	dup2(held->terminal, STDERR_FILENO);
	close(held->terminal);
	for (off_t at = 0; (length = pread(held->file, text, sizeof(text), at)) > 0; at += length)
		fwrite(text, 1, (size_t)length, stderr);
	close(held->file);
}

/* Returns false to quit. */
static bool obey(struct screen *screen, int key)
{
	struct view *view = &screen->view;

	switch (key) {
	case 'q':
		return false;
	case 'v':
		view->level = view->level == ROW_QP ? ROW_OWNER : ROW_QP;
		break;
	case 't':
		view->totals = !view->totals;
		break;
	case 'r':
		view->reversed = !view->reversed;
		break;
	case '>':
	case KEY_RIGHT:
		view->sort = (view->sort + 1) % (SORT_BY_NAME + 1);
		break;
	case '<':
	case KEY_LEFT:
		view->sort = (view->sort + SORT_BY_NAME) % (SORT_BY_NAME + 1);
		break;
	case KEY_UP:
	case KEY_DOWN:
		screen->first += key == KEY_UP ? -1 : 1;
		break;
	case KEY_PPAGE:
	case KEY_NPAGE:
		screen->first += key == KEY_PPAGE ? -screen->page : screen->page;
		break;
	case KEY_HOME:
		screen->first = 0;
		break;
	case 'L' & 0x1f:
		clearok(curscr, true);
		break;
	}
	return true;
}

static bool has_hung_up(void)
{
	struct pollfd terminal = { .fd = STDIN_FILENO };

	return poll(&terminal, 1, 0) > 0;
}

static bool show(struct watch *watch, struct screen *screen, uint64_t interval,
		 const struct held_messages *held)
{
	struct sample sample;
	bool sound = watch_sample(watch, &sample), goes_on = true, changed = true;

	while (sound && goes_on && !stop_signal && !has_hung_up()) {
		if (changed) {
			read_latest(held, screen->message);
			screen_draw(screen, &sample);
		}
		watch_wait(watch, sample.time + interval, STDIN_FILENO);
		changed = ibtap_now() >= sample.time + interval;
		if (changed)
			sound = watch_advance(watch, &sample);
		/* A new size comes as a key too. */
		for (int key; goes_on && (key = getch()) != ERR; changed = true)
			goes_on = obey(screen, key);
	}
	sample_free(&sample);
	return sound;
}

static bool show_on_terminal(struct watch *watch, struct screen *screen, uint64_t interval)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);
	struct held_messages held;
	bool sound;

	if (!terminal)
		return !say_error("the terminal type '%s' is not known: set TERM",
				  getenv("TERM") ?: "");
	held = hold_messages();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	strcpy(screen->message, watch->left_out);
	sound = show(watch, screen, interval, &held);
	endwin();
	delscreen(terminal);
	release_messages(&held);
	return sound;
}

static int run_top(int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' }, VIEW_OPTIONS, WATCH_OPTIONS, { 0 }
	};
	struct screen screen = { .view.sort = MEASURE_TOTAL_BYTES };
	struct watch watch = { .with_qps = true };
	uint64_t interval = NS_PER_SECOND;
	bool sound;

	for (int option; (option = cli_option(argc, argv, "i:", options)) != -1;) {
		if (option == 'i')
			interval = watch_interval(optarg);
		view_option(&screen.view, option);
		watch_option(&watch, option);
	}
	if (optind < argc)
		cli_wrong_use("unexpected argument '%s'", argv[optind]);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return say_error("top needs a terminal; for a pipe or a file, use ibtap stat");
	setlocale(LC_CTYPE, "");
	sound = watch_start(&watch) && show_on_terminal(&watch, &screen, interval);
	return watch_end(&watch) || !sound ? EXIT_FAILURE : EXIT_SUCCESS;
}

CLI_VERB(top, "show who uses RDMA, live", help, run_top);
