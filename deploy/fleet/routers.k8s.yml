apiVersion: apps/v1
kind: Deployment
metadata:
  name: stormgauge-router
spec:
  replicas: 2
  selector:
    matchLabels: { app: stormgauge-router }
  template:
    metadata:
      labels: { app: stormgauge-router }
    spec:
      automountServiceAccountToken: false
      # The pause below, then the 30 s for which router.yml retries an export.
      terminationGracePeriodSeconds: 50
      containers:
        - name: router
          image: otel/opentelemetry-collector-contrib:0.166.0
          args: [--config, /etc/router/router.yml]
          env:
            - name: STORMGAUGE_INGEST_TOKEN
              valueFrom:
                secretKeyRef: { name: stormgauge-tokens, key: STORMGAUGE_INGEST_TOKEN }
          ports:
            - { name: grpc, containerPort: 4317 }
            - { name: http, containerPort: 4318 }
          # Services go on sending here until every node has dropped this pod from the Service.
          lifecycle:
            preStop: { sleep: { seconds: 10 } }
          readinessProbe:
            httpGet: { path: /, port: 13133 }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts: [{ name: config, mountPath: /etc/router }]
      volumes: [{ name: config, configMap: { name: stormgauge-router } }]
---
# Services send to http://stormgauge-router.stormgauge:4318, with the ingest token.
# The agent takes that as STORMGAUGE_COLLECTOR_URL, and other SDKs as OTEL_EXPORTER_OTLP_ENDPOINT.
apiVersion: v1
kind: Service
metadata:
  name: stormgauge-router
spec:
  selector: { app: stormgauge-router }
  ports:
    - { name: grpc, port: 4317 }
    - { name: http, port: 4318 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stormgauge-router
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: stormgauge-router }
