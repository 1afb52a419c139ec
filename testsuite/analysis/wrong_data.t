#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Data that comes out wrong on soft-RoCE, where pages are really pinned and a write can pass a read.
# Needs: lab
# shellcheck source=testsuite/analysis/wrong_data.sh
. "$(dirname "$0")/wrong_data.sh"

guest() { stage_wrong_data guest; }
judge() { judge_wrong_data guest; }

run_in_guest
