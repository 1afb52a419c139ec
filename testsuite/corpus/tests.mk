# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Tests of the analysis on recorded traces, and of its properties.
check_PROGRAMS += testsuite/corpus/replay testsuite/corpus/properties testsuite/corpus/large_jobs testsuite/corpus/twins
corpus_sources = testsuite/corpus/corpus.c testsuite/corpus/corpus.h
corpus_libraries = runtime/analysis/libanalysis.la $(TRACE_LIBS)
testsuite_corpus_replay_SOURCES = testsuite/corpus/replay.c $(corpus_sources)
testsuite_corpus_replay_LDADD = $(corpus_libraries)
testsuite_corpus_properties_SOURCES = testsuite/corpus/properties.c testsuite/corpus/copy.c testsuite/corpus/copy.h $(corpus_sources)
testsuite_corpus_properties_LDADD = $(corpus_libraries)
testsuite_corpus_large_jobs_LDADD = $(corpus_libraries)
testsuite_corpus_twins_LDADD = $(corpus_libraries)

# A tool of testsuite/corpus/record.
EXTRA_PROGRAMS += testsuite/corpus/repack
testsuite_corpus_repack_LDADD = $(TRACE_LIBS)
CLEANFILES += testsuite/corpus/repack$(EXEEXT)
check-programs: testsuite/corpus/repack$(EXEEXT)
