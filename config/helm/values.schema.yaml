# `make chart` adds the operator's settings, and writes this schema as JSON. values.yaml describes the values.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
required: [image, replicas, podLabels, crds, flowControl, networkPolicy, dashboard]
definitions:
  labels: &labels
    type: object
    additionalProperties: {type: string}
  objects: &objects
    type: array
    items: {type: object}
  switch: &switch
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
properties:
  # A parent chart passes these two to every dependency.
  global: {type: object}
  enabled: {type: boolean}
  image:
    type: object
    additionalProperties: false
    required: [repository]
    properties:
      repository: {type: string, pattern: '^[^\s@]+$'}
      tag: {type: string, pattern: '^[\w.-]*$'}
      digest: {type: string, pattern: '^(sha256:[0-9a-f]{64})?$'}
      pullPolicy: {enum: [Always, IfNotPresent, Never]}
  imagePullSecrets: *objects
  watchNamespaces:
    type: array
    uniqueItems: true
    items: {type: string, pattern: '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'}
  settings:
    type: object
    additionalProperties: false
  extraEnv:
    type: array
    items: {type: object, required: [name]}
  replicas: {type: integer, minimum: 1}
  resources: {type: object}
  podLabels: *labels
  podAnnotations: *labels
  nodeSelector: *labels
  tolerations: *objects
  affinity: {type: object}
  priorityClassName: {type: string}
  crds: *switch
  flowControl: *switch
  networkPolicy: *switch
  dashboard: *switch
