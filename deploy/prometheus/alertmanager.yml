# An example: put in your own mail server and addresses.
global:
  smtp_smarthost: mail.example.org:587
  smtp_from: spectrawatch@example.org

route:
  receiver: engineers
  # A message for each alert. One that joins a group waits for the group's next message.
  group_by: ["..."]
  group_wait: 30s
  repeat_interval: 4h
  routes:
    # A line's alarm is already past the daemon's own rule, so it does not wait.
    - matchers: [severity="critical"]
      receiver: control-room
      group_wait: 5s
      group_interval: 10s
      repeat_interval: 30m

# One message for one cause.
inhibit_rules:
  - source_matchers: [alertname="SpectraWatchBrokerLost"]
    target_matchers: [alertname=~"SpectraWatchSilenceAlarm|SpectraWatchNotReady"]
    equal: [instance]
  - source_matchers: [alertname="SpectraWatchQualityAlarm"]
    target_matchers: [alertname="SpectraWatchRejectRateHigh"]
    equal: [instance, line]

receivers:
  - name: control-room
    email_configs:
      - {to: control-room@example.org, send_resolved: true}
  - name: engineers
    email_configs:
      - {to: engineers@example.org, send_resolved: true}
