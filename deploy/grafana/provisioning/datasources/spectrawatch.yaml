apiVersion: 1
datasources:
  - name: SpectraWatch
    uid: spectrawatch
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
    editable: false
    jsonData:
      timeInterval: 5s  # the scrape interval
      manageAlerts: true  # Prometheus's rules show on Grafana's alerting pages
