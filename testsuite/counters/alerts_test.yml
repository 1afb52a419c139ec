# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For promtool: synthetic series, and the alert that they should raise.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'ibtap_errors_total{instance="a",device="rxe0",owner="nvme_rdma"}'
        values: '0 0 0 2 2'
    alert_rule_test:
      - {eval_time: 2m, alertname: RdmaCompletionErrors, exp_alerts: []}
      - eval_time: 4m
        alertname: RdmaCompletionErrors
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: rxe0, owner: nvme_rdma}
            exp_annotations:
              summary: Requests of nvme_rdma fail on rxe0 at a
              description: 'To learn why: ibtap record --until-error, then ibtap report.'
