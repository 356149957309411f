apiVersion: apps/v1
kind: Deployment
metadata:
  name: keelhold
  labels:
    app.kubernetes.io/name: keelhold
    app.kubernetes.io/component: operator
spec:
  # Failover needs a running operator, so a standby waits on another host.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: keelhold
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: keelhold
        app.kubernetes.io/component: operator
    spec:
      serviceAccountName: keelhold
      # A Service named keelhold-something would otherwise set KEELHOLD_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: keelhold
              app.kubernetes.io/component: operator
      containers:
        - name: operator
          image: localhost/keelhold:0.1.0
          imagePullPolicy: IfNotPresent
          args: [run]
          env:
            - name: RELATED_IMAGE_VALKEY
              value: docker.io/valkey/valkey:9.1.5
            - name: RELATED_IMAGE_REDIS
              value: docker.io/library/redis:8.8.4
            - name: RELATED_IMAGE_ARCHIVE
              value: localhost/keelhold:0.1.0
            - name: RELATED_IMAGE_EXPORTER
              value: docker.io/oliver006/redis_exporter:v1.99.0
            - name: RELATED_IMAGE_MYSQL
              value: docker.io/library/mysql:8.4
            - name: RELATED_IMAGE_APPS
              value: localhost/keelhold-apps:0.1.0
          ports:
            - name: health
              containerPort: 8081
            - name: metrics
              containerPort: 8443
            - name: webhook
              containerPort: 9443
          lifecycle:
            # Admission calls keep coming until the Service has dropped this pod on every node.
            preStop:
              exec:
                command: [sleep, "3"]
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 3
          # There is no CPU limit, because throttling would slow down a failover.
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
