image: ""
auth:
  password: ""
secretAnnotations: {}
sentinel:
  service:
    annotations: {}
