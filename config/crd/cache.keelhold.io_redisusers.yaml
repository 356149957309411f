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
        description: A RedisUser creates an ACL user on every member of a Redis or RedisCluster, and a Secret with its login.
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
                description: A Secret that holds a password of your choice. By default the operator generates a password,
                  and generates a new one whenever the annotation `keelhold.io/rotate-password` on this Redis or RedisUser
                  changes.
                properties:
                  name:
                    description: The name of the referenced object, which must be in the same namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                  key:
                    description: The key in the Secret that holds the password.
                    maxLength: 253
                    pattern: ^[-A-Za-z0-9_.]+$
                    type: string
                    default: password
                required:
                - name
                type: object
              rotation:
                description: Controls how long the previous password keeps working after the password changes.
                properties:
                  overlap:
                    description: How long the previous password or CA stays valid after the connection Secret has the new
                      one, such as `30m` or `1h`. A change to this field also applies to a rotation that is in progress.
                    maxLength: 28
                    pattern: ^([0-9]{1,6}[dhms]){1,4}$
                    type: string
                    default: 1h
                type: object
                default: {}
              allowConfigGet:
                type: boolean
                description: If true, the user may run `CONFIG GET`, whatever its rules say. That reveals the replication
                  password, and during an import the source's password. With the replication password, a client can copy all
                  the data, count as a replica in `WAIT`, and promote a replica, so confirmed writes can be lost. Set this
                  only for a client that you trust as much as the operator. The cluster administrator can forbid it.
              redisRef:
                description: The Redis or RedisCluster in which the user is created. This field cannot change.
                properties:
                  name:
                    description: The name of the referenced object, which must be in the same namespace.
                    maxLength: 253
                    minLength: 1
                    type: string
                  kind:
                    description: 'The kind of the referenced object: `Redis` or `RedisCluster`.'
                    enum:
                    - Redis
                    - RedisCluster
                    type: string
                    default: Redis
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: 'redisRef and the username cannot change: create another RedisUser instead'
                  rule: self == oldSelf
              username:
                maxLength: 128
                pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.@+:]*$
                type: string
                description: The name with which the user logs in. The default is the name of this RedisUser. The username
                  cannot change.
              rules:
                description: The user's ACL rules, one in each item, such as `~session:*` and `+@read`. A user without rules
                  can log in but cannot do anything else.
                items:
                  maxLength: 256
                  pattern: ^((~|&|%(R|W|RW|WR)~)[^\x00-\x20\x7f]*|[-+](@[-A-Za-z0-9_.]+|[-A-Za-z0-9_.]+([|][-A-Za-z0-9_.]+)?)|db=[0-9]+(,[0-9]+)*|(all|reset)(keys|channels|dbs)|(all|no)commands|[(]((~|&|%(R|W|RW|WR)~)[^\x00-\x20\x7f()"'\\]*|[-+](@[-A-Za-z0-9_.]+|[-A-Za-z0-9_.]+([|][-A-Za-z0-9_.]+)?)|db=[0-9]+(,[0-9]+)*|(all|reset)(keys|channels|dbs)|(all|no)commands)(
                    ((~|&|%(R|W|RW|WR)~)[^\x00-\x20\x7f()"'\\]*|[-+](@[-A-Za-z0-9_.]+|[-A-Za-z0-9_.]+([|][-A-Za-z0-9_.]+)?)|db=[0-9]+(,[0-9]+)*|(all|reset)(keys|channels|dbs)|(all|no)commands))*[)])$
                  type: string
                maxItems: 128
                type: array
              connectionSecret:
                description: Settings for the Secret `<redis>-user-<name>`, from which applications read the address and this
                  user's login. `<name>` is the name of this RedisUser.
                properties:
                  extraKeys:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    description: 'Additional keys for the connection Secret, such as `REDIS_URL: "{uri}/2"`. In each value,
                      the operator replaces `{host}`, `{port}`, `{username}`, `{password}`, `{uri}` and `{readHost}` with
                      the connection details.'
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: 'a key is invalid or reserved: use only letters, digits, ''-'', ''_'' and ''.'', and do not
                        use the keys that the operator writes (host, port, username, password, uri, ca.crt, tls.crt, tls.key)'
                      rule: self.all(key, key.matches('^[A-Za-z0-9_][-A-Za-z0-9_.]{0,252}$') && !(key in ['host', 'port',
                        'username', 'password', 'uri', 'ca.crt', 'tls.crt', 'tls.key']))
                type: object
            required:
            - redisRef
            type: object
            description: The Redis in which to create the ACL user, and that user's name, password and permissions.
          status:
            properties:
              observedGeneration:
                type: integer
                description: The `metadata.generation` that this status describes. If it is lower than the object's generation,
                  the operator has not yet processed the latest spec.
                format: int64
              lastHandledReconcileAt:
                type: string
                description: The value that the annotation `keelhold.io/reconcile-at` had at the last reconcile. Change that
                  annotation to request a reconcile, and wait for the same value to appear here.
              conditions:
                description: The object's conditions. `Ready` is always present. `Reconciling` (work remains) and `Stalled`
                  (the spec must be changed) are present only while they are true. A kind may add other conditions.
                items:
                  description: One aspect of the object's state, in the standard Kubernetes condition format.
                  properties:
                    type:
                      description: The name of the condition, such as `Ready`.
                      type: string
                    status:
                      description: 'Whether the condition is currently true: `True`, `False` or `Unknown`.'
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause of the condition's status, as one CamelCase word that programs can match.
                      type: string
                    message:
                      description: An explanation of the condition's status for people, with what to do about it.
                      type: string
                    observedGeneration:
                      type: integer
                      description: The `metadata.generation` of the object when the operator set this condition.
                      format: int64
                    lastTransitionTime:
                      format: date-time
                      type: string
                      description: The time at which the condition's `status` last changed.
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
                description: The time at which the last of the user's previous passwords stops working.
              username:
                type: string
                description: The name with which the user logs in.
              secretName:
                type: string
                description: The name of the connection Secret, from which applications read the address and this user's login.
            type: object
            description: Whether the ACL user is ready, and which Secret holds its login.
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: 'metadata.name is too long: the name is used as a label value, so it must have at most 63 characters'
        - rule: '(has(self.spec.username) ? self.spec.username : self.metadata.name) != ''default'' && !(has(self.spec.username)
            ? self.spec.username : self.metadata.name).startsWith(''keelhold-'')'
          message: 'the usernames default and keelhold-* belong to the operator: set another spec.username. To configure the
            user default, use spec.auth of the Redis'
          fieldPath: .spec.username
        - rule: '(has(self.spec.username) ? self.spec.username : self.metadata.name) == (has(oldSelf.spec.username) ? oldSelf.spec.username
            : self.metadata.name)'
          message: 'redisRef and the username cannot change: create another RedisUser instead'
          fieldPath: .spec.username
