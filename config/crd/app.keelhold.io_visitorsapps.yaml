# Generated from operator/keelhold/api by `make manifests`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: visitorsapps.app.keelhold.io
spec:
  group: app.keelhold.io
  names:
    kind: VisitorsApp
    listKind: VisitorsAppList
    plural: visitorsapps
    singular: visitorsapp
    categories:
    - keelhold
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Size
      type: integer
      jsonPath: .spec.size
      priority: 0
    - name: Backends
      type: integer
      jsonPath: .status.readyBackends
      priority: 0
    - name: Port
      type: integer
      jsonPath: .status.nodePort
      priority: 0
    - name: Title
      type: string
      jsonPath: .spec.title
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
        description: 'A web application in three tiers: a frontend, a backend and MySQL.'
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
                description: The number of backend pods.
                maximum: 1000
                minimum: 0
                type: integer
                format: int64
                default: 1
              title:
                description: The page's title, shown as it is typed.
                maxLength: 2000
                type: string
                x-kubernetes-validations:
                - message: 'text cannot hold a NUL character: remove it'
                  rule: '!self.contains(''\u0000'')'
                default: Visitors
              frontend:
                properties:
                  image:
                    maxLength: 512
                    pattern: ^\S*$
                    type: string
                    description: The image. By default Keelhold's own app.
                  port:
                    description: The port that it listens on, and its Service's.
                    maximum: 65535
                    minimum: 1
                    type: integer
                    format: int64
                    default: 3000
                  env:
                    description: More environment variables.
                    items:
                      properties:
                        name:
                          description: The variable's name.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                        value:
                          type: string
                          description: 'As in a container: `$(NAME)` stands for an earlier variable, or for one that the operator
                            sets.'
                        valueFrom:
                          properties:
                            secretKeyRef:
                              properties:
                                name:
                                  description: The name of an object in the same namespace.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                key:
                                  description: One of its keys.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                optional:
                                  type: boolean
                                  description: Whether the container may start without it.
                              required:
                              - name
                              - key
                              type: object
                              description: A key of a Secret.
                            configMapKeyRef:
                              properties:
                                name:
                                  description: The name of an object in the same namespace.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                key:
                                  description: One of its keys.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                optional:
                                  type: boolean
                                  description: Whether the container may start without it.
                              required:
                              - name
                              - key
                              type: object
                              description: A key of a ConfigMap.
                            fieldRef:
                              properties:
                                fieldPath:
                                  description: Such as `status.podIP`.
                                  maxLength: 400
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              description: A field of the pod.
                          type: object
                          x-kubernetes-validations:
                          - message: give exactly one of secretKeyRef, configMapKeyRef and fieldRef
                            rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef)].exists_one(given,
                              given)'
                          description: Where to read the value, in place of `value`.
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: give value or valueFrom
                        rule: '!has(self.value) || !has(self.valueFrom)'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: 'the operator sets REACT_APP_TITLE, PORT, KEELHOLD_APP: use other names'
                      rule: self.all(v, !(v.name in ['REACT_APP_TITLE', 'PORT', 'KEELHOLD_APP']))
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
                    description: CPU and memory. With none given, a small request and a memory limit.
                  runAsUser:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: The user id, for an image that needs its own.
                    format: int64
                  nodePort:
                    maximum: 65535
                    minimum: 1
                    type: integer
                    description: The port that every node opens for it. By default the cluster allocates one.
                    format: int64
                type: object
                description: The tier that serves the page.
                default: {}
              backend:
                properties:
                  image:
                    maxLength: 512
                    pattern: ^\S*$
                    type: string
                    description: The image. By default Keelhold's own app.
                  port:
                    description: The port that it listens on, and its Service's.
                    maximum: 65535
                    minimum: 1
                    type: integer
                    format: int64
                    default: 8000
                  env:
                    description: More environment variables.
                    items:
                      properties:
                        name:
                          description: The variable's name.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                        value:
                          type: string
                          description: 'As in a container: `$(NAME)` stands for an earlier variable, or for one that the operator
                            sets.'
                        valueFrom:
                          properties:
                            secretKeyRef:
                              properties:
                                name:
                                  description: The name of an object in the same namespace.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                key:
                                  description: One of its keys.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                optional:
                                  type: boolean
                                  description: Whether the container may start without it.
                              required:
                              - name
                              - key
                              type: object
                              description: A key of a Secret.
                            configMapKeyRef:
                              properties:
                                name:
                                  description: The name of an object in the same namespace.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                key:
                                  description: One of its keys.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                optional:
                                  type: boolean
                                  description: Whether the container may start without it.
                              required:
                              - name
                              - key
                              type: object
                              description: A key of a ConfigMap.
                            fieldRef:
                              properties:
                                fieldPath:
                                  description: Such as `status.podIP`.
                                  maxLength: 400
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              description: A field of the pod.
                          type: object
                          x-kubernetes-validations:
                          - message: give exactly one of secretKeyRef, configMapKeyRef and fieldRef
                            rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef)].exists_one(given,
                              given)'
                          description: Where to read the value, in place of `value`.
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: give value or valueFrom
                        rule: '!has(self.value) || !has(self.valueFrom)'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: 'the operator sets MYSQL_DATABASE, MYSQL_SERVICE_HOST, MYSQL_USERNAME, MYSQL_PASSWORD, PORT,
                        KEELHOLD_APP: use other names'
                      rule: self.all(v, !(v.name in ['MYSQL_DATABASE', 'MYSQL_SERVICE_HOST', 'MYSQL_USERNAME', 'MYSQL_PASSWORD',
                        'PORT', 'KEELHOLD_APP']))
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
                    description: CPU and memory. With none given, a small request and a memory limit.
                  runAsUser:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: The user id, for an image that needs its own.
                    format: int64
                type: object
                description: The tier that records the visits.
                default: {}
              database:
                properties:
                  image:
                    maxLength: 512
                    pattern: ^\S*$
                    type: string
                    description: The official MySQL image, or one built on it. By default the operator's choice at creation,
                      which then stays.
                  port:
                    description: The port that it listens on. Its Service's is always 3306.
                    maximum: 65535
                    minimum: 1
                    type: integer
                    format: int64
                    default: 3306
                  env:
                    description: More environment variables.
                    items:
                      properties:
                        name:
                          description: The variable's name.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                        value:
                          type: string
                          description: 'As in a container: `$(NAME)` stands for an earlier variable, or for one that the operator
                            sets.'
                        valueFrom:
                          properties:
                            secretKeyRef:
                              properties:
                                name:
                                  description: The name of an object in the same namespace.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                key:
                                  description: One of its keys.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                optional:
                                  type: boolean
                                  description: Whether the container may start without it.
                              required:
                              - name
                              - key
                              type: object
                              description: A key of a Secret.
                            configMapKeyRef:
                              properties:
                                name:
                                  description: The name of an object in the same namespace.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                key:
                                  description: One of its keys.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                optional:
                                  type: boolean
                                  description: Whether the container may start without it.
                              required:
                              - name
                              - key
                              type: object
                              description: A key of a ConfigMap.
                            fieldRef:
                              properties:
                                fieldPath:
                                  description: Such as `status.podIP`.
                                  maxLength: 400
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              description: A field of the pod.
                          type: object
                          x-kubernetes-validations:
                          - message: give exactly one of secretKeyRef, configMapKeyRef and fieldRef
                            rule: '[has(self.secretKeyRef), has(self.configMapKeyRef), has(self.fieldRef)].exists_one(given,
                              given)'
                          description: Where to read the value, in place of `value`.
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: give value or valueFrom
                        rule: '!has(self.value) || !has(self.valueFrom)'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: 'the operator sets MYSQL_DATABASE, MYSQL_USER, MYSQL_PASSWORD, MYSQL_ROOT_PASSWORD: use other
                        names'
                      rule: self.all(v, !(v.name in ['MYSQL_DATABASE', 'MYSQL_USER', 'MYSQL_PASSWORD', 'MYSQL_ROOT_PASSWORD']))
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
                    description: CPU and memory. With none given, a small request and a memory limit.
                  runAsUser:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: The user id, for an image that needs its own.
                    format: int64
                  persistence:
                    properties:
                      size:
                        description: The volume's size. It can grow, and never shrink.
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
                    type: object
                    description: How the data is kept.
                    default: {}
                type: object
                description: MySQL.
                default: {}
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
              size:
                type: integer
                description: How many backend pods there are.
                format: int64
              readyBackends:
                type: integer
                description: How many of them are ready.
                format: int64
              selector:
                type: string
                description: The label selector of the backend's pods.
              backendImage:
                type: string
                description: The image that the backend runs. It changes when a rollout is complete.
              frontendImage:
                type: string
                description: The image that the frontend runs.
              databaseImage:
                type: string
                description: The image that MySQL runs. It is used while `spec.database.image` is not set.
              nodePort:
                type: integer
                description: The port on every node that leads to the page.
                format: int64
              volumeSize:
                maxLength: 32
                type: string
                description: The size that the database's claim has been granted.
            type: object
            description: What the operator last saw and decided.
        x-kubernetes-validations:
        - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,44}[a-z0-9])?$')
          message: 'metadata.name is part of Service names: start it with a letter, use no dot, and keep it within 46 characters'
        - rule: '!quantity(string(self.spec.database.persistence.size)).isLessThan(quantity(string(oldSelf.spec.database.persistence.size)))
            || (has(oldSelf.status) && has(oldSelf.status.volumeSize) && !quantity(string(self.spec.database.persistence.size)).isLessThan(quantity(oldSelf.status.volumeSize)))'
          message: 'a volume cannot shrink: keep the size or raise it'
          fieldPath: .spec.database.persistence.size
        - rule: '!has(oldSelf.status) || !has(oldSelf.status.databaseImage) || (has(self.spec.database.persistence.storageClassName)
            ? self.spec.database.persistence.storageClassName : '''') == (has(oldSelf.spec.database.persistence.storageClassName)
            ? oldSelf.spec.database.persistence.storageClassName : '''')'
          message: 'the class cannot change once the volume is in use: create another object and move the data'
          fieldPath: .spec.database.persistence.storageClassName
