{{/* Generated from config/ by `make chart`. */ -}}
{{ define "keelhold.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{ define "keelhold.env" -}}
{{- $values := include "keelhold.defaultEnv" . | fromYaml }}
{{- $_ := set $values "RELATED_IMAGE_ARCHIVE" (include "keelhold.image" .) }}
{{- $_ := set $values "RELATED_IMAGE_APPS" (printf "%s-apps:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion)) }}
{{- with .Values.watchNamespaces }}{{ $_ := set $values "WATCH_NAMESPACE" (join "," .) }}{{ end }}
{{- $variables := include "keelhold.variables" . | fromYaml }}
{{- range $name, $value := .Values.settings }}
{{- /* toString would write a large number with an exponent. */}}
{{- $_ := set $values (get $variables $name) (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- end }}
{{- range .Values.extraEnv }}{{ $_ := unset $values .name }}{{ end }}
{{- $env := list }}
{{- range $name, $value := $values }}{{ $env = append $env (dict "name" $name "value" $value) }}{{ end }}
{{- concat $env (.Values.extraEnv | default list) | toJson }}
{{- end }}

{{ define "keelhold.namespaceSelector" -}}
{{- with .Values.watchNamespaces }}
{{- dict "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .)) | toJson }}
{{- else }}{}{{ end }}
{{- end }}

{{ define "keelhold.defaultEnv" -}}
RELATED_IMAGE_VALKEY: docker.io/valkey/valkey:9.1.5
RELATED_IMAGE_REDIS: docker.io/library/redis:8.8.4
RELATED_IMAGE_EXPORTER: docker.io/oliver006/redis_exporter:v1.99.0
RELATED_IMAGE_MYSQL: docker.io/library/mysql:8.4
{{- end }}

{{ define "keelhold.variables" -}}
visitors: KEELHOLD_VISITORS
valkeyImage: RELATED_IMAGE_VALKEY
redisImage: RELATED_IMAGE_REDIS
mysqlImage: RELATED_IMAGE_MYSQL
appsImage: RELATED_IMAGE_APPS
leaseSeconds: KEELHOLD_LEASE_SECONDS
metrics: KEELHOLD_METRICS
monitors: KEELHOLD_MONITORS
monitorLabels: KEELHOLD_MONITOR_LABELS
monitorTokenSecret: KEELHOLD_MONITOR_TOKEN_SECRET
monitorCaSecret: KEELHOLD_MONITOR_CA_SECRET
webhookCertificateSeconds: KEELHOLD_WEBHOOK_CERTIFICATE_SECONDS
certificateSeconds: KEELHOLD_CERTIFICATE_SECONDS
clusterDomain: KEELHOLD_CLUSTER_DOMAIN
allowedImages: KEELHOLD_ALLOWED_IMAGES
allowPrivilegedPods: KEELHOLD_ALLOW_PRIVILEGED_PODS
allowConfigGet: KEELHOLD_ALLOW_CONFIG_GET
workers: KEELHOLD_WORKERS
resyncSeconds: KEELHOLD_RESYNC_SECONDS
logLevel: KEELHOLD_LOG_LEVEL
logFormat: KEELHOLD_LOG_FORMAT
patchUpdates: KEELHOLD_PATCH_UPDATES
patchUpdatesAtOnce: KEELHOLD_PATCH_UPDATES_AT_ONCE
backupJobsAtOnce: KEELHOLD_BACKUP_JOBS_AT_ONCE
exporterImage: RELATED_IMAGE_EXPORTER
{{- end }}
