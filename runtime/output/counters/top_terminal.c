/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The terminal of ibtap top: its keys, and the messages that must wait for its end. */
#include <curses.h>
#include <poll.h>
#include <sys/mman.h>

#include "output/counters/top_screen.h"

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

static int show(struct watch *watch, struct screen *screen, uint64_t interval,
		const struct held_messages *held)
{
	struct sample sample;
	int error = watch_sample(watch, &sample);
	bool goes_on = true, changed = true;

	while (!error && goes_on && !watch_is_cancelled(watch) && !has_hung_up()) {
		if (changed) {
			read_latest(held, screen->message);
			screen_draw(screen, &sample);
		}
		watch_wait(watch, sample.time + interval, STDIN_FILENO);
		changed = ibtap_now() >= sample.time + interval;
		if (changed)
			error = watch_advance(watch, &sample);
		/* A new size comes as a key too. */
		for (int key; goes_on && (key = getch()) != ERR; changed = true)
			goes_on = obey(screen, key);
	}
	sample_free(&sample);
	return error;
}

int screen_run(struct screen *screen, struct watch *watch, uint64_t interval)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);
	struct held_messages held;
	int error;

	if (!terminal)
		return ibtap_fail(ENOTTY, "the terminal type '%s' is not known: set TERM",
				  getenv("TERM") ?: "");
	held = hold_messages();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	snprintf(screen->message, NOTE_SIZE, "%.*s", NOTE_SIZE - 1, watch->left_out);
	error = show(watch, screen, interval, &held);
	endwin();
	delscreen(terminal);
	release_messages(&held);
	return error;
}
