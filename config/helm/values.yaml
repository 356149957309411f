# The operator's image. The backup Jobs and the sidecars of a Redis run it too.
image:
  repository: @REPOSITORY@
  # The default is the chart's appVersion.
  tag: @TAG@
  # If this is set, it decides which image is pulled.
  digest: @DIGEST@
  pullPolicy: IfNotPresent
# These are for the operator's pods. A Redis has its own, in spec.pod.imagePullSecrets.
imagePullSecrets: []

# The namespaces to serve, which must exist. If this is empty, all namespaces are served.
watchNamespaces: []

# The operator's settings, named like its flags in camel case, such as `logLevel: debug` or `valkeyImage: ...`.
settings: @SETTINGS@
# Further environment variables, as in a container, such as OTEL_EXPORTER_OTLP_ENDPOINT.
extraEnv: []

# Failover needs a running operator, so keep a standby.
replicas: @REPLICAS@
# A CPU limit would slow down a failover.
resources: @RESOURCES@
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# The CRDs are upgraded with the chart, and `helm uninstall` leaves them.
crds:
  enabled: true
# These FlowSchemas reserve capacity in the API server for failover and leader election.
flowControl:
  enabled: true
# This NetworkPolicy is for an operator in a namespace that denies all other traffic.
networkPolicy:
  enabled: false
# This ConfigMap holds the dashboard, with the label by which Grafana's sidecar finds it.
dashboard:
  enabled: false
