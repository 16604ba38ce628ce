# The conditions live once, in Prometheus's rules. Grafana relays those that fire, and watches Prometheus.
apiVersion: 1
groups:
  - orgId: 1
    name: spectrawatch
    folder: SpectraWatch
    interval: 10s
    rules:
      - uid: spectrawatch-relay
        title: SpectraWatch alert
        condition: A
        for: 0s
        noDataState: OK
        execErrState: KeepLast
        annotations:
          summary: >-
            {{ $labels.rule }}{{ with index $labels "line" }} for line {{ . }}{{ end }}
            on {{ $labels.instance }}. See its section in docs/runbook.md.
        # Grafana's default policy would put all relayed alerts in one group, with a message every 5 minutes.
        notification_settings:
          receiver: grafana-default-email
          group_by: [grafana_folder, alertname, rule, instance, line, reason, role]
          group_wait: 5s
          group_interval: 10s
        data:
          - refId: A
            datasourceUid: spectrawatch
            relativeTimeRange: {from: 60, to: 0}
            model:
              refId: A
              instant: true
              # Grafana keeps `alertname` for its own rule's title.
              expr: >-
                max without (alertname, alertstate) (label_replace(
                ALERTS{alertname=~"SpectraWatch.+", alertstate="firing"}, "rule", "$1", "alertname", "(.+)"))

      - uid: spectrawatch-prometheus
        title: SpectraWatchPrometheusDown
        condition: A
        for: 1m
        noDataState: Alerting
        execErrState: Alerting
        labels: {severity: critical}
        annotations:
          summary: Grafana cannot query Prometheus, so no other alert can fire.
          runbook_url: docs/runbook.md#spectrawatchprometheusdown
        data:
          - refId: A
            datasourceUid: spectrawatch
            relativeTimeRange: {from: 60, to: 0}
            model:
              refId: A
              instant: true
              expr: vector(0)
