# Generated from operator/keelhold/api by `make manifests`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: redises.cache.keelhold.io
spec:
  group: cache.keelhold.io
  names:
    kind: Redis
    listKind: RedisList
    plural: redises
    singular: redis
    categories:
    - keelhold
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Engine
      type: string
      jsonPath: .spec.engine
      priority: 0
    - name: Size
      type: integer
      jsonPath: .spec.size
      priority: 0
    - name: Members
      type: integer
      jsonPath: .status.readyMembers
      priority: 0
    - name: Primary
      type: string
      jsonPath: .status.primary
      priority: 0
    - name: Image
      type: string
      jsonPath: .status.image
      priority: 1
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
      scale:
        specReplicasPath: .spec.size
        statusReplicasPath: .status.size
        labelSelectorPath: .status.selector
    schema:
      openAPIV3Schema:
        type: object
        description: A replicated Redis or Valkey group that fails over by itself.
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
              size:
                description: 'The number of members: one primary, and the rest replicas. Three survive the loss of any one.'
                maximum: 7
                minimum: 1
                type: integer
                format: int64
                default: 3
              persistence:
                properties:
                  size:
                    description: The size of each member's volume. Allow four times `maxmemory`. It can grow, and never shrink.
                    maxLength: 32
                    pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                    x-kubernetes-validations:
                    - message: 'a volume must hold at least 1Mi: give a unit, as in 2Gi'
                      rule: '!quantity(string(self)).isLessThan(quantity(''1Mi''))'
                    x-kubernetes-int-or-string: true
                    default: 2Gi
                  storageClassName:
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$
                    type: string
                    description: The StorageClass; by default the cluster's. It can change only until the first start.
                  whenDeleted:
                    description: What becomes of the data and its passwords when this object is deleted.
                    enum:
                    - Retain
                    - Delete
                    type: string
                    default: Retain
                  mode:
                    description: '`AppendOnly` logs each write to a volume. With `None` the data lives in the members'' memory
                      alone.'
                    enum:
                    - AppendOnly
                    - None
                    type: string
                    x-kubernetes-validations:
                    - message: 'the mode cannot change: create another Redis and move the data'
                      rule: self == oldSelf
                    default: AppendOnly
                type: object
                description: How the data is kept.
                default: {}
              failover:
                properties:
                  mode:
                    description: '`Quorum` stops writes before it would risk a confirmed one. `Available` keeps a lone survivor
                      writable.'
                    enum:
                    - Quorum
                    - Available
                    type: string
                    default: Quorum
                  afterSeconds:
                    description: How long a primary may be silent, or unable to write, before it is replaced. A dead one is
                      replaced at once.
                    maximum: 3600
                    minimum: 5
                    type: integer
                    format: int64
                    default: 5
                  replaceAfterSeconds:
                    description: How long a replica may be stranded on a node before it is rebuilt elsewhere. 0 means never.
                    minimum: 0
                    type: integer
                    format: int64
                    default: 1800
                type: object
                description: When a member is given up on.
                default: {}
              paused:
                description: The operator watches and reports, and changes nothing. There is no failover meanwhile.
                type: boolean
                default: false
              hibernated:
                description: No pod runs. The volumes, the Services and the passwords stay.
                type: boolean
                default: false
              engine:
                description: Which server to run. It cannot change, since neither reads the other's files.
                enum:
                - Valkey
                - Redis
                type: string
                x-kubernetes-validations:
                - message: 'the engine cannot change: create another Redis and move the data'
                  rule: self == oldSelf
                default: Valkey
              image:
                maxLength: 512
                pattern: ^\S*$
                type: string
                description: 'The server''s image: an official one from 7.2 on, or one built on it. By default the operator''s
                  choice at creation, which then stays. One that cannot read the data is refused.'
              resources:
                properties:
                  requests:
                    additionalProperties:
                      maxLength: 32
                      pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    description: 'What the scheduler sets aside, such as `cpu: 500m` and `memory: 1Gi`.'
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: 'memory must be at least 8Mi: write it like 512Mi, since 512m is half a byte'
                      rule: '!(''memory'' in self) || !quantity(string(self[''memory''])).isLessThan(quantity(''8Mi''))'
                  limits:
                    additionalProperties:
                      maxLength: 32
                      pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    description: The most that the container may use.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: 'memory must be at least 8Mi: write it like 512Mi, since 512m is half a byte'
                      rule: '!(''memory'' in self) || !quantity(string(self[''memory''])).isLessThan(quantity(''8Mi''))'
                type: object
                description: The server's CPU and memory. By default it requests 100m and 256Mi, with a limit of 512Mi or
                  the request, whichever is more. `maxmemory` is 40% of the memory limit, unless `config` sets it.
              config:
                additionalProperties:
                  maxLength: 4096
                  x-kubernetes-int-or-string: true
                description: 'Server directives, such as `maxmemory-policy: allkeys-lru`. They change live where the server
                  allows it. Those that the operator needs are refused by name.'
                maxProperties: 200
                type: object
                x-kubernetes-validations:
                - message: 'a key is not the name of a directive: use letters, digits and dashes, as in maxmemory-policy'
                  messageExpression: '''%s is not the name of a directive: use letters, digits and dashes, as in maxmemory-policy''.format([self.filter(name,
                    !name.matches(''^(?i)[a-z0-9][a-z0-9_.-]{0,99}$''))[0]])'
                  rule: '!self.exists(name, !name.matches(''^(?i)[a-z0-9][a-z0-9_.-]{0,99}$''))'
                - message: 'a key is set by the operator: remove it'
                  messageExpression: '''%s is set by the operator: remove it''.format([self.filter(name, name.matches(''^(?i)(include|loadmodule|rename-command|enable-(protected-configs|module-command)|daemonize|supervised|pidfile|logfile|dir|dbfilename|port|bind|protected-mode|unixsocket.*|tls-.*|rdma-.*|cluster-.*|shutdown-.*|user|aclfile|requirepass|(master|primary)(auth|user)|(replica|slave)of|min-(replicas|slaves)-.*|repl-ping-.*|repl-diskless-(load|sync-delay)|import-mode|(replica|slave)-(announce.*|read-only|serve-stale-data|ignore-.*)|append(only|dirname|filename)|aof-(timestamp-enabled|disable-auto-gc|use-rdb-preamble))$''))[0]])'
                  rule: '!self.exists(name, name.matches(''^(?i)(include|loadmodule|rename-command|enable-(protected-configs|module-command)|daemonize|supervised|pidfile|logfile|dir|dbfilename|port|bind|protected-mode|unixsocket.*|tls-.*|rdma-.*|cluster-.*|shutdown-.*|user|aclfile|requirepass|(master|primary)(auth|user)|(replica|slave)of|min-(replicas|slaves)-.*|repl-ping-.*|repl-diskless-(load|sync-delay)|import-mode|(replica|slave)-(announce.*|read-only|serve-stale-data|ignore-.*)|append(only|dirname|filename)|aof-(timestamp-enabled|disable-auto-gc|use-rdb-preamble))$''))'
                - message: 'a key is given twice, in different letter case: remove one'
                  rule: self.all(a, self.all(b, a == b || a.lowerAscii() != b.lowerAscii()))
                - message: appendfsync must be everysec or always, or no write is ever known to be on disk
                  rule: self.all(name, name.lowerAscii() != 'appendfsync' || string(self[name]).matches('^((?i)(everysec|always))$'))
                - message: 'maxmemory is not an amount of memory: write it like 100mb, 2gb or 1Gi'
                  rule: 'self.all(name, name.lowerAscii() != ''maxmemory'' || string(self[name]).matches(''^( *(([0-9]{1,18})(?:
                    *((?i:[kmg]b?|b)))?|([0-9]{1,18}(?:[.][0-9]+)?[KMGT]i)) *)$''))'
              pod:
                properties:
                  labels:
                    additionalProperties:
                      type: string
                    description: More labels for each pod.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: 'keelhold.io/* and app.kubernetes.io/managed-by belong to the operator: use other keys'
                      rule: self.all(key, !key.startsWith('keelhold.io/') && key != 'app.kubernetes.io/managed-by')
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations for each pod.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: 'keelhold.io/* and app.kubernetes.io/managed-by belong to the operator: use other keys'
                      rule: self.all(key, !key.startsWith('keelhold.io/') && key != 'app.kubernetes.io/managed-by')
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that a pod's node must have.
                    type: object
                  affinity:
                    description: As in a Pod. A `podAntiAffinity` replaces the default one, which prefers a host for each
                      member.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    description: As in a Pod.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  topologySpreadConstraints:
                    description: As in a Pod. They replace the default one, which prefers an even spread over zones. One with
                      no `labelSelector` selects the members.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  schedulerName:
                    type: string
                    description: The scheduler that places the pods.
                  priorityClassName:
                    type: string
                    description: The pods' PriorityClass.
                  runtimeClassName:
                    type: string
                    description: The pods' RuntimeClass.
                  imagePullSecrets:
                    description: Secrets with the credentials of the images' registries.
                    items:
                      properties:
                        name:
                          description: The name of an object in the same namespace.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  imagePullPolicy:
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                    description: When to pull the server's image.
                  serviceAccountName:
                    type: string
                    description: The pods' ServiceAccount. Its token is mounted only when this is set.
                  securityContext:
                    description: As in a Pod. Each key replaces its default; the defaults pass restricted Pod Security.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  containerSecurityContext:
                    description: As in a container, for the server's. Each key replaces its default.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  sidecars:
                    description: More containers. Each key of their `securityContext` replaces its restricted default.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  volumes:
                    description: More volumes, for the sidecars.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                description: Settings for the members' pods.
              service:
                properties:
                  aliases:
                    description: More Services for the primary. One that is taken from here and given to another Redis moves
                      with its clients.
                    items:
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                type: object
                description: The Services.
              backup:
                properties:
                  store:
                    properties:
                      url:
                        description: '`s3://bucket/prefix`, `gs://bucket/prefix` or `az://container/prefix`.'
                        maxLength: 512
                        pattern: ^(s3|gs|az)://[a-z0-9][-a-z0-9._]*(/[A-Za-z0-9_][-A-Za-z0-9._=]*)*/?$
                        type: string
                      endpoint:
                        maxLength: 512
                        pattern: ^(https?://([A-Za-z0-9][-A-Za-z0-9.]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[-A-Za-z0-9._]+)*/?)?$
                        type: string
                        description: The address of a store that is not the cloud's own, such as `https://s3.example.com`.
                      region:
                        maxLength: 64
                        pattern: ^[-A-Za-z0-9_]*$
                        type: string
                        description: The S3 bucket's region. By default us-east-1.
                      account:
                        maxLength: 64
                        pattern: ^[a-z0-9]+$
                        type: string
                        description: The Azure storage account.
                      credentialsSecret:
                        properties:
                          name:
                            description: The name of an object in the same namespace.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                        description: A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, GOOGLE_SERVICE_ACCOUNT_KEY,
                          or one of AZURE_STORAGE_ACCOUNT_KEY and AZURE_STORAGE_SAS_KEY.
                      cloudIdentity:
                        description: Use the identity that the cloud gives `pod.serviceAccountName`, in place of a Secret.
                        type: boolean
                        default: false
                      caSecret:
                        properties:
                          name:
                            description: The name of an object in the same namespace.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                        description: A Secret whose `ca.crt` the endpoint's certificate is also checked with.
                    required:
                    - url
                    type: object
                    description: Where backups and the log go.
                    x-kubernetes-validations:
                    - message: 'give either credentialsSecret or cloudIdentity: true'
                      rule: has(self.credentialsSecret) != (has(self.cloudIdentity) && self.cloudIdentity)
                    - message: an az:// url needs the storage account in `account`
                      rule: '!self.url.startsWith(''az:'') || has(self.account)'
                  schedule:
                    maxLength: 256
                    type: string
                    description: When to take a backup, in cron's five fields, such as `0 3 * * *`.
                  timeZone:
                    description: The zone of the schedule, such as `Europe/Berlin`.
                    maxLength: 64
                    type: string
                    default: UTC
                  suspend:
                    description: Take no scheduled backup.
                    type: boolean
                    default: false
                  continuous:
                    properties:
                      enabled:
                        description: Ship the primary's log, for recovery to any second. It adds a sidecar, so a change replaces
                          the pods.
                        type: boolean
                        default: false
                      maxBacklog:
                        description: How much of a member's volume old files may take while the store is away. Beyond it,
                          the archive gets a gap.
                        maxLength: 32
                        pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                        x-kubernetes-validations:
                        - message: 'a volume must hold at least 1Mi: give a unit, as in 2Gi'
                          rule: '!quantity(string(self)).isLessThan(quantity(''1Mi''))'
                        x-kubernetes-int-or-string: true
                        default: 1Gi
                    type: object
                    description: Recovery to any second.
                    default: {}
                  verify:
                    properties:
                      enabled:
                        description: Load each backup into a throwaway server, with the members' image and resources.
                        type: boolean
                        default: true
                    type: object
                    description: Proof that a backup restores.
                    default: {}
                  retention:
                    properties:
                      maxAge:
                        maxLength: 28
                        pattern: ^([0-9]{1,6}[dhms]){1,4}$
                        type: string
                        description: How far back to keep backups and the log, such as `7d`. By default nothing is deleted.
                      minCount:
                        description: How many good backups stay, however old.
                        maximum: 1000
                        minimum: 1
                        type: integer
                        format: int64
                        default: 3
                    type: object
                    description: What is deleted from the store, and when.
                    default: {}
                  finalBackup:
                    properties:
                      enabled:
                        description: Hold the Redis's deletion for one more backup. If that fails, the volumes stay.
                        type: boolean
                        default: false
                      timeout:
                        description: How long the deletion waits.
                        maxLength: 28
                        pattern: ^([0-9]{1,6}[dhms]){1,4}$
                        type: string
                        default: 10m
                    type: object
                    description: A backup before the Redis goes.
                    default: {}
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          maxLength: 32
                          pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: 'What the scheduler sets aside, such as `cpu: 500m` and `memory: 1Gi`.'
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: 'memory must be at least 8Mi: write it like 512Mi, since 512m is half a byte'
                          rule: '!(''memory'' in self) || !quantity(string(self[''memory''])).isLessThan(quantity(''8Mi''))'
                      limits:
                        additionalProperties:
                          maxLength: 32
                          pattern: ^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: The most that the container may use.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: 'memory must be at least 8Mi: write it like 512Mi, since 512m is half a byte'
                          rule: '!(''memory'' in self) || !quantity(string(self[''memory''])).isLessThan(quantity(''8Mi''))'
                    type: object
                    description: For the sidecar and the containers that talk to the store. By default 10m and 64Mi, with
                      a limit of 256Mi.
                required:
                - store
                type: object
                description: Backups, and recovery to any second.
              bootstrap:
                properties:
                  backup:
                    properties:
                      name:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: A RedisBackup in this namespace. With `source` it is looked up in the store, and is by
                          default the newest.
                      source:
                        properties:
                          namespace:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                            description: The namespace that it was in. By default this one.
                          name:
                            description: The name of the Redis. It need not exist any more.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          id:
                            maxLength: 64
                            pattern: ^[0-9a-f]{1,64}$
                            type: string
                            description: Its `status.backup.id`, where several have had that name.
                        required:
                        - name
                        type: object
                        description: Whose backup it is, when there is no RedisBackup object here.
                      store:
                        properties:
                          url:
                            description: '`s3://bucket/prefix`, `gs://bucket/prefix` or `az://container/prefix`.'
                            maxLength: 512
                            pattern: ^(s3|gs|az)://[a-z0-9][-a-z0-9._]*(/[A-Za-z0-9_][-A-Za-z0-9._=]*)*/?$
                            type: string
                          endpoint:
                            maxLength: 512
                            pattern: ^(https?://([A-Za-z0-9][-A-Za-z0-9.]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[-A-Za-z0-9._]+)*/?)?$
                            type: string
                            description: The address of a store that is not the cloud's own, such as `https://s3.example.com`.
                          region:
                            maxLength: 64
                            pattern: ^[-A-Za-z0-9_]*$
                            type: string
                            description: The S3 bucket's region. By default us-east-1.
                          account:
                            maxLength: 64
                            pattern: ^[a-z0-9]+$
                            type: string
                            description: The Azure storage account.
                          credentialsSecret:
                            properties:
                              name:
                                description: The name of an object in the same namespace.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                            description: A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, GOOGLE_SERVICE_ACCOUNT_KEY,
                              or one of AZURE_STORAGE_ACCOUNT_KEY and AZURE_STORAGE_SAS_KEY.
                          cloudIdentity:
                            description: Use the identity that the cloud gives `pod.serviceAccountName`, in place of a Secret.
                            type: boolean
                            default: false
                          caSecret:
                            properties:
                              name:
                                description: The name of an object in the same namespace.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                            description: A Secret whose `ca.crt` the endpoint's certificate is also checked with.
                        required:
                        - url
                        type: object
                        x-kubernetes-validations:
                        - message: 'give either credentialsSecret or cloudIdentity: true'
                          rule: has(self.credentialsSecret) != (has(self.cloudIdentity) && self.cloudIdentity)
                        - message: an az:// url needs the storage account in `account`
                          rule: '!self.url.startsWith(''az:'') || has(self.account)'
                        description: Where it is. By default the RedisBackup's store, or `spec.backup.store`.
                    type: object
                    x-kubernetes-validations:
                    - message: give name or source
                      rule: has(self.name) || has(self.source)
                    description: Start from a backup.
                  archive:
                    properties:
                      source:
                        properties:
                          namespace:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                            description: The namespace that it was in. By default this one.
                          name:
                            description: The name of the Redis. It need not exist any more.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          id:
                            maxLength: 64
                            pattern: ^[0-9a-f]{1,64}$
                            type: string
                            description: Its `status.backup.id`, where several have had that name.
                        required:
                        - name
                        type: object
                        description: Whose log it is.
                      store:
                        properties:
                          url:
                            description: '`s3://bucket/prefix`, `gs://bucket/prefix` or `az://container/prefix`.'
                            maxLength: 512
                            pattern: ^(s3|gs|az)://[a-z0-9][-a-z0-9._]*(/[A-Za-z0-9_][-A-Za-z0-9._=]*)*/?$
                            type: string
                          endpoint:
                            maxLength: 512
                            pattern: ^(https?://([A-Za-z0-9][-A-Za-z0-9.]*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[-A-Za-z0-9._]+)*/?)?$
                            type: string
                            description: The address of a store that is not the cloud's own, such as `https://s3.example.com`.
                          region:
                            maxLength: 64
                            pattern: ^[-A-Za-z0-9_]*$
                            type: string
                            description: The S3 bucket's region. By default us-east-1.
                          account:
                            maxLength: 64
                            pattern: ^[a-z0-9]+$
                            type: string
                            description: The Azure storage account.
                          credentialsSecret:
                            properties:
                              name:
                                description: The name of an object in the same namespace.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                            description: A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, GOOGLE_SERVICE_ACCOUNT_KEY,
                              or one of AZURE_STORAGE_ACCOUNT_KEY and AZURE_STORAGE_SAS_KEY.
                          cloudIdentity:
                            description: Use the identity that the cloud gives `pod.serviceAccountName`, in place of a Secret.
                            type: boolean
                            default: false
                          caSecret:
                            properties:
                              name:
                                description: The name of an object in the same namespace.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                            description: A Secret whose `ca.crt` the endpoint's certificate is also checked with.
                        required:
                        - url
                        type: object
                        x-kubernetes-validations:
                        - message: 'give either credentialsSecret or cloudIdentity: true'
                          rule: has(self.credentialsSecret) != (has(self.cloudIdentity) && self.cloudIdentity)
                        - message: an az:// url needs the storage account in `account`
                          rule: '!self.url.startsWith(''az:'') || has(self.account)'
                        description: Where it is. By default `spec.backup.store`, or the store of the source if that is in
                          this namespace.
                      target:
                        properties:
                          time:
                            format: date-time
                            type: string
                            description: Every write up to the end of this second, such as `2026-01-02T03:04:05Z`.
                          beforeLast:
                            type: string
                            description: Every write before the last FLUSHALL or FLUSHDB.
                            enum:
                            - Flush
                        type: object
                        x-kubernetes-validations:
                        - message: give only one of time and beforeLast
                          rule: '!has(self.time) || !has(self.beforeLast)'
                        description: Where to stop. By default at the latest write.
                    required:
                    - source
                    type: object
                    description: Start from the continuous archive.
                type: object
                x-kubernetes-validations:
                - message: give exactly one of backup and archive
                  rule: has(self.backup) != has(self.archive)
                description: The data to start with. It applies once, and is refused over volumes that hold data.
            type: object
            description: What you want.
            default: {}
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
              primary:
                type: string
                description: The member that takes writes, or that last did.
              writeQuorum:
                type: integer
                description: A write that `WAIT` confirms on this many replicas survives the loss of any minority.
                format: int64
              readyMembers:
                type: integer
                description: How many members are ready.
                format: int64
              size:
                type: integer
                description: How many members have a pod.
                format: int64
              selector:
                type: string
                description: The label selector of the members' pods.
              image:
                type: string
                description: The image that the primary runs. New members use it while `spec.image` is not set.
              databases:
                type: integer
                description: How many databases the primary has had. `config.databases` cannot go below it.
                format: int64
              config:
                additionalProperties:
                  type: string
                type: object
                description: The directives that new pods get, while the servers refuse `spec.config`.
              dataFormat:
                type: integer
                description: The RDB version that the primary writes.
                format: int64
              imageTrial:
                properties:
                  image:
                    description: The image that `spec.image` named.
                    type: string
                  revision:
                    description: A digest of all that went into the trial.
                    type: string
                  passed:
                    description: Whether its server can read the group's data.
                    type: boolean
                  message:
                    description: Why not.
                    type: string
                required:
                - image
                - revision
                - passed
                type: object
                description: The verdict on a new image, until the primary runs it.
              volumeSize:
                maxLength: 32
                type: string
                description: The largest size that a member's claim has been granted.
              members:
                description: Each member's state.
                items:
                  properties:
                    name:
                      description: The name of its pod and its claim.
                      type: string
                    role:
                      description: '`Replica` means attached to the primary and in sync.'
                      enum:
                      - Primary
                      - Replica
                      - None
                      type: string
                    ready:
                      description: Whether it has a role and its pod is Ready.
                      type: boolean
                    node:
                      type: string
                      description: The node that it runs on.
                  required:
                  - name
                  - role
                  - ready
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              aliases:
                description: The aliases that lead to this group.
                items:
                  type: string
                type: array
              backup:
                properties:
                  id:
                    type: string
                    description: This installation's folder in the store, below `<url>/<namespace>/<name>`.
                  lastBackup:
                    type: string
                    description: The newest RedisBackup that has completed.
                  lastSuccessTime:
                    format: date-time
                    type: string
                    description: When a backup last completed.
                  lastVerifiedTime:
                    format: date-time
                    type: string
                    description: When a backup last passed verification.
                  lastFailureTime:
                    format: date-time
                    type: string
                    description: When a backup or its verification last failed.
                  lastScheduleTime:
                    format: date-time
                    type: string
                    description: When the last scheduled backup was due.
                  nextScheduleTime:
                    format: date-time
                    type: string
                    description: When the next one is due.
                  recoverableFrom:
                    format: date-time
                    type: string
                    description: The first second that the archive can restore.
                  recoverableTo:
                    format: date-time
                    type: string
                    description: A second that the archive has reached. It is refreshed each minute while there are writes,
                      else each hour.
                  gaps:
                    description: The newest ten stretches between those two that cannot be restored.
                    items:
                      properties:
                        after:
                          description: The last second before it that can be restored.
                          format: date-time
                          type: string
                        before:
                          description: The first one after it.
                          format: date-time
                          type: string
                      required:
                      - after
                      - before
                      type: object
                    type: array
                type: object
                description: How the backups and the archive stand.
              bootstrap:
                properties:
                  restoredTo:
                    description: The second that the data is from. Before a flush, the second of that flush.
                    format: date-time
                    type: string
                  origin:
                    description: The backup or the timeline in the store.
                    type: string
                  claim:
                    description: The uid of the claim that it was restored to.
                    type: string
                required:
                - restoredTo
                - origin
                - claim
                type: object
                description: What `spec.bootstrap` restored.
              roles:
                properties:
                  revision:
                    description: Rises with each write, so that a former leader's next write fails.
                    type: integer
                    format: int64
                  history:
                    description: A random id that tells this group's data from any other's.
                    type: string
                  epoch:
                    description: The number of the latest promotion. No number is used twice.
                    type: integer
                    format: int64
                  size:
                    description: The size in force. It follows `spec.size` one member at a time.
                    minimum: 1
                    type: integer
                    format: int64
                  primary:
                    description: The process that was last chosen as primary.
                    properties:
                      name:
                        description: The member.
                        type: string
                      runId:
                        description: The server's `run_id`. Empty when the operator has not seen it.
                        type: string
                    required:
                    - name
                    type: object
                  voters:
                    description: Every other process that may have confirmed a write which no later stamp covers.
                    items:
                      description: One run of a member's server. A restart makes another, which has forgotten what was not
                        on disk.
                      properties:
                        name:
                          description: The member.
                          type: string
                        runId:
                          description: The server's `run_id`. Empty when the operator has not seen it.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  confirmed:
                    properties:
                      epoch:
                        description: The promotion that wrote the stamp.
                        type: integer
                        format: int64
                      seq:
                        description: The count of stamps since that promotion.
                        type: integer
                        format: int64
                    type: object
                    description: The latest stamp known to be on the primary and a write quorum. Absent until the group has
                      started.
                  electing:
                    description: Whether a change of primary has begun.
                    type: boolean
                  successor:
                    type: string
                    description: The member that a planned change of primary prefers.
                  deposed:
                    description: Whether the change of primary passes over the last one, which runs but cannot reach its replicas.
                    type: boolean
                  spentOverride:
                    type: string
                    description: The value of `keelhold.io/force-primary` that has been dealt with, and will not act again.
                  spentSwitchover:
                    type: string
                    description: The same for `keelhold.io/switchover`.
                  spentReplace:
                    type: string
                    description: The same for `keelhold.io/replace`.
                  hibernating:
                    description: Whether the members were stopped on purpose, so that losing the primary is no reason to fail
                      over.
                    type: boolean
                required:
                - history
                - size
                type: object
                description: The operator's record for failover. Do not edit it.
            type: object
            description: What the operator last saw and decided.
        x-kubernetes-validations:
        - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,46}[a-z0-9])?$')
          message: 'metadata.name is part of Service names: start it with a letter, use no dot, and keep it within 48 characters'
        - rule: '(has(self.spec.config) && ''databases'' in self.spec.config && string(self.spec.config[''databases'']).matches(''^[0-9]{1,9}$'')
            ? int(self.spec.config[''databases'']) : 16) >= (has(oldSelf.spec.config) && ''databases'' in oldSelf.spec.config
            && string(oldSelf.spec.config[''databases'']).matches(''^[0-9]{1,9}$'') ? int(oldSelf.spec.config[''databases''])
            : 16) || !has(oldSelf.status) || !has(oldSelf.status.databases) || (has(self.spec.config) && ''databases'' in
            self.spec.config && string(self.spec.config[''databases'']).matches(''^[0-9]{1,9}$'') ? int(self.spec.config[''databases''])
            : 16) >= oldSelf.status.databases'
          message: 'a server with fewer databases replays the commands of the others in database 0: keep the number or raise
            it'
          fieldPath: .spec.config.databases
        - rule: '!quantity(string(self.spec.persistence.size)).isLessThan(quantity(string(oldSelf.spec.persistence.size)))
            || (has(oldSelf.status) && has(oldSelf.status.volumeSize) && !quantity(string(self.spec.persistence.size)).isLessThan(quantity(oldSelf.status.volumeSize)))'
          message: 'a volume cannot shrink: keep the size or raise it'
          fieldPath: .spec.persistence.size
        - rule: '!has(oldSelf.status) || !has(oldSelf.status.primary) || (has(self.spec.persistence.storageClassName) ? self.spec.persistence.storageClassName
            : '''') == (has(oldSelf.spec.persistence.storageClassName) ? oldSelf.spec.persistence.storageClassName : '''')'
          message: 'the class cannot change once the volume is in use: create another object and move the data'
          fieldPath: .spec.persistence.storageClassName
        - rule: '!self.spec.hibernated || self.spec.persistence.mode != ''None'''
          message: 'with persistence.mode None this would lose the data: delete the Redis if you mean that'
          fieldPath: .spec.hibernated
        - rule: self.spec.persistence.mode != 'None' || !has(self.spec.backup) || !self.spec.backup.continuous.enabled
          message: 'this needs the log on a volume: remove it, or use persistence.mode AppendOnly'
          fieldPath: .spec.backup.continuous.enabled
        - rule: self.spec.persistence.mode != 'None' || !has(self.spec.bootstrap)
          message: 'this needs the log on a volume: remove it, or use persistence.mode AppendOnly'
          fieldPath: .spec.bootstrap
        - rule: '!has(self.spec.bootstrap) || (has(oldSelf.spec.bootstrap) && (!has(oldSelf.status) || !has(oldSelf.status.bootstrap)
            || self.spec.bootstrap == oldSelf.spec.bootstrap))'
          message: 'bootstrap applies once, to a new Redis: create another with it, and move the clients with service.aliases'
          fieldPath: .spec.bootstrap
        - rule: '!has(self.spec.service) || !has(self.spec.service.aliases) || ![''rw'', ''ro'', ''members''].exists(suffix,
            self.metadata.name + ''-'' + suffix in self.spec.service.aliases)'
          message: 'an alias has the name of one of this Redis''s own Services: remove it'
          fieldPath: .spec.service.aliases
