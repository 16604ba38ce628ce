apiVersion: 1
providers:
  - name: spectrawatch
    folder: SpectraWatch
    type: file
    options:
      path: /etc/grafana/dashboards
