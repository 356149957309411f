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
