#!/bin/sh
# Writes Mosquitto's password file from the environment, then becomes the broker.
set -eu
umask 077
file=/mosquitto/secrets/passwords

# Through a file, so that no password shows among a process's arguments.
printf '%s:%s\n' \
    monitor "$MONITOR_PASSWORD" \
    instrument "$INSTRUMENT_PASSWORD" \
    operator "$OPERATOR_PASSWORD" >"$file"
mosquitto_passwd -U "$file"
unset MONITOR_PASSWORD INSTRUMENT_PASSWORD OPERATOR_PASSWORD
exec mosquitto -c /mosquitto/config/mosquitto.conf
