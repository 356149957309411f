{{/* Generated from config/ by `make chart`. */ -}}
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/name: keelhold
  name: keelhold-metrics
  namespace: {{ quote $.Release.Namespace }}
spec:
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
  selector:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: keelhold
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: webhook
    app.kubernetes.io/name: keelhold
  name: keelhold-webhook
  namespace: {{ quote $.Release.Namespace }}
spec:
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
  selector:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: keelhold
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: keelhold
  name: keelhold
  namespace: {{ quote $.Release.Namespace }}
spec:
  replicas: {{ toJson .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/component: operator
      app.kubernetes.io/name: keelhold
  template:
    metadata:
      labels: {{ toJson (merge (dict "app.kubernetes.io/component" "operator" "app.kubernetes.io/name" "keelhold") .Values.podLabels) }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      containers:
      - args:
        - run
        env: {{ include "keelhold.env" . }}
        image: {{ include "keelhold.image" . | quote }}
        imagePullPolicy: {{ toJson .Values.image.pullPolicy }}
        lifecycle:
          preStop:
            exec:
              command:
              - sleep
              - '3'
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 5
        name: operator
        ports:
        - containerPort: 8081
          name: health
        - containerPort: 8443
          name: metrics
        - containerPort: 9443
          name: webhook
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
          timeoutSeconds: 3
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          failureThreshold: 60
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 2
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: keelhold
      terminationGracePeriodSeconds: 15
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: operator
            app.kubernetes.io/name: keelhold
        matchLabelKeys:
        - pod-template-hash
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      priorityClassName: {{ toJson .Values.priorityClassName }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: keelhold
  namespace: {{ quote $.Release.Namespace }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: operator
      app.kubernetes.io/name: keelhold
  unhealthyPodEvictionPolicy: AlwaysAllow
