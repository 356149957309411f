# Three shards of three members each. A cluster client starts from the host in the Secret carts-connection.
apiVersion: cache.keelhold.io/v1alpha1
kind: RedisCluster
metadata:
  name: carts
spec:
  shards: 3
  size: 3
