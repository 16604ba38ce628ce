global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rules.yml

# To have alerts sent to people, run Alertmanager with alertmanager.yml and list it here.
alerting:
  alertmanagers:
    - static_configs:
        - targets: []

scrape_configs:
  # The rules and the dashboards find the monitors by this job's name.
  - job_name: spectrawatch
    static_configs:
      - targets: ["monitor:9464"]
