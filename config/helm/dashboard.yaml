{{ if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: keelhold-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    grafana_dashboard: "1"
data:
  keelhold.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{ end }}
