# Generated from operator/keelhold/api by `make manifests`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: redisusers.cache.keelhold.io
spec:
  group: cache.keelhold.io
  names:
    kind: RedisUser
    listKind: RedisUserList
    plural: redisusers
    singular: redisuser
    categories:
    - keelhold
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Redis
      type: string
      jsonPath: .spec.redisRef.name
      priority: 0
    - name: Username
      type: string
      jsonPath: .status.username
      priority: 0
    - name: Secret
      type: string
      jsonPath: .status.secretName
      priority: 0
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      priority: 0
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
      priority: 0
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
      priority: 0
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        description: An ACL user on every member of a Redis, with a connection Secret of its own.
        required:
        - spec
        properties:
          apiVersion:
            type: string
            description: The version of this object's schema.
          kind:
            type: string
            description: The kind of this object.
          metadata:
            type: object
          spec:
            properties:
              passwordSecret:
                properties:
                  name:
                    description: The name of an object in the same namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                  key:
                    description: The key that holds the password.
                    maxLength: 253
                    pattern: ^[-A-Za-z0-9_.]+$
                    type: string
                    default: password
                required:
                - name
                type: object
                description: Your own password. By default one is generated, and anew at each `keelhold.io/rotate-password`
                  annotation.
              rotation:
                properties:
                  overlap:
                    description: How long the former one still works, from when the connection Secret has the new one. A change
                      acts at once.
                    maxLength: 28
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                    default: 1h
                type: object
                description: What happens when the password changes.
                default: {}
              redisRef:
                properties:
                  name:
                    description: The name of an object in the same namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
                description: The Redis that it logs in to.
                x-kubernetes-validations:
                - message: 'it cannot change: create another RedisUser'
                  rule: self == oldSelf
              username:
                maxLength: 128
                pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.@+:]*$
                type: string
                description: Its name in the server. By default this object's name. It cannot change.
              rules:
                description: ACL rules, one in each item, such as `~session:*` and `+@read`. With none it can only log in.
                items:
                  maxLength: 256
                  pattern: ^((~|&|%(R|W|RW|WR)~)[^\x00-\x20\x7f]*|[-+](@[-A-Za-z0-9_.]+|[-A-Za-z0-9_.]+([|][-A-Za-z0-9_.]+)?)|db=[0-9]+(,[0-9]+)*|(all|reset)(keys|channels|dbs)|(all|no)commands|[(]((~|&|%(R|W|RW|WR)~)[^\x00-\x20\x7f()"'\\]*|[-+](@[-A-Za-z0-9_.]+|[-A-Za-z0-9_.]+([|][-A-Za-z0-9_.]+)?)|db=[0-9]+(,[0-9]+)*|(all|reset)(keys|channels|dbs)|(all|no)commands)(
                    ((~|&|%(R|W|RW|WR)~)[^\x00-\x20\x7f()"'\\]*|[-+](@[-A-Za-z0-9_.]+|[-A-Za-z0-9_.]+([|][-A-Za-z0-9_.]+)?)|db=[0-9]+(,[0-9]+)*|(all|reset)(keys|channels|dbs)|(all|no)commands))*[)])$
                  type: string
                maxItems: 128
                type: array
              connectionSecret:
                properties:
                  extraKeys:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: More keys. In a value, `{host}`, `{port}`, `{username}`, `{password}`, `{uri}` and `{readHost}`
                      are filled in.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: use keys of letters, digits and - _ . other than host, port, username, password, uri, ca.crt,
                        tls.crt, tls.key
                      rule: self.all(key, key.matches('^[A-Za-z0-9_][-A-Za-z0-9_.]{0,252}$') && !(key in ['host', 'port',
                        'username', 'password', 'uri', 'ca.crt', 'tls.crt', 'tls.key']))
                type: object
                description: Its Secret, `<redis>-user-<this object's name>`.
            required:
            - redisRef
            type: object
            description: What you want.
          status:
            properties:
              observedGeneration:
                type: integer
                description: The generation of the spec that this status describes.
                format: int64
              lastHandledReconcileAt:
                type: string
                description: The value of the annotation `keelhold.io/reconcile-at` when the operator last looked.
              conditions:
                description: '`Ready` always; `Reconciling` and `Stalled` while they hold; and those of the kind.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, as one word that programs can match.
                      type: string
                    message:
                      description: Why, for people, with what they can do about it.
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation of the spec that it describes.
                      format: int64
                    lastTransitionTime:
                      format: date-time
                      type: string
                      description: When `status` last changed.
                  required:
                  - type
                  - status
                  - reason
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              overlapEndTime:
                format: date-time
                type: string
                description: When the last former password stops working.
              username:
                type: string
                description: Its name in the server.
              secretName:
                type: string
                description: The Secret that applications read.
            type: object
            description: What the operator last saw and decided.
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: 'metadata.name is too long: it becomes a label''s value: keep it within 63 characters'
        - rule: '(has(self.spec.username) ? self.spec.username : self.metadata.name) != ''default'' && !(has(self.spec.username)
            ? self.spec.username : self.metadata.name).startsWith(''keelhold-'')'
          message: 'default and keelhold-* belong to the operator: give another spec.username, or use the Redis''s spec.auth'
          fieldPath: .spec.username
        - rule: '(has(self.spec.username) ? self.spec.username : self.metadata.name) == (has(oldSelf.spec.username) ? oldSelf.spec.username
            : self.metadata.name)'
          message: 'it cannot change: create another RedisUser'
          fieldPath: .spec.username
