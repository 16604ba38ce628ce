# One monitor. To spread a plant's lines, copy this file, replace every `edge-1`, and give each copy its
# own lines. It needs the Secret spectrawatch-broker and the claim spectrawatch-models: docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: spectrawatch-edge-1
data:
  monitor.yaml: |
    name: edge-1
    broker:
      url: mqtt://broker:1883
      username: monitor
      password_file: /run/secrets/broker/password
    http:
      listen: 0.0.0.0:9464
    state_dir: /var/lib/spectrawatch
    lines:
      fermenter:
        topic: plant/fermenter/ftir
        model: /models/fermentation
---
apiVersion: v1
kind: Service
metadata:
  name: spectrawatch-edge-1
spec:
  clusterIP: None
  # The metrics and the live page matter most while the monitor is not ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: spectrawatch, app.kubernetes.io/instance: edge-1}
  ports:
    - {name: http, port: 9464, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spectrawatch-edge-1
spec:
  # Never more: a second daemon of one name stops itself.
  replicas: 1
  # By default an update waits for the old pod to be ready, which a wrong configuration never is.
  podManagementPolicy: Parallel
  serviceName: spectrawatch-edge-1
  selector:
    matchLabels: {app.kubernetes.io/name: spectrawatch, app.kubernetes.io/instance: edge-1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: spectrawatch, app.kubernetes.io/instance: edge-1}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitor
          image: spectrawatch:0.1.0
          args: [run, /etc/spectrawatch/monitor.yaml]
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart does not bring a lost broker back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/spectrawatch, readOnly: true}
            - {name: password, mountPath: /run/secrets/broker, readOnly: true}
            - {name: models, mountPath: /models, readOnly: true}
            - {name: state, mountPath: /var/lib/spectrawatch}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: spectrawatch-edge-1}
        - name: password
          secret: {secretName: spectrawatch-broker}
        - name: models
          persistentVolumeClaim: {claimName: spectrawatch-models, readOnly: true}
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
