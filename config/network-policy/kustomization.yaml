# For an operator in a namespace that denies everything else: kubectl apply -k config/network-policy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: keelhold-system
resources:
  - policy.yaml
