{{- $name := printf "%s-redis" .Release.Name }}
{{- $domain := printf "%s-headless.%s.svc" $name .Release.Namespace }}
{{- $labels := dict "app.kubernetes.io/name" "redis" "app.kubernetes.io/instance" .Release.Name | toJson }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  annotations: {{ toJson .Values.secretAnnotations }}
stringData:
  redis-password: {{ quote .Values.auth.password }}
{{- range list $name (printf "%s-headless" $name) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ . }}
  labels: {{ $labels }}
  annotations: {{ eq . $name | ternary $.Values.sentinel.service.annotations dict | toJson }}
spec:
  {{- if ne . $name }}
  clusterIP: None
  publishNotReadyAddresses: true
  {{- end }}
  selector: {{ $labels }}
  ports:
    - {name: tcp-redis, port: 6379}
    - {name: tcp-sentinel, port: 26379}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-node
spec:
  replicas: 3
  podManagementPolicy: Parallel
  serviceName: {{ $name }}-headless
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        {{- range list "redis" "sentinel" }}
        - name: {{ . }}
          image: {{ $.Values.image }}
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ $name }}, key: redis-password}
          command:
            - sh
            - -c
            - |
              self=$(uname -n).{{ $domain }} first={{ $name }}-node-0.{{ $domain }}
              until getent hosts "$first" && getent hosts "$self"; do sleep 0.5; done
              cd /tmp
              echo "requirepass $PASSWORD" >conf
              {{- if eq . "redis" }}
              printf '%s\n' "masterauth $PASSWORD" "replica-announce-ip $self" 'appendonly yes' 'repl-diskless-sync-delay 0' >>conf
              [ "$self" = "$first" ] || echo "replicaof $first 6379" >>conf
              exec redis-server conf
              {{- else }}
              printf 'sentinel %s\n' 'resolve-hostnames yes' 'announce-hostnames yes' "announce-ip $self" \
                "monitor mymaster $first 6379 2" "auth-pass mymaster $PASSWORD" 'down-after-milliseconds mymaster 60000' >>conf
              exec redis-server conf --sentinel
              {{- end }}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        {{- end }}
