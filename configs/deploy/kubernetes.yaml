# Set the image and the config, then:
#
#   kubectl create secret generic lockstep --from-env-file=FILE   # with DATABASE_URL=...
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: lockstep
data:
  sink.yaml: |
    group: shop
    kafka:
      brokers: [kafka:9092]
    postgres:
      url: ${DATABASE_URL}
    http:
      listen: ":9464"
    log:
      format: json
    routes:
      - topic: orders
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep
spec:
  replicas: 2
  minReadySeconds: 10 # a member is ready for a moment before Kafka can refuse it
  selector:
    matchLabels: {app: lockstep}
  template:
    metadata:
      labels: {app: lockstep}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # A sink takes up to 25 seconds to stop.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      containers:
        - name: sink
          image: lockstep:latest
          imagePullPolicy: IfNotPresent
          args: [run, -c, /etc/lockstep/sink.yaml]
          envFrom:
            - secretRef: {name: lockstep}
          ports:
            - {name: http, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          # So that kubectl describe shows why a sink exited.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/lockstep, readOnly: true}
      volumes:
        - name: config
          configMap: {name: lockstep}
