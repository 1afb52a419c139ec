#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The words and numbers that the lab's lists and jobs ask of a finding, checked on the corpus with the lab tests' own
# functions. A list's new line fails here until the corpus is recorded anew.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=testsuite/analysis/stalls.sh
. "$SRCDIR/testsuite/analysis/stalls.sh"
# shellcheck source=testsuite/analysis/jobs.sh
. "$SRCDIR/testsuite/analysis/jobs.sh"
cp -r "$SRCDIR/testsuite/corpus/traces/." "$SCRATCH" && chmod -R u+w "$SCRATCH" || exit 1

# check_list TEST LIST RUNS TRACE
check_list() {
	cd "$SCRATCH/$1" || exit 1
	report listed "$4"
	check_runs "$1, ${3%.runs}" "$SRCDIR/testsuite/$2" "$3" listed.json
}

# check_mishaps TEST RANKS: each folder KIND.MISHAP whose job has a culprit.
check_mishaps() {
	local folder

	cd "$SCRATCH/$1" || exit 1
	RANKS=$2
	for folder in *.*/; do
		folder=${folder%/}
		! grep -A1 "^case $folder " expected | grep -q ' rank[0-9]*$' || judge_job "${folder%.*}" "${folder#*.}"
	done
}

check_list analysis-programs analysis/programs.list post.runs user.ibt
check_list analysis-programs analysis/programs.list wr.runs user.ibt
check_list analysis-kernel analysis/kernel.list module.runs faulty.ibt
check_list analysis-iwarp analysis/iwarp.list faulty.runs faulty-user.ibt
check_list analysis-reported analysis/setup.list setup.runs user.ibt
check_list analysis-reported analysis/waits.list waits.runs user.ibt
check_list card-faults card/faults.list infiniband.runs infiniband.ibt
check_list card-faults card/faults.list roce.runs roce.ibt

# check_incidents TEST LIST JUDGE
check_incidents() {
	local left_out

	cd "$SCRATCH/analysis-$1" || exit 1
	left_out=$(sed -n "s|^analysis/$1.slow ||p" "$SRCDIR/testsuite/corpus/tests.list")
	is "$(printf '%s\n' *.ibt | grep -v inspected | sort)" "$(sed -n 's/^\([^#|]*\)|.*/\1/p' "$here/$2" | grep -vE -e "$left_out" | sed 's/$/.ibt/' | sort)" \
		"$1: each incident that tests.list keeps has its trace"
	"$3"
}

check_incidents all_storage incidents.list judge_incidents
check_incidents all_stalls stalls.list judge_stalls

check_mishaps analysis-all_jobs 4
check_mishaps card-jobs 16
check_mishaps card-small_jobs 4
done_testing
