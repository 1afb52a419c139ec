# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# A Prometheus configuration that scrapes ibtap serve. List each host under targets.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: ibtap
    scrape_interval: 15s
    static_configs:
      - targets: ['127.0.0.1:9746']
