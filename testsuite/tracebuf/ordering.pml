/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * The ring's protocol under C11's release/acquire rules, for spin.
 *
 * The writer never loads and a reader never stores, so any execution is a log of the writer's
 * stores from which each load picks one. A load may pick any store to its address that is not
 * older than one the reader has already read there, or has synchronized with. That covers every
 * interleaving, every reordering, and a writer that stops anywhere.
 *
 * Each barrier is a macro, 1 or 0. ordering.t sets them from the C source.
 */
#define CELLS 5 /* as in the ring, a wrap never retires the newest message */
#define LAP 8
#define PUSHES 6
#define PULLS 3
#define OLDEST CELLS
#define POSITION (CELLS + 1)
#define LAP_END (CELLS + 2)
#define ADDRESSES (CELLS + 3)
#define LOG (ADDRESSES + 5 * PUSHES)

/* A message takes one or two cells, each of which names its message and its role. */
#define CELL(id, cells, index) (8 * (id + 1) + 2 * cells + index)
#define SEQID(cell) (cell / 8 - 1)
#define SIZE(cell) (cell % 8 / 2)
#define SAME_LAP(a, b) (a / LAP == b / LAP)

byte address[LOG], value[LOG];
byte releases[LOG]; /* who synchronizes with this store sees the log up to there */
byte logged, fenced;
byte synced, syncable, last_read[ADDRESSES];
byte marks[PUSHES], first_mark, seqid, size, position, previous;
byte i, pick;

inline store(where, what, release)
{
	address[logged] = where;
	value[logged] = what;
	releases[logged] = (release -> logged : fenced);
	logged++
}

inline load(into, where, acquire)
{
	atomic {
		pick = last_read[where];
		for (i : last_read[where] + 1 .. logged - 1) {
			if
			:: address[i] == where -> pick = i
			:: address[i] != where || i > synced -> skip
			fi
		}
		into = value[pick];
		last_read[where] = pick;
		syncable = (releases[pick] > syncable -> releases[pick] : syncable);
		synced = (acquire && releases[pick] > synced -> releases[pick] : synced);
		pick = 0
	}
}

inline oldest_after_copy()
{
	synced = (READ_FENCE -> syncable : synced);
	load(oldest, OLDEST, 0)
}

inline write_all()
{
	for (i : 0 .. ADDRESSES - 1) {
		last_read[i] = i;
		store(i, 0, 0)
	}
	for (seqid : 0 .. PUSHES - 1) {
		select (size : 1 .. 2);
		previous = position;
		position = (position % LAP + size > CELLS -> (position / LAP + 1) * LAP : position);
		marks[seqid] = position;
		do
		:: marks[first_mark] + LAP < position + size -> first_mark++
		:: else -> break
		od;
		store(OLDEST, marks[first_mark], OLDEST_RELEASE);
		fenced = (WRITE_FENCE -> logged - 1 : fenced);
		if
		:: position != previous -> store(LAP_END, previous, 0)
		:: else
		fi;
		for (i : 0 .. size - 1) {
			store(position % LAP + i, CELL(seqid, size, i), 0)
		}
		position = position + size;
		store(POSITION, position, POSITION_RELEASE)
	}
}

init {
	byte from, to, published, oldest, header, payload, expected, pulls;
	bool started;

	atomic { write_all() }

	load(from, OLDEST, OLDEST_ACQUIRE);
pull:
	if
	:: pulls == PULLS -> goto done
	:: else -> pulls++
	fi;
	if
	:: published <= from -> load(published, POSITION, POSITION_ACQUIRE)
	:: else
	fi;
	to = published;
	if
	:: published == from -> goto done
	:: published < from || published / LAP > from / LAP + 1 -> goto nonsense
	:: published / LAP == from / LAP + 1 -> load(to, LAP_END, 0)
	:: else
	fi;
	if
	:: to < from || !SAME_LAP(from, to) -> goto nonsense
	:: to == from -> from = published / LAP * LAP; to = published
	:: else
	fi;

	load(header, from % LAP, 0);
	if
	:: SIZE(header) == 0 || SIZE(header) > to - from -> goto nonsense
	:: else
	fi;
	load(payload, from % LAP + SIZE(header) - 1, 0);
	oldest_after_copy();
	if
	:: oldest > from -> goto done
	:: else
	fi;

	/* Delivered: it is whole, it is the message pushed at this position, and it is in turn. */
	assert(header % 2 == 0 && payload == header + SIZE(header) - 1);
	assert(marks[SEQID(header)] == from);
	assert(!started || SEQID(header) == expected);
#ifdef WITNESS
	assert(!(started && from >= 2 * LAP));
#endif
	started = true;
	expected = SEQID(header) + 1;
	from = from + SIZE(header);
	goto pull;

nonsense:
	/* A healthy ring is never called damaged. */
	oldest_after_copy();
	assert(oldest > from);
done:
	skip
}
