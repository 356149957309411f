apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: keelhold
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: keelhold
      app.kubernetes.io/component: operator
  policyTypes: [Ingress, Egress]
  ingress:
    # Health, metrics and admission. From anywhere, since no selector can name the API server.
    - ports:
        - {protocol: TCP, port: 8081}
        - {protocol: TCP, port: 8443}
        - {protocol: TCP, port: 9443}
  egress:
    # The API server.
    - ports:
        - {protocol: TCP, port: 443}
        - {protocol: TCP, port: 6443}
    # DNS.
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
        - {protocol: UDP, port: 5353}
        - {protocol: TCP, port: 5353}
    # The members, and their sidecars.
    - to:
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: keelhold.io/redis, operator: Exists}
      ports:
        - {protocol: TCP, port: 6379}
        - {protocol: TCP, port: 6380}
        - {protocol: TCP, port: 16390}
    # The source of an import, and its Sentinel. Add a source's other ports, or remove this if you import nothing.
    - ports:
        - {protocol: TCP, port: 6379}
        - {protocol: TCP, port: 6380}
        - {protocol: TCP, port: 26379}
    # A collector of traces in the cluster.
    - to:
        - namespaceSelector: {}
      ports:
        - {protocol: TCP, port: 4317}
        - {protocol: TCP, port: 4318}
