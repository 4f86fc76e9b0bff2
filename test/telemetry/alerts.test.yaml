# For `promtool test rules`.
rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: entries that grow count if they are many, and go on for hours
    interval: 1m
    input_series:
      - series: ebbstore_state_entries{store="a", state="leak"}
        values: 20000+10x400
      # The server restarts once, and needs some batches to see the growth again.
      - series: ebbstore_state_growing{store="a", state="leak", part="entries"}
        values: 1x200 0x10 1x190
      - series: ebbstore_state_entries{store="a", state="small"}
        values: 0+10x400
      - series: ebbstore_state_growing{store="a", state="small", part="entries"}
        values: 1x400
      - series: ebbstore_state_entries{store="a", state="loaded"}
        values: 20000+1000x60 80000x340
      - series: ebbstore_state_growing{store="a", state="loaded", part="entries"}
        values: 1x75 0x325
      - series: ebbstore_state_growing{store="a", state="loaded", part="values"}
        values: 1x400
    alert_rule_test:
      - { eval_time: 5h, alertname: EbbstoreStateGrowsWithoutTtl, exp_alerts: [] }
      - eval_time: 390m
        alertname: EbbstoreStateGrowsWithoutTtl
        exp_alerts:
          - exp_labels: { severity: warning, store: a, state: leak }
            exp_annotations:
              summary: a/leak keeps growing, and has no TTL.

  - name: values that grow count once they are large
    interval: 1m
    input_series:
      - series: ebbstore_state_size_bytes{store="a", state="log"}
        values: 2000000+1000x70
      - series: ebbstore_state_growing{store="a", state="log", part="values"}
        values: 1x70
      - series: ebbstore_state_size_bytes{store="a", state="small"}
        values: 0+1000x70
      - series: ebbstore_state_growing{store="a", state="small", part="values"}
        values: 1x70
      - series: ebbstore_state_size_bytes{store="a", state="level"}
        values: 2000000x70
      - series: ebbstore_state_growing{store="a", state="level", part="values"}
        values: 0x70
    alert_rule_test:
      - { eval_time: 50m, alertname: EbbstoreValuesGrowWithoutTtl, exp_alerts: [] }
      - eval_time: 70m
        alertname: EbbstoreValuesGrowWithoutTtl
        exp_alerts:
          - exp_labels: { severity: warning, store: a, state: log }
            exp_annotations:
              summary: Values of a/log keep getting larger, and have no TTL.

  - name: a lag counts only if it lasts
    interval: 1m
    input_series:
      - series: ebbstore_state_cleanup_lag_seconds{store="a", state="slow"}
        values: 0+60x30
      - series: ebbstore_state_cleanup_lag_seconds{store="a", state="jump"}
        values: 0x24 9000x5
    alert_rule_test:
      - { eval_time: 15m, alertname: EbbstoreCleanupBehind, exp_alerts: [] }
      - eval_time: 30m
        alertname: EbbstoreCleanupBehind
        exp_alerts:
          - exp_labels: { severity: warning, store: a, state: slow }
            exp_annotations:
              summary: Expired entries of a/slow are not being removed.

  - name: a watermark that stalls
    interval: 1m
    input_series:
      - series: ebbstore_watermark_stall_seconds{store="a"}
        values: 0+60x20
      - series: ebbstore_watermark_stall_seconds{store="quiet"}
        values: 1x20
    alert_rule_test:
      - { eval_time: 10m, alertname: EbbstoreWatermarkStalled, exp_alerts: [] }
      - eval_time: 20m
        alertname: EbbstoreWatermarkStalled
        exp_alerts:
          - exp_labels: { severity: warning, store: a }
            exp_annotations:
              summary: a takes writes while its watermark stands still.

  - name: a watermark that never comes
    interval: 1m
    input_series:
      - series: ebbstore_watermark_missing{store="a"}
        values: 1x20
      - series: ebbstore_watermark_missing{store="starting"}
        values: 0x12 1x7
    alert_rule_test:
      - { eval_time: 14m, alertname: EbbstoreNoWatermark, exp_alerts: [] }
      - eval_time: 20m
        alertname: EbbstoreNoWatermark
        exp_alerts:
          - exp_labels: { severity: warning, store: a }
            exp_annotations:
              summary: a has entries in event time, and no watermark to expire them.

  - name: timers that stay overdue
    interval: 1m
    input_series:
      - series: ebbstore_store_timers_overdue{store="a"}
        values: 1x20
      - series: ebbstore_store_timers_overdue{store="starting"}
        values: 0x12 1x7
    alert_rule_test:
      - { eval_time: 9m, alertname: EbbstoreTimersOverdue, exp_alerts: [] }
      - eval_time: 20m
        alertname: EbbstoreTimersOverdue
        exp_alerts:
          - exp_labels: { severity: warning, store: a }
            exp_annotations:
              summary: a has at least 1,000 overdue timers.

  - name: a timer that is never acknowledged
    interval: 1m
    input_series:
      - series: ebbstore_event_clock_hold_seconds{store="a"}
        values: 0+60x20
      - series: ebbstore_event_clock_hold_seconds{store="busy"}
        values: 2x20
    alert_rule_test:
      - { eval_time: 10m, alertname: EbbstoreTimerHoldsEventClock, exp_alerts: [] }
      - eval_time: 20m
        alertname: EbbstoreTimerHoldsEventClock
        exp_alerts:
          - exp_labels: { severity: warning, store: a }
            exp_annotations:
              summary: A timer that nobody acknowledges holds the event clock of a.

  - name: a queue counts only while it grows
    interval: 1m
    input_series:
      - series: ebbstore_state_queued_expiries{store="a", state="up"}
        values: 20000+100x20
      - series: ebbstore_state_queued_expiries{store="a", state="down"}
        values: 20000-100x20
    alert_rule_test:
      - { eval_time: 10m, alertname: EbbstoreExpiriesPileUp, exp_alerts: [] }
      - eval_time: 20m
        alertname: EbbstoreExpiriesPileUp
        exp_alerts:
          - exp_labels: { severity: warning, store: a, state: up }
            exp_annotations:
              summary: Expiries or closed windows of a/up come faster than they are acknowledged.

  - name: late writes count only if they are dropped
    interval: 1m
    input_series:
      - series: ebbstore_state_late_writes_total{store="a", state="s", outcome="dropped"}
        values: 0+1x20
      - series: ebbstore_state_late_writes_total{store="a", state="s", outcome="applied"}
        values: 0+9x20
    alert_rule_test:
      - { eval_time: 10m, alertname: EbbstoreLateWritesDropped, exp_alerts: [] }
      - eval_time: 20m
        alertname: EbbstoreLateWritesDropped
        exp_alerts:
          - exp_labels: { severity: warning, store: a, state: s, outcome: dropped }
            exp_annotations:
              summary: Writes to a/s come too late for its TTL or its windows, and are dropped.

  - name: an old checkpoint counts only if the store has changed
    interval: 1m
    input_series:
      - series: ebbstore_checkpoint_behind{store="old"}
        values: 1x30
      - series: ebbstore_checkpoint_age_seconds{store="old"}
        values: 0+60x30
      - series: ebbstore_checkpoint_behind{store="never"}
        values: 1x30
      - series: ebbstore_checkpoint_behind{store="idle"}
        values: 0x30
      - series: ebbstore_checkpoint_age_seconds{store="idle"}
        values: 0+60x30
      - series: ebbstore_checkpoint_behind{store="busy"}
        values: 1x30
      - series: ebbstore_checkpoint_age_seconds{store="busy"}
        values: 30x30
    alert_rule_test:
      - { eval_time: 5m, alertname: EbbstoreCheckpointsBehind, exp_alerts: [] }
      - eval_time: 30m
        alertname: EbbstoreCheckpointsBehind
        exp_alerts:
          - exp_labels: { severity: critical, store: old }
            exp_annotations:
              summary: old has changes, and no recent checkpoint.
          - exp_labels: { severity: critical, store: never }
            exp_annotations:
              summary: never has changes, and no recent checkpoint.

  - name: a store that stays out of service
    interval: 1m
    input_series:
      - series: ebbstore_store_serving{store="a"}
        values: 1 0 1 0 0
    alert_rule_test:
      - { eval_time: 2m, alertname: EbbstoreStoreOutOfService, exp_alerts: [] }
      - eval_time: 4m
        alertname: EbbstoreStoreOutOfService
        exp_alerts:
          - exp_labels: { severity: critical, store: a }
            exp_annotations:
              summary: a is out of service. The server's log names the cause.

  - name: a disk that fills
    interval: 1m
    input_series:
      - series: ebbstore_disk_free_bytes{instance="one"}
        values: 20-1x20
      - series: ebbstore_disk_capacity_bytes{instance="one"}
        values: 100x20
    alert_rule_test:
      - { eval_time: 10m, alertname: EbbstoreDiskLow, exp_alerts: [] }
      - eval_time: 20m
        alertname: EbbstoreDiskLow
        exp_alerts:
          - exp_labels: { severity: warning, instance: one }
            exp_annotations:
              summary: one has less than 15% of its disk free.

  - name: a disk that is full
    interval: 1m
    input_series:
      - series: ebbstore_disk_full{instance="one"}
        values: 0 0 1 1
    alert_rule_test:
      - { eval_time: 1m, alertname: EbbstoreDiskFull, exp_alerts: [] }
      - eval_time: 3m
        alertname: EbbstoreDiskFull
        exp_alerts:
          - exp_labels: { severity: critical, instance: one }
            exp_annotations:
              summary: one refuses new data, since its disk is full.

  - name: a disk that turns slow
    interval: 1m
    input_series:
      - series: ebbstore_fsync_duration_seconds_bucket{instance="one", le="0.25"}
        values: 0+100x15 1500x15
      - series: ebbstore_fsync_duration_seconds_bucket{instance="one", le="1"}
        values: 0+100x31
      - series: ebbstore_fsync_duration_seconds_bucket{instance="one", le="+Inf"}
        values: 0+100x31
    alert_rule_test:
      - { eval_time: 15m, alertname: EbbstoreSlowFsync, exp_alerts: [] }
      - eval_time: 30m
        alertname: EbbstoreSlowFsync
        exp_alerts:
          - exp_labels: { severity: warning, instance: one }
            exp_annotations:
              summary: The disk of one is slow, and every write waits for it.
