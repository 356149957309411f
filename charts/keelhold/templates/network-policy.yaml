{{/* Generated from config/ by `make chart`. */ -}}
{{ if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: keelhold
  namespace: {{ quote $.Release.Namespace }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: keelhold
      app.kubernetes.io/component: operator
  policyTypes:
  - Ingress
  - Egress
  ingress:
  - ports:
    - protocol: TCP
      port: 8081
    - protocol: TCP
      port: 8443
    - protocol: TCP
      port: 9443
  egress:
  - ports:
    - protocol: TCP
      port: 443
    - protocol: TCP
      port: 6443
  - ports:
    - protocol: UDP
      port: 53
    - protocol: TCP
      port: 53
    - protocol: UDP
      port: 5353
    - protocol: TCP
      port: 5353
  - to:
    - namespaceSelector: {}
      podSelector:
        matchExpressions:
        - key: keelhold.io/redis
          operator: Exists
    ports:
    - protocol: TCP
      port: 6379
    - protocol: TCP
      port: 6380
    - protocol: TCP
      port: 16390
  - ports:
    - protocol: TCP
      port: 6379
    - protocol: TCP
      port: 6380
    - protocol: TCP
      port: 26379
  - to:
    - namespaceSelector: {}
    ports:
    - protocol: TCP
      port: 4317
    - protocol: TCP
      port: 4318
{{ end }}
