# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Alert rules for the metrics of ibtap serve.
groups:
  - name: ibtap
    rules:
      - alert: RdmaCompletionErrors
        expr: increase(ibtap_errors_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Requests of {{ $labels.owner }} fail on {{ $labels.device }} at {{ $labels.instance }}'
          description: 'To learn why: ibtap record --until-error, then ibtap report.'
      - alert: RdmaMemoryRegionsGrow
        expr: ibtap_mrs > 1000 and ibtap_mrs > 2 * (ibtap_mrs offset 1h) and deriv(ibtap_mrs[15m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: 'The MRs of {{ $labels.owner }} at {{ $labels.instance }} have doubled in an hour, and still grow'
      - alert: IbtapDown
        expr: up{job="ibtap"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'ibtap serve does not answer at {{ $labels.instance }}'
      - alert: IbtapKernelSideLeftOut
        expr: ibtap_side_counted{side="kernel"} == 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: 'Kernel users are not counted at {{ $labels.instance }}: run ibtap doctor there'
      - alert: IbtapProcessesNotVisible
        expr: ibtap_processes_not_visible > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $value }} processes use RDMA uncounted at {{ $labels.instance }}'
      - alert: IbtapCallsSkipped
        expr: increase(ibtap_skipped_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: 'Some calls were not counted at {{ $labels.instance }}'
