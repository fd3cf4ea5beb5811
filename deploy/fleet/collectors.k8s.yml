apiVersion: apps/v1
kind: Deployment
metadata:
  name: stormgauge-collector
spec:
  # Size it for the storm, and do not autoscale: a change in number splits the traces under way.
  replicas: 3
  selector:
    matchLabels: { app: stormgauge-collector }
  template:
    metadata:
      labels: { app: stormgauge-collector }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause below, then 5 s for exports under way, then lingerTime.
      terminationGracePeriodSeconds: 75
      containers:
        - name: collector
          image: stormgauge
          args:
            [
              collect,
              --host,
              0.0.0.0,
              --grpc-port,
              "4317",
              --data,
              /data,
              --config,
              /etc/stormgauge/collector.yml,
            ]
          env:
            - name: STORMGAUGE_INGEST_TOKEN
              valueFrom:
                secretKeyRef: { name: stormgauge-tokens, key: STORMGAUGE_INGEST_TOKEN }
            - name: STORMGAUGE_READ_TOKEN
              valueFrom:
                secretKeyRef: { name: stormgauge-tokens, key: STORMGAUGE_READ_TOKEN }
          ports:
            - { name: grpc, containerPort: 4317 }
            - { name: http, containerPort: 4318 }
          # Routers go on sending here until their DNS answer (30 s at most) and their next lookup (5 s) drop this pod.
          lifecycle:
            preStop: { sleep: { seconds: 40 } }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: config, mountPath: /etc/stormgauge }
            - { name: data, mountPath: /data }
      volumes:
        - { name: config, configMap: { name: stormgauge-collector } }
        - { name: data, emptyDir: {} }
---
# Headless, so that the routers learn each ready collector's own address.
apiVersion: v1
kind: Service
metadata:
  name: stormgauge-collector
spec:
  clusterIP: None
  selector: { app: stormgauge-collector }
  ports: [{ name: grpc, port: 4317 }]
---
# For Prometheus, which must also reach a collector that is draining.
apiVersion: v1
kind: Service
metadata:
  name: stormgauge-collector-metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: stormgauge-collector }
  ports: [{ name: http, port: 4318 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stormgauge-collector
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: stormgauge-collector }
