# It reads and writes sessions, and finds its login in the Secret shop-user-portal.
apiVersion: cache.keelhold.io/v1alpha1
kind: RedisUser
metadata:
  name: portal
spec:
  redisRef: {name: shop}
  rules: ["~session:*", "+@read", "+@write", "+@connection", "-@dangerous"]
