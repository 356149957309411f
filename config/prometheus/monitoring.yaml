apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: keelhold-monitoring
rules:
  # Server-side apply names the object even when it creates it, so create can be limited by name.
  - apiGroups: [monitoring.coreos.com]
    resources: [prometheusrules, servicemonitors]
    resourceNames: [keelhold, keelhold-servers]
    verbs: [get, create, patch, delete]
  # The metrics Service owns these objects, so that they are deleted when the operator is uninstalled.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [keelhold-metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: keelhold-monitoring
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: keelhold-monitoring
subjects:
  - kind: ServiceAccount
    name: keelhold
