{{/* Generated from config/ by `make chart`. */ -}}
{{ if .Values.flowControl.enabled }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  labels:
    app.kubernetes.io/name: keelhold
  name: keelhold-failover
spec:
  distinguisherMethod:
    type: ByNamespace
  matchingPrecedence: 850
  priorityLevelConfiguration:
    name: keelhold-failover
  rules:
  - resourceRules:
    - apiGroups:
      - cache.keelhold.io
      namespaces:
      - '*'
      resources:
      - redises/status
      verbs:
      - update
    - apiGroups:
      - cache.keelhold.io
      namespaces:
      - '*'
      resources:
      - redises
      verbs:
      - get
    - apiGroups:
      - ''
      namespaces:
      - '*'
      resources:
      - pods
      verbs:
      - get
    - apiGroups:
      - ''
      namespaces:
      - '*'
      resources:
      - services
      verbs:
      - get
      - patch
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: keelhold
        namespace: {{ quote $.Release.Namespace }}
{{ end }}
{{ if .Values.flowControl.enabled }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  labels:
    app.kubernetes.io/name: keelhold
  name: keelhold-leader-election
spec:
  matchingPrecedence: 850
  priorityLevelConfiguration:
    name: keelhold-leader-election
  rules:
  - resourceRules:
    - apiGroups:
      - coordination.k8s.io
      namespaces:
      - '*'
      resources:
      - leases
      verbs:
      - get
      - create
      - update
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: keelhold
        namespace: {{ quote $.Release.Namespace }}
{{ end }}
{{ if .Values.flowControl.enabled }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  labels:
    app.kubernetes.io/name: keelhold
  name: keelhold-failover
spec:
  limited:
    borrowingLimitPercent: 100
    lendablePercent: 0
    limitResponse:
      queuing:
        handSize: 8
        queueLengthLimit: 100
        queues: 64
      type: Queue
    nominalConcurrencyShares: 15
  type: Limited
{{ end }}
{{ if .Values.flowControl.enabled }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  labels:
    app.kubernetes.io/name: keelhold
  name: keelhold-leader-election
spec:
  limited:
    borrowingLimitPercent: 0
    lendablePercent: 0
    limitResponse:
      queuing:
        handSize: 1
        queueLengthLimit: 50
        queues: 1
      type: Queue
    nominalConcurrencyShares: 2
  type: Limited
{{ end }}
