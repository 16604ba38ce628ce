# A whole plant on one machine, fed by a replayed fermentation run. See docs/deployment.md.
name: spectrawatch

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  broker:
    <<: *confined
    image: eclipse-mosquitto:2.0.22
    user: "1883:1883"
    entrypoint: [sh, /mosquitto/start-broker.sh]
    environment:
      MONITOR_PASSWORD: ${MONITOR_PASSWORD:?set it in deploy/compose/.env, as docs/deployment.md shows}
      INSTRUMENT_PASSWORD: ${INSTRUMENT_PASSWORD:?set it in deploy/compose/.env, as docs/deployment.md shows}
      OPERATOR_PASSWORD: ${OPERATOR_PASSWORD:?set it in deploy/compose/.env, as docs/deployment.md shows}
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./start-broker.sh:/mosquitto/start-broker.sh:ro
      - ../mosquitto:/mosquitto/config:ro
      - broker:/mosquitto/data
    # mosquitto_passwd needs /tmp.
    tmpfs: ["/mosquitto/secrets:uid=1883,gid=1883,mode=0700", /tmp]
    # Time to save a long queue.
    stop_grace_period: 1m

  monitor:
    <<: *confined
    build: {context: ../.., dockerfile: deploy/container/Dockerfile, target: edge}
    command: [run, /etc/spectrawatch/monitor.yaml]
    environment:
      MONITOR_PASSWORD: ${MONITOR_PASSWORD:?}
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./monitor.yaml:/etc/spectrawatch/monitor.yaml:ro
      - ../../models:/models:ro
      - monitor:/var/lib/spectrawatch
    tmpfs: [/tmp]
    depends_on: [broker]

  instrument:
    <<: *confined
    build: {context: ../.., dockerfile: deploy/container/Dockerfile, target: trainer}
    command:
      - replay
      - /example/run.csv
      - --broker=mqtt://broker:1883
      - --username=instrument
      - --password-env=INSTRUMENT_PASSWORD
      - --topic=plant/fermenter/ftir
      - --rate=1
      - --loop
    environment:
      INSTRUMENT_PASSWORD: ${INSTRUMENT_PASSWORD:?}
    tmpfs: [/tmp]
    stop_signal: SIGINT
    # The broker queues nothing for a monitor that has never subscribed.
    depends_on:
      monitor: {condition: service_healthy}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/compose/.env, as docs/deployment.md shows}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/plant.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      PROMETHEUS_URL: http://prometheus:9090
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning/alerting:/etc/grafana/provisioning/alerting:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    tmpfs: [/tmp]
    depends_on: [prometheus]

volumes:
  broker:
  monitor:
  prometheus:
  grafana:
