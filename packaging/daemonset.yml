# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# NOT RUN: this manifest has never met a cluster. It runs `ibtap serve` on each node.
# Build the image yourself: the portable archive in /opt/ibtap. For the kernel side add SystemTap, make and the
# compiler of the nodes' kernel; without them, `serve` counts programs alone and says so.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ibtap
  namespace: monitoring
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ibtap}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ibtap}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9746"}
    spec:
      # It reads every process's counters, and lists the host's devices.
      hostPID: true
      hostIPC: true
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers:
        - name: ibtap
          image: ibtap:local
          # There is no authentication: whoever can reach the node can read the counters.
          command: [/opt/ibtap/bin/ibtap, serve, --listen, "0.0.0.0:9746"]
          ports: [{name: metrics, containerPort: 9746}]
          # It loads a kernel module.
          securityContext: {privileged: true}
          # The first start compiles the recorder.
          startupProbe:
            tcpSocket: {port: metrics}
            failureThreshold: 60
          volumeMounts:
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: headers, mountPath: /usr/src, readOnly: true}
            - {name: drivers, mountPath: /run/mellanox, readOnly: true, mountPropagation: HostToContainer}
            - {name: debugfs, mountPath: /sys/kernel/debug}
            - {name: cache, mountPath: /var/cache/ibtap}
      volumes:
        - {name: modules, hostPath: {path: /lib/modules}}
        - {name: headers, hostPath: {path: /usr/src}}
        - {name: drivers, hostPath: {path: /run/mellanox, type: DirectoryOrCreate}}
        - {name: debugfs, hostPath: {path: /sys/kernel/debug}}
        - {name: cache, hostPath: {path: /var/cache/ibtap, type: DirectoryOrCreate}}
