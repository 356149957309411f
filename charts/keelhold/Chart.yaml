apiVersion: v2
name: keelhold
description: A Kubernetes operator that runs Redis and Valkey without losing data
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.29.0-0'
keywords:
- redis
- valkey
- sentinel
- operator
