apiVersion: v2
name: redis
version: 1.0.0
description: >-
  Stands in for a Bitnami release with Sentinel, whose images are not available to the tests. It has the same object
  names, ports and labels, announces host names as that chart does, and takes the values that the move sets.
