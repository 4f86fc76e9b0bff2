# Prometheus alert rules for ebbstore. docs/operations/troubleshooting.md has the causes and remedies.
groups:
  - name: ebbstore
    rules:
      - alert: EbbstoreStateGrowsWithoutTtl
        # The server decides what counts as growth. max_over_time bridges a restart, after which it must look anew.
        expr: |
          ebbstore_state_entries > 10000
          and ignoring (part) max_over_time(ebbstore_state_growing{part="entries"}[1h]) == 1
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.store }}/{{ $labels.state }} keeps growing, and has no TTL."

      - alert: EbbstoreValuesGrowWithoutTtl
        expr: |
          ebbstore_state_size_bytes > 1048576
          and ignoring (part) max_over_time(ebbstore_state_growing{part="values"}[15m]) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Values of {{ $labels.store }}/{{ $labels.state }} keep getting larger, and have no TTL."

      - alert: EbbstoreCleanupBehind
        expr: ebbstore_state_cleanup_lag_seconds > 300
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Expired entries of {{ $labels.store }}/{{ $labels.state }} are not being removed."

      - alert: EbbstoreWatermarkStalled
        expr: ebbstore_watermark_stall_seconds > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.store }} takes writes while its watermark stands still."

      - alert: EbbstoreNoWatermark
        expr: ebbstore_watermark_missing == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.store }} has entries in event time, and no watermark to expire them."

      - alert: EbbstoreTimersOverdue
        expr: ebbstore_store_timers_overdue == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.store }} has at least 1,000 overdue timers."

      - alert: EbbstoreTimerHoldsEventClock
        expr: ebbstore_event_clock_hold_seconds > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A timer that nobody acknowledges holds the event clock of {{ $labels.store }}."

      - alert: EbbstoreExpiriesPileUp
        expr: ebbstore_state_queued_expiries > 10000 and delta(ebbstore_state_queued_expiries[10m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Expiries or closed windows of {{ $labels.store }}/{{ $labels.state }} come faster than they are acknowledged."

      - alert: EbbstoreLateWritesDropped
        expr: rate(ebbstore_state_late_writes_total{outcome="dropped"}[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Writes to {{ $labels.store }}/{{ $labels.state }} come too late for its TTL or its windows, and are dropped."

      - alert: EbbstoreCheckpointsBehind
        # A store that has not changed needs no new checkpoint. Keep the age well above --checkpoint-interval.
        expr: ebbstore_checkpoint_behind == 1 unless ebbstore_checkpoint_age_seconds < 900
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.store }} has changes, and no recent checkpoint."

      - alert: EbbstoreStoreOutOfService
        expr: ebbstore_store_serving == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.store }} is out of service. The server's log names the cause."

      - alert: EbbstoreDiskLow
        expr: ebbstore_disk_free_bytes / ebbstore_disk_capacity_bytes < 0.15
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has less than 15% of its disk free."

      - alert: EbbstoreDiskFull
        expr: ebbstore_disk_full == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} refuses new data, since its disk is full."

      - alert: EbbstoreSlowFsync
        expr: histogram_quantile(0.99, rate(ebbstore_fsync_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The disk of {{ $labels.instance }} is slow, and every write waits for it."
