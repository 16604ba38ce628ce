# `runbook_url` is relative to the project's root; put in front of it the address where you keep the docs.
groups:
  - name: spectrawatch-lines
    rules:
      # A line's state as one number, which the dashboards put into words. The highest that applies wins.
      # Only a line that has just sent a valid reading can be 0, and a monitor that is down has no state.
      - record: line:spectrawatch_state:code
        expr: |
          max by (job, instance, line) (
              spectrawatch_readings_total{verdict="accept"} * 0 + 7
                and on (instance) spectrawatch_broker_connected == 0
            or (spectrawatch_alarm_state{kind="silence", state=~"unacknowledged|acknowledged"} == 1) * 6
            or (spectrawatch_alarm_state{kind="data", state=~"unacknowledged|acknowledged"} == 1) * 5
            or (spectrawatch_alarm_state{kind="quality", state=~"unacknowledged|acknowledged"} == 1) * 4
            or spectrawatch_readings_total{verdict="reject"} * 0 + 3
                unless on (instance, line) spectrawatch_last_ratio
            or spectrawatch_alarm_active * 2
            or (spectrawatch_alarm_state{state="returned_unacknowledged"} == 1)
          )

      # Each alarm's second half catches one that came and went between two scrapes.
      - alert: SpectraWatchQualityAlarm
        expr: |
          max without (state) (
              spectrawatch_alarm_state{kind="quality", state=~"unacknowledged|acknowledged"} == 1
            or increase(spectrawatch_alarm_transitions_total{kind="quality", state="returned_unacknowledged"}[1m]) > 0
          )
        labels: {severity: critical}
        annotations:
          summary: "The readings of {{ $labels.line }} have left the reference class."
          runbook_url: docs/runbook.md#spectrawatchqualityalarm

      # Comes with the quality alarm when the instrument is its cause, so that it can go to another person.
      - alert: SpectraWatchInstrumentFault
        expr: |
          spectrawatch_quality_cause_info{cause=~"axis_shift|noise"} and on (instance, line)
            spectrawatch_alarm_state{kind="quality", state=~"unacknowledged|acknowledged"} == 1
        labels: {severity: warning}
        annotations:
          summary: "The instrument of {{ $labels.line }} needs service: {{ $labels.cause }}."
          runbook_url: docs/runbook.md#spectrawatchinstrumentfault

      - alert: SpectraWatchDataAlarm
        expr: |
          max without (state) (
              spectrawatch_alarm_state{kind="data", state=~"unacknowledged|acknowledged"} == 1
            or increase(spectrawatch_alarm_transitions_total{kind="data", state="returned_unacknowledged"}[1m]) > 0
          )
        labels: {severity: critical}
        annotations:
          summary: "The readings of {{ $labels.line }} are invalid or frozen."
          runbook_url: docs/runbook.md#spectrawatchdataalarm

      - alert: SpectraWatchSilenceAlarm
        expr: |
          max without (state) (
              spectrawatch_alarm_state{kind="silence", state=~"unacknowledged|acknowledged"} == 1
            or increase(spectrawatch_alarm_transitions_total{kind="silence", state="returned_unacknowledged"}[1m]) > 0
          )
        labels: {severity: critical}
        annotations:
          summary: "No readings arrive from {{ $labels.line }}."
          runbook_url: docs/runbook.md#spectrawatchsilencealarm

      - alert: SpectraWatchReadingsMissing
        expr: increase(spectrawatch_missing_readings_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Readings of {{ $labels.line }} never reached the monitor."
          runbook_url: docs/runbook.md#spectrawatchreadingsmissing

      - alert: SpectraWatchReloadFailed
        expr: spectrawatch_model_ok == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.role }} model of {{ $labels.line }} was refused."
          runbook_url: docs/runbook.md#spectrawatchreloadfailed

  # Hours of samples are slow to add up, and change slowly.
  - name: spectrawatch-promise
    interval: 1m
    rules:
      - record: line:spectrawatch_rejects:increase6h
        expr: sum without (verdict) (increase(spectrawatch_readings_total{verdict="reject"}[6h]))

      - record: line:spectrawatch_promised_rejects:increase6h
        expr: |
          sum without (verdict) (increase(spectrawatch_readings_total{verdict=~"accept|reject"}[6h]))
            * spectrawatch_promised_reject_ratio

      # The count's margin keeps chance from raising it on a slow line.
      # Rejects during an alarm, a stop or a cleaning say nothing of the promise.
      - alert: SpectraWatchSlowDrift
        expr: spectrawatch_trend{state="drift"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.line }} is drifting slowly: check the instrument, then update its model."
          runbook_url: docs/runbook.md#spectrawatchslowdrift

      # A blender is exempt, since it rejects until each end point.
      - alert: SpectraWatchRejectRateHigh
        expr: |
          line:spectrawatch_rejects:increase6h > 3 * line:spectrawatch_promised_rejects:increase6h + 10
          unless on (instance, line)
            min_over_time(spectrawatch_alarm_state{kind="quality", state="normal"}[6h]) == 0
          unless on (instance, line) spectrawatch_end_point_reached
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.line }} rejects over three times what its model promises."
          runbook_url: docs/runbook.md#spectrawatchrejectratehigh

      - alert: SpectraWatchRejectRateLow
        expr: line:spectrawatch_rejects:increase6h < line:spectrawatch_promised_rejects:increase6h / 10 - 10
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.line }} rejects under a tenth of what its model promises."
          runbook_url: docs/runbook.md#spectrawatchrejectratelow

  - name: spectrawatch-monitors
    rules:
      - alert: SpectraWatchDaemonDown
        expr: up{job="spectrawatch"} == 0 or absent(up{job="spectrawatch"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'Prometheus cannot reach {{ or $labels.instance "any monitor" }}.'
          runbook_url: docs/runbook.md#spectrawatchdaemondown

      - alert: SpectraWatchBrokerLost
        expr: spectrawatch_broker_connected == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost its broker."
          runbook_url: docs/runbook.md#spectrawatchbrokerlost

      - alert: SpectraWatchSessionLost
        expr: spectrawatch_delivery_at_risk{reason="session_lost"} == 1
        labels: {severity: warning}
        annotations:
          summary: "The broker lost the session of {{ $labels.line }}, and any readings that waited in it."
          runbook_url: docs/runbook.md#spectrawatchsessionlost

      # A broker grants the same to every line.
      - alert: SpectraWatchDeliveryAtRisk
        expr: max without (line) (spectrawatch_delivery_at_risk{reason!="session_lost"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "The broker of {{ $labels.instance }} grants less than delivery needs: {{ $labels.reason }}."
          runbook_url: docs/runbook.md#spectrawatchdeliveryatrisk

      - alert: SpectraWatchBrokerFlapping
        expr: increase(spectrawatch_broker_connections_total[10m]) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps reconnecting to its broker."
          runbook_url: docs/runbook.md#spectrawatchbrokerflapping

      - alert: SpectraWatchNotReady
        expr: spectrawatch_ready == 0 and spectrawatch_broker_connected == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is connected but cannot do all its work; its /readyz says why."
          runbook_url: docs/runbook.md#spectrawatchnotready

      - alert: SpectraWatchFallingBehind
        expr: spectrawatch_broker_queue_delay_seconds >= 15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Readings wait at the broker before {{ $labels.instance }} scores them."
          runbook_url: docs/runbook.md#spectrawatchfallingbehind
