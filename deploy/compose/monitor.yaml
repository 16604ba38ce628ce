name: edge-1
broker:
  url: mqtt://broker:1883
  username: monitor
  password_env: MONITOR_PASSWORD
http:
  listen: 0.0.0.0:9464  # the container's own interface; compose.yaml publishes it on loopback only
state_dir: /var/lib/spectrawatch
lines:
  fermenter:
    topic: plant/fermenter/ftir
    model: /models/fermentation
