name: edge-1
broker:
  url: mqtt://127.0.0.1:1883
  username: monitor
  password_file: password
state_dir: /var/lib/spectrawatch
lines:
  fermenter:
    topic: plant/fermenter/ftir
    model: models/fermentation
