# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    fleetwright.dev/version: "0.6.5"
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: hook-failed
  name: fleets.fleetwright.dev
spec:
  group: fleetwright.dev
  names:
    kind: Fleet
    plural: fleets
    singular: fleet
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A Fleet runs a replicated stateful service. It restarts and removes members one
          at a time, and repairs a member that is stranded on a dead node or has lost its
          disk.
        properties:
          metadata:
            properties:
              name:
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: >-
                    a Service gets this name; start with a letter, and use lower-case letters,
                    digits and inner hyphens
                  rule: self.matches(r'^([a-z]([-a-z0-9]*[a-z0-9])?)$')
                - message: use at most 52 characters, so that the names and labels of its Pods fit
                  rule: size(self) <= 52
            type: object
          spec:
            description: The service to run, and how it may be changed and repaired.
            properties:
              adopt:
                description: Take over an existing workload of the Fleet's name. Defaults to false.
                type: boolean
              backup:
                description: >-
                  Scheduled backups with restic. One counts once the service has started on it
                  and answered. Needs the hooks `dump`, `load` and `verify`.
                properties:
                  credentialsSecret:
                    description: >-
                      A Secret with RESTIC_PASSWORD and the store's keys. Only restic's containers
                      get it.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: write the name of a Secret
                      rule: self.matches(r'^(([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?)$')
                  keep:
                    description: Which verified snapshots stay. Without it, none is removed.
                    properties:
                      daily:
                        description: The last of each of so many days.
                        maximum: 10000.0
                        minimum: 0.0
                        type: integer
                      last:
                        description: So many of the newest. The newest always stays.
                        maximum: 10000.0
                        minimum: 0.0
                        type: integer
                      monthly:
                        description: The last of each of so many months.
                        maximum: 10000.0
                        minimum: 0.0
                        type: integer
                      weekly:
                        description: The last of each of so many weeks.
                        maximum: 10000.0
                        minimum: 0.0
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: say how many to keep, or remove keep to keep them all
                      rule: >-
                        (has(self.last) && self.last > 0) || (has(self.daily) && self.daily > 0) ||
                        (has(self.weekly) && self.weekly > 0) || (has(self.monthly) && self.monthly > 0)
                  maxAge:
                    description: How old the newest verified backup may be. Defaults to `26h`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of 1s or more, such as 90s, 10m or 1h30m
                      rule: >-
                        self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                        duration(self) >= duration('1s')
                  repository:
                    description: The repository, as restic spells it. The first backup creates it.
                    maxLength: 1024
                    type: string
                  resources:
                    description: The requests and limits of restic's containers.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          minimum: 0.0
                          pattern: >-
                            ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          minimum: 0.0
                          pattern: >-
                            ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  schedule:
                    description: When a backup starts, as in a CronJob, such as `0 2 * * *`.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: write five fields such as "0 2 * * *", in quotes; a time zone goes in timeZone
                      rule: >-
                        self.matches(r'^( *(@[a-z]+( [0-9a-z.]+)?|[-0-9A-Za-z*?/,]+(
                        +[-0-9A-Za-z*?/,]+){4}) *)$')
                  scratch:
                    description: The disk that a backup gets for the dump, and for the copy that is verified.
                    properties:
                      size:
                        description: Its capacity. Defaults to twice that of a member's disks.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: write a quantity above 0, such as 10Gi
                          rule: isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))
                      storageClassName:
                        description: Its StorageClass. Defaults to that of the first disk.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: write the name of a StorageClass
                          rule: self.matches(r'^(([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?)$')
                    type: object
                  timeZone:
                    description: The IANA time zone of `schedule`. Defaults to UTC.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: write an IANA time zone such as Europe/Paris
                      rule: >-
                        self == '' || (self.matches('^[A-Z]') && self != 'Local' &&
                        timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0)
                  timeout:
                    description: How long a whole backup may take. Defaults to `6h`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of 1s or more, such as 90s, 10m or 1h30m
                      rule: >-
                        self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                        duration(self) >= duration('1s')
                required:
                - credentialsSecret
                - repository
                - schedule
                type: object
                x-kubernetes-validations:
                - fieldPath: .repository
                  message: take the password out; credentials go in credentialsSecret
                  reason: FieldValueForbidden
                  rule: "!has(self.repository) || !self.repository.matches('://[^/]*:[^/]*@')"
                - fieldPath: .repository
                  message: write it as restic spells it
                  reason: FieldValueForbidden
                  rule: self.repository != ''
                - fieldPath: .credentialsSecret
                  message: write the name of a Secret
                  reason: FieldValueForbidden
                  rule: self.credentialsSecret != ''
              bucket:
                description: >-
                  The fleet's place in object storage, which no other Fleet may overlap. Required
                  for Bucket.
                properties:
                  credentialsSecret:
                    description: >-
                      A Secret in the Fleet's namespace whose keys reach the containers as variables.
                      The operator never reads it.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: write the name of a Secret
                      rule: self.matches(r'^(([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?)$')
                  endpoint:
                    description: >-
                      URL of the object store, if it is not Amazon S3. Containers get it as
                      FLEET_BUCKET_ENDPOINT.
                    maxLength: 1024
                    type: string
                  region:
                    description: Region of the bucket. Containers get it as FLEET_BUCKET_REGION.
                    maxLength: 63
                    type: string
                  url:
                    description: "`s3://BUCKET` or `s3://BUCKET/PREFIX`. Containers get it as FLEET_BUCKET_URL."
                    maxLength: 1024
                    type: string
                required:
                - url
                type: object
                x-kubernetes-validations:
                - fieldPath: .url
                  message: write s3://BUCKET or s3://BUCKET/PREFIX
                  reason: FieldValueForbidden
                  rule: self.url.matches(r'^s3://[-._A-Za-z0-9]+(/[^\s?#]*)?$')
                - fieldPath: .url
                  message: write the prefix without . or ..
                  reason: FieldValueForbidden
                  rule: "!self.url.matches(r'/\\.\\.?(/|$)')"
                - fieldPath: .endpoint
                  message: write a URL such as https://s3.example.com; credentials go in credentialsSecret
                  reason: FieldValueForbidden
                  rule: "!has(self.endpoint) || !self.endpoint.matches(r'[@\\s]')"
              capacity:
                description: >-
                  Holds a scale-in that the other members have no room for, and can scale the
                  fleet by its load.
                properties:
                  load:
                    description: >-
                      Where each member reports its load. Defaults to `load=` in the answer of
                      `hooks.status`.
                    properties:
                      field:
                        description: "The field of the answer that holds the load, as a number. Dots descend: `stats.load`."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: write a key such as restoring, or raft.lag
                          rule: self.matches(r'^([^.]+(\.[^.]+)*)$')
                      path:
                        description: Path to GET. It must answer 200 with JSON.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: write a path such as /state
                          rule: self.matches(r'^(/[!-~]*)$')
                      port:
                        description: Port on the member's Pod address.
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                      scheme:
                        description: >-
                          HTTP (the default) or HTTPS. As with a readiness probe, the certificate is not
                          verified.
                        enum:
                        - HTTP
                        - HTTPS
                        type: string
                    required:
                    - field
                    - path
                    - port
                    type: object
                  maxLoad:
                    description: The most load that one member should carry. Defaults to 0.8.
                    format: double
                    type: number
                    x-kubernetes-validations:
                    - message: write a number above 0, such as 0.8
                      rule: self > 0.0
                  maxReplicas:
                    description: The most members to recommend. By default the fleet is not made larger than 9.
                    format: int32
                    maximum: 1000.0
                    minimum: 1.0
                    type: integer
                  minLoad:
                    description: The mean load below which a member is removed. Defaults to 3/8 of `maxLoad`.
                    format: double
                    type: number
                  minReplicas:
                    description: >-
                      The fewest members to recommend. By default the fleet is not made smaller than
                      3.
                    format: int32
                    maximum: 1000.0
                    minimum: 1.0
                    type: integer
                  mode:
                    description: >-
                      Guard (the default) holds a scale-in that the other members have no room for.
                      Shadow also recommends a number of members. ScaleOut adds members by that, and
                      Automatic also removes them.
                    enum:
                    - Guard
                    - Shadow
                    - ScaleOut
                    - Automatic
                    type: string
                  spread:
                    description: "Where the load of a member that leaves lands: on all others alike (Even, the default), or on any one of them (OneMember)."
                    enum:
                    - Even
                    - OneMember
                    type: string
                  stableFor:
                    description: >-
                      How long the load must stay too high or too low before that counts. Defaults to
                      `5m`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of 0s or more, such as 90s, 10m or 1h30m
                      rule: >-
                        self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                        duration(self) >= duration('0s')
                type: object
                x-kubernetes-validations:
                - fieldPath: .minLoad
                  message: make it 0 or more, and less than maxLoad
                  reason: FieldValueForbidden
                  rule: "!has(self.minLoad) || (self.minLoad >= 0.0 && self.minLoad < (has(self.maxLoad) ? self.maxLoad : 0.8))"
                - fieldPath: .minReplicas
                  message: make it no more than maxReplicas
                  reason: FieldValueForbidden
                  rule: "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas"
              credentials:
                description: >-
                  A user and a Secret for each client. Removing an entry revokes it. Needs the
                  hooks `grant` and `revoke`, and the chart value `credentials.enabled`.
                items:
                  properties:
                    keepOldPasswordFor:
                      description: >-
                        How long the old password stays valid after a rotation, if the service allows
                        two. Defaults to `1h`.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: write a duration of 0s or more, such as 90s, 10m or 1h30m
                        rule: >-
                          self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                          duration(self) >= duration('0s')
                    name:
                      description: The user's name, which the hooks get as FLEET_USER.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: >-
                          start with a letter, and use lower-case letters, digits, and inner hyphens or
                          underscores
                        rule: self.matches(r'^([a-z]([-_a-z0-9]*[a-z0-9])?)$')
                    rotateToken:
                      description: >-
                        A new value gives the user a new password. If the operator did not make the
                        Secret, the user gets the password that it holds now.
                      maxLength: 253
                      type: string
                    scopes:
                      description: >-
                        All that the user may do, in the words that `hooks.grant` knows, such as `read`
                        and `write`.
                      items:
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: write one word of ASCII, with no space or line break
                          rule: self.matches(r'^([!-~]+)$')
                      maxItems: 32
                      type: array
                    secretName:
                      description: >-
                        The Secret for the client. If none exists, one is made with `username`,
                        `password`, `host` and `port`. Otherwise its `password` is used.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: write the name of a Secret
                        rule: self.matches(r'^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                  required:
                  - name
                  - secretName
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: give each its own secretName
                  rule: self.all(a, self.exists_one(b, a.secretName == b.secretName))
              deletionPolicy:
                description: "What becomes of the disks when the Fleet is deleted: they stay (Retain, the default) or go with it (Delete)."
                enum:
                - Retain
                - Delete
                type: string
              disks:
                description: >-
                  The disks that each member gets. Persistent only, which needs at least one. A
                  disk can be added later, but not removed or renamed.
                items:
                  properties:
                    accessMode:
                      description: Access mode of the claims. Defaults to ReadWriteOnce. Immutable.
                      enum:
                      - ReadWriteOnce
                      - ReadWriteOncePod
                      - ReadWriteMany
                      type: string
                    containers:
                      description: >-
                        Names of the containers that get the disk at `mountPath`. Defaults to all but
                        init containers. One that mounts the disk itself keeps its own mounts, listed or
                        not.
                      items:
                        maxLength: 63
                        type: string
                      maxItems: 64
                      type: array
                    mountPath:
                      description: Absolute path at which containers see the disk.
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: write an absolute path such as /data
                        rule: self.matches(r'^(/[^:]*)$')
                    name:
                      description: Name of the volume in the Pod. Claims are named `DISK-FLEET-ORDINAL`.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: use lower-case letters, digits and inner hyphens
                        rule: self.matches(r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                    size:
                      description: >-
                        Capacity, such as `10Gi`. Raising it grows the live claims. A lower size
                        applies to new claims, and `fleetwright replace --outdated` moves the members onto
                        those.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: write a quantity above 0, such as 10Gi
                        rule: isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))
                    storageClassName:
                      description: >-
                        StorageClass of the claims. Defaults to the cluster's default class. A change
                        applies to new claims, and `fleetwright replace --outdated` moves the members onto
                        those.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: write the name of a StorageClass
                        rule: self.matches(r'^(([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?)$')
                  required:
                  - mountPath
                  - name
                  - size
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .accessMode
                    message: immutable, as on a claim; put the old value back
                    reason: FieldValueForbidden
                    rule: "(has(self.accessMode) ? self.accessMode : 'ReadWriteOnce') == (has(oldSelf.accessMode) ? oldSelf.accessMode : 'ReadWriteOnce')"
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: give each disk its own name
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
                - message: give each disk its own mountPath
                  rule: self.all(a, self.exists_one(b, a.mountPath == b.mountPath))
              gate:
                anyOf:
                - required:
                  - field
                  - equals
                - not:
                    anyOf:
                    - required:
                      - field
                    - required:
                      - equals
                description: >-
                  An HTTP check that every other member must pass before one is restarted,
                  evicted, scaled in, or replaced after the delay. Not for the Deployment layout.
                properties:
                  equals:
                    description: The string, number or boolean that `field` must hold. `0` and `"0"` differ.
                    maxItems: 0
                    maxProperties: 0
                    minItems: 1
                    minProperties: 1
                    x-kubernetes-preserve-unknown-fields: true
                  field:
                    description: "A field of the JSON answer that must equal `equals`. Dots descend: `raft.lag`."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: write a key such as restoring, or raft.lag
                      rule: self.matches(r'^([^.]+(\.[^.]+)*)$')
                  path:
                    description: Path to GET. It must answer 200; redirects are not followed.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: write a path such as /state
                      rule: self.matches(r'^(/[!-~]*)$')
                  port:
                    description: Port on the member's Pod address.
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  proceedAfter:
                    description: >-
                      Lets a rollout go on, with a warning, after the gate has been closed this long.
                      A disk replacement never does. Without it the gate waits for good.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of 1s or more, such as 90s, 10m or 1h30m
                      rule: >-
                        self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                        duration(self) >= duration('1s')
                  scheme:
                    description: >-
                      HTTP (the default) or HTTPS. As with a readiness probe, the certificate is not
                      verified.
                    enum:
                    - HTTP
                    - HTTPS
                    type: string
                required:
                - path
                - port
                type: object
              healing:
                description: Whether and when the operator repairs members.
                properties:
                  forceDelete:
                    description: >-
                      What becomes of a Pod that outlasts its grace period, as on a dead node.
                      IfSilent force-deletes it once its address accepts no connection on any of `ports`,
                      Never leaves it, and Always goes by the clock alone. Defaults to IfSilent for a
                      Bucket fleet and for a replicated one with more than one member, and to Never for all
                      others.
                    enum:
                    - IfSilent
                    - Never
                    - Always
                    type: string
                  mode:
                    description: >-
                      Auto (the default) repairs members. Observe reports what would be done, and
                      does nothing.
                    enum:
                    - Auto
                    - Observe
                    type: string
                  replacementDelay:
                    description: >-
                      How long one member may stay down, with all others Ready, before its disks are
                      replaced. Defaults to the operator's `--member-replacement-delay`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of 1s or more, such as 90s, 10m or 1h30m
                      rule: >-
                        self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                        duration(self) >= duration('1s')
                type: object
              hooks:
                description: >-
                  Shell lines that tell a member's role, move the leader, and change the
                  service's own list of members. Nothing is added to the members' Pods. Not for the
                  Deployment layout.
                properties:
                  dump:
                    description: Writes a consistent copy of the data of FLEET_HOST into FLEET_BACKUP_DIR.
                    maxLength: 32768
                    type: string
                  env:
                    description: More variables for every hook, as in a container.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            fileKeyRef:
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  minimum: 0.0
                                  pattern: >-
                                    ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                  x-kubernetes-preserve-unknown-fields: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  envFrom:
                    description: Sources of more variables, as in a container.
                    items:
                      properties:
                        configMapRef:
                          properties:
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - name
                          type: object
                        prefix:
                          type: string
                        secretRef:
                          properties:
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - name
                          type: object
                      type: object
                    type: array
                  grant:
                    description: >-
                      Gives FLEET_USER just FLEET_SCOPES and FLEET_PASSWORD, and then logs in as that
                      user. In a rotation it keeps FLEET_OLD_PASSWORD too, if the service allows two.
                    maxLength: 32768
                    type: string
                  image:
                    description: The image that hooks run in. Defaults to that of the template's first container.
                    type: string
                  join:
                    description: Adds FLEET_MEMBER to the service's list of members, before its Pod starts.
                    maxLength: 32768
                    type: string
                  leave:
                    description: Removes FLEET_MEMBER from the service's list. Its disk is not used again.
                    maxLength: 32768
                    type: string
                  load:
                    description: >-
                      Turns the files in FLEET_BACKUP_DIR into a member's disks, which it finds at
                      their paths.
                    maxLength: 32768
                    type: string
                  maxLag:
                    description: How far a follower's position may trail the leader's. Defaults to 0.
                    minimum: 0.0
                    type: integer
                  prelude:
                    description: Shell lines that run before every hook.
                    maxLength: 32768
                    type: string
                  promote:
                    description: Gives FLEET_MEMBER a vote, once it has caught up.
                    maxLength: 32768
                    type: string
                  resources:
                    description: The requests and limits of a hook's container.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          minimum: 0.0
                          pattern: >-
                            ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          minimum: 0.0
                          pattern: >-
                            ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  revoke:
                    description: Ends all access of FLEET_USER, who may never have been granted any.
                    maxLength: 32768
                    type: string
                  serviceAccountName:
                    description: The account that hooks run as. Without one, they get no token.
                    type: string
                  status:
                    description: >-
                      Prints `role=leader`, `role=follower` or `role=joining` for FLEET_MEMBER, and
                      optionally `term=N` and `position=N`. It runs every second, and may take three.
                    maxLength: 32768
                    type: string
                  switchover:
                    description: Makes FLEET_MEMBER the leader. Needs `status`.
                    maxLength: 32768
                    type: string
                  timeout:
                    description: >-
                      How long a hook may take, its Pod's start included. It does not limit `status`,
                      `dump` or `load`. Defaults to `5m`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of 1s or more, such as 90s, 10m or 1h30m
                      rule: >-
                        self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                        duration(self) >= duration('1s')
                  verify:
                    description: >-
                      Exits with 0 if the service at FLEET_HOST, which was started on such disks,
                      holds sound data.
                    maxLength: 32768
                    type: string
                  volumeMounts:
                    description: Where a hook finds those volumes.
                    items:
                      properties:
                        bindMountOptions:
                          items:
                            type: string
                          type: array
                        mountPath:
                          type: string
                        mountPropagation:
                          type: string
                        name:
                          type: string
                        readOnly:
                          type: boolean
                        recursiveReadOnly:
                          type: string
                        subPath:
                          type: string
                        subPathExpr:
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    type: array
                  volumes:
                    description: The volumes of a hook's Pod.
                    items:
                      properties:
                        awsElasticBlockStore:
                          properties:
                            fsType:
                              type: string
                            partition:
                              format: int32
                              type: integer
                            readOnly:
                              type: boolean
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        azureDisk:
                          properties:
                            cachingMode:
                              type: string
                            diskName:
                              type: string
                            diskURI:
                              type: string
                            fsType:
                              type: string
                            kind:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - diskName
                          - diskURI
                          type: object
                        azureFile:
                          properties:
                            readOnly:
                              type: boolean
                            secretName:
                              type: string
                            shareName:
                              type: string
                          required:
                          - secretName
                          - shareName
                          type: object
                        cephfs:
                          properties:
                            monitors:
                              items:
                                type: string
                              type: array
                            path:
                              type: string
                            readOnly:
                              type: boolean
                            secretFile:
                              type: string
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              type: string
                          required:
                          - monitors
                          type: object
                        cinder:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        configMap:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  key:
                                    type: string
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - key
                                - path
                                type: object
                              type: array
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - name
                          type: object
                        csi:
                          properties:
                            driver:
                              type: string
                            fsType:
                              type: string
                            nodePublishSecretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            readOnly:
                              type: boolean
                            volumeAttributes:
                              additionalProperties:
                                type: string
                              type: object
                          required:
                          - driver
                          type: object
                        downwardAPI:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  fieldRef:
                                    properties:
                                      apiVersion:
                                        type: string
                                      fieldPath:
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
                                  resourceFieldRef:
                                    properties:
                                      containerName:
                                        type: string
                                      divisor:
                                        minimum: 0.0
                                        pattern: >-
                                          ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                        x-kubernetes-preserve-unknown-fields: true
                                      resource:
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - path
                                type: object
                              type: array
                          type: object
                        emptyDir:
                          properties:
                            medium:
                              type: string
                            mode:
                              format: int32
                              type: integer
                            sizeLimit:
                              minimum: 0.0
                              pattern: >-
                                ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                        ephemeral:
                          properties:
                            volumeClaimTemplate:
                              properties:
                                metadata:
                                  properties:
                                    annotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    creationTimestamp:
                                      type: string
                                    labels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                  type: object
                                spec:
                                  properties:
                                    accessModes:
                                      items:
                                        type: string
                                      type: array
                                    dataSource:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    dataSourceRef:
                                      properties:
                                        apiGroup:
                                          type: string
                                        kind:
                                          type: string
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      properties:
                                        limits:
                                          additionalProperties:
                                            minimum: 0.0
                                            pattern: >-
                                              ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                        requests:
                                          additionalProperties:
                                            minimum: 0.0
                                            pattern: >-
                                              ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                            x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                      type: object
                                    selector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    storageClassName:
                                      type: string
                                    volumeAttributesClassName:
                                      type: string
                                    volumeMode:
                                      type: string
                                    volumeName:
                                      type: string
                                  type: object
                              required:
                              - spec
                              type: object
                          type: object
                        fc:
                          properties:
                            fsType:
                              type: string
                            lun:
                              format: int32
                              type: integer
                            readOnly:
                              type: boolean
                            targetWWNs:
                              items:
                                type: string
                              type: array
                            wwids:
                              items:
                                type: string
                              type: array
                          type: object
                        flexVolume:
                          properties:
                            driver:
                              type: string
                            fsType:
                              type: string
                            options:
                              additionalProperties:
                                type: string
                              type: object
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                          required:
                          - driver
                          type: object
                        flocker:
                          properties:
                            datasetName:
                              type: string
                            datasetUUID:
                              type: string
                          type: object
                        gcePersistentDisk:
                          properties:
                            fsType:
                              type: string
                            partition:
                              format: int32
                              type: integer
                            pdName:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - pdName
                          type: object
                        gitRepo:
                          properties:
                            directory:
                              type: string
                            repository:
                              type: string
                            revision:
                              type: string
                          required:
                          - repository
                          type: object
                        glusterfs:
                          properties:
                            endpoints:
                              type: string
                            path:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - endpoints
                          - path
                          type: object
                        hostPath:
                          properties:
                            path:
                              type: string
                            type:
                              type: string
                          required:
                          - path
                          type: object
                        image:
                          properties:
                            pullPolicy:
                              type: string
                            reference:
                              type: string
                          type: object
                        iscsi:
                          properties:
                            chapAuthDiscovery:
                              type: boolean
                            chapAuthSession:
                              type: boolean
                            fsType:
                              type: string
                            initiatorName:
                              type: string
                            iqn:
                              type: string
                            iscsiInterface:
                              type: string
                            lun:
                              format: int32
                              type: integer
                            portals:
                              items:
                                type: string
                              type: array
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            targetPortal:
                              type: string
                          required:
                          - iqn
                          - lun
                          - targetPortal
                          type: object
                        name:
                          type: string
                        nfs:
                          properties:
                            path:
                              type: string
                            readOnly:
                              type: boolean
                            server:
                              type: string
                          required:
                          - path
                          - server
                          type: object
                        persistentVolumeClaim:
                          properties:
                            claimName:
                              type: string
                            readOnly:
                              type: boolean
                          required:
                          - claimName
                          type: object
                        photonPersistentDisk:
                          properties:
                            fsType:
                              type: string
                            pdID:
                              type: string
                          required:
                          - pdID
                          type: object
                        portworxVolume:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            volumeID:
                              type: string
                          required:
                          - volumeID
                          type: object
                        projected:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            sources:
                              items:
                                properties:
                                  clusterTrustBundle:
                                    properties:
                                      labelSelector:
                                        properties:
                                          matchExpressions:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                operator:
                                                  type: string
                                                values:
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                      path:
                                        type: string
                                      signerName:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  configMap:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  downwardAPI:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            fieldRef:
                                              properties:
                                                apiVersion:
                                                  type: string
                                                fieldPath:
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            resourceFieldRef:
                                              properties:
                                                containerName:
                                                  type: string
                                                divisor:
                                                  minimum: 0.0
                                                  pattern: >-
                                                    ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                                  x-kubernetes-preserve-unknown-fields: true
                                                resource:
                                                  type: string
                                              required:
                                              - resource
                                              type: object
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                        type: array
                                    type: object
                                  podCertificate:
                                    properties:
                                      certificateChainPath:
                                        type: string
                                      credentialBundlePath:
                                        type: string
                                      keyPath:
                                        type: string
                                      keyType:
                                        type: string
                                      maxExpirationSeconds:
                                        format: int32
                                        type: integer
                                      signerName:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                      userAnnotations:
                                        additionalProperties:
                                          type: string
                                        type: object
                                    required:
                                    - keyType
                                    - signerName
                                    type: object
                                  secret:
                                    properties:
                                      items:
                                        items:
                                          properties:
                                            key:
                                              type: string
                                            mode:
                                              format: int32
                                              type: integer
                                            path:
                                              type: string
                                            user:
                                              format: int64
                                              type: integer
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  serviceAccountToken:
                                    properties:
                                      audience:
                                        type: string
                                      expirationSeconds:
                                        format: int64
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                type: object
                              type: array
                          type: object
                        quobyte:
                          properties:
                            group:
                              type: string
                            readOnly:
                              type: boolean
                            registry:
                              type: string
                            tenant:
                              type: string
                            user:
                              type: string
                            volume:
                              type: string
                          required:
                          - registry
                          - volume
                          type: object
                        rbd:
                          properties:
                            fsType:
                              type: string
                            image:
                              type: string
                            keyring:
                              type: string
                            monitors:
                              items:
                                type: string
                              type: array
                            pool:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              type: string
                          required:
                          - image
                          - monitors
                          type: object
                        scaleIO:
                          properties:
                            fsType:
                              type: string
                            gateway:
                              type: string
                            protectionDomain:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            sslEnabled:
                              type: boolean
                            storageMode:
                              type: string
                            storagePool:
                              type: string
                            system:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - gateway
                          - secretRef
                          - system
                          type: object
                        secret:
                          properties:
                            defaultMode:
                              format: int32
                              type: integer
                            defaultUser:
                              format: int64
                              type: integer
                            items:
                              items:
                                properties:
                                  key:
                                    type: string
                                  mode:
                                    format: int32
                                    type: integer
                                  path:
                                    type: string
                                  user:
                                    format: int64
                                    type: integer
                                required:
                                - key
                                - path
                                type: object
                              type: array
                            optional:
                              type: boolean
                            secretName:
                              type: string
                          type: object
                        storageos:
                          properties:
                            fsType:
                              type: string
                            readOnly:
                              type: boolean
                            secretRef:
                              properties:
                                name:
                                  type: string
                              required:
                              - name
                              type: object
                            volumeName:
                              type: string
                            volumeNamespace:
                              type: string
                          type: object
                        vsphereVolume:
                          properties:
                            fsType:
                              type: string
                            storagePolicyID:
                              type: string
                            storagePolicyName:
                              type: string
                            volumePath:
                              type: string
                          required:
                          - volumePath
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                type: object
                x-kubernetes-validations:
                - fieldPath: .switchover
                  message: add hooks.status, which says who leads
                  reason: FieldValueForbidden
                  rule: "!has(self.switchover) || self.switchover == '' || (has(self.status) && self.status != '')"
              isolation:
                description: >-
                  If present, even as `{}`, a NetworkPolicy admits only members to the peer ports
                  and only `clients` and members to the others.
                properties:
                  clients:
                    description: >-
                      NetworkPolicy peers that may reach the client ports. An empty list admits no
                      client.
                    items:
                      description: >-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain
                        combinations of fields are allowed
                      properties:
                        ipBlock:
                          description: >-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: >-
                                cidr is a string representing the IPBlock Valid examples are "192.168.1.0/24"
                                or "2001:db8::/64"
                              type: string
                            except:
                              description: >-
                                except is a slice of CIDRs that should not be included within an IPBlock Valid
                                examples are "192.168.1.0/24" or "2001:db8::/64" Except values will be rejected
                                if they are outside the cidr range
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the namespaces selected by namespaceSelector. Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the Namespaces selected by NamespaceSelector. Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: >-
                                matchExpressions is a list of label selector requirements. The requirements are
                                ANDed.
                              items:
                                description: >-
                                  A label selector requirement is a selector that contains values, a key, and an
                                  operator that relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector applies to.
                                    type: string
                                  operator:
                                    description: >-
                                      operator represents a key's relationship to a set of values. Valid operators
                                      are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: >-
                                      values is an array of string values. If the operator is In or NotIn, the values
                                      array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                      array must be empty. This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: >-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                "key", the operator is "In", and the values array contains only "value". The
                                requirements are ANDed.
                              type: object
                          type: object
                      type: object
                    type: array
                type: object
              keepVolumesFor:
                description: >-
                  How long a member's volume stays after its claim has gone, for whatever reason,
                  so that `fleetwright volumes recover` can bring it back. `0s` keeps none.
                  Defaults to the operator's `--keep-volumes-for`.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a duration of 0s or more, such as 90s, 10m or 1h30m
                  rule: >-
                    self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                    duration(self) >= duration('0s')
              layout:
                description: "Bucket only: interchangeable members (Deployment, the default) or a StatefulSet with stable names (Ordered). Immutable."
                enum:
                - Deployment
                - Ordered
                type: string
              maintenance:
                description: Pausing, restarting, and the times at which a rollout may start.
                properties:
                  paused:
                    description: >-
                      Stops rolling, scaling and healing. `fleetwright pause` does the same with an
                      annotation. Defaults to false.
                    type: boolean
                  restartToken:
                    description: Any new value rolls the fleet. Clearing it restarts nothing.
                    maxLength: 253
                    type: string
                  windows:
                    description: >-
                      When a rollout may start; by default at any time. Healing and the fix of a
                      failed rollout do not wait.
                    items:
                      properties:
                        days:
                          description: The days on which the window opens. Defaults to every day.
                          items:
                            enum:
                            - Mon
                            - Tue
                            - Wed
                            - Thu
                            - Fri
                            - Sat
                            - Sun
                            type: string
                          maxItems: 7
                          type: array
                        duration:
                          description: How long it stays open, in elapsed time. It may run past midnight.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: write a duration of 1s or more, such as 90s, 10m or 1h30m
                            rule: >-
                              self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                              duration(self) >= duration('1s')
                        start:
                          description: Local time at which it opens, as `"HH:MM"`.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: write a time from "00:00" to "23:59", in quotes
                            rule: self.matches(r'^(([01][0-9]|2[0-3]):[0-5][0-9])$')
                        timeZone:
                          description: IANA time zone, such as `Europe/Paris`. Defaults to UTC.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: write an IANA time zone such as Europe/Paris
                            rule: >-
                              self == '' || (self.matches('^[A-Z]') && self != 'Local' &&
                              timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0)
                      required:
                      - duration
                      - start
                      type: object
                    maxItems: 32
                    type: array
                type: object
              peerServiceName:
                description: >-
                  Name of the headless Service that gives members their DNS names. Defaults to
                  `NAME-peers`. With the Fleet's own name it has all ports, and there is no client
                  Service. Immutable.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: >-
                    a Service gets this name; start with a letter, and use lower-case letters,
                    digits and inner hyphens
                  rule: self.matches(r'^(([a-z]([-a-z0-9]*[a-z0-9])?)?)$')
              peers:
                description: >-
                  How FLEET_PEERS is written. If present, even as `{}`, members get FLEET_HOST,
                  FLEET_PEERS and FLEET_STATE. Not for the Deployment layout.
                properties:
                  format:
                    description: >-
                      One member's entry, in which `{member}`, `{host}` and `{ordinal}` are filled
                      in. Defaults to `{host}`.
                    maxLength: 512
                    type: string
                  separator:
                    description: What goes between two entries. Defaults to a comma.
                    maxLength: 16
                    type: string
                type: object
              placement:
                description: How members spread over hosts and zones.
                properties:
                  mode:
                    description: >-
                      Whether spreading over hosts and zones is a preference (Relaxed, the default)
                      or a requirement (Strict).
                    enum:
                    - Relaxed
                    - Strict
                    type: string
                  zones:
                    description: >-
                      Values of the node label `topology.kubernetes.io/zone` to run in. Defaults to
                      any zone.
                    items:
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: write a value of the node label topology.kubernetes.io/zone
                        rule: self.matches(r'^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)$')
                    maxItems: 32
                    type: array
                    x-kubernetes-validations:
                    - message: name each zone once
                      rule: self.all(a, self.exists_one(b, a == b))
                type: object
              ports:
                description: The ports that members listen on, for clients and for each other.
                items:
                  properties:
                    appProtocol:
                      description: >-
                        The Service port's appProtocol. Defaults to `tcp` on peer ports, so that a
                        service mesh passes their traffic through.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: write a protocol name such as tcp, http or kubernetes.io/h2c
                        rule: self.matches(r'^((([-.a-z0-9]+/)?[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?)$')
                    name:
                      description: Name of the port in its Service.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: use lower-case letters, digits and inner hyphens
                        rule: self.matches(r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                    peer:
                      description: >-
                        True for traffic between members, which stays off the client Service. Defaults
                        to false.
                      type: boolean
                    port:
                      description: TCP port number, the same on the Service and on the members.
                      maximum: 65535.0
                      minimum: 1.0
                      type: integer
                  required:
                  - name
                  - port
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: give each port its own name
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
                - message: give each port its own number
                  rule: self.all(a, self.exists_one(b, a.port == b.port))
              profile:
                description: "Where members keep their data: on their own disks (Persistent) or in object storage (Bucket). Immutable."
                enum:
                - Persistent
                - Bucket
                type: string
                x-kubernetes-validations:
                - message: immutable; put the old value back, or create a Fleet of another name
                  rule: self == oldSelf
              replicas:
                default: 3
                description: >-
                  Number of members, 0 to 1000. Scaling in keeps disks. Only `hooks` change the
                  service's own list of members.
                format: int32
                maximum: 1000.0
                minimum: 0.0
                type: integer
              replicated:
                description: >-
                  Your word that every acknowledged write is on more than one member, and that a
                  member rebuilds itself on an empty disk. Only if true may a disk be replaced
                  without being asked. Required for Persistent, with no default, because a wrong guess
                  loses data.
                type: boolean
              restore:
                description: >-
                  Fills the disks of a new Fleet from a backup. It does nothing to a fleet that
                  has had disks. Needs the hook `load`.
                properties:
                  credentialsSecret:
                    description: >-
                      A Secret with RESTIC_PASSWORD and the store's keys. Defaults to
                      `backup.credentialsSecret`.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: write the name of a Secret
                      rule: self.matches(r'^(([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?)$')
                  ifNone:
                    description: What happens if `latest` finds no repository, or an empty one. Defaults to Fail.
                    enum:
                    - Fail
                    - StartEmpty
                    type: string
                  repository:
                    description: The repository, as restic spells it. Defaults to `backup.repository`.
                    maxLength: 1024
                    type: string
                  resources:
                    description: The requests and limits of restic's containers. Defaults to `backup.resources`.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          minimum: 0.0
                          pattern: >-
                            ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          minimum: 0.0
                          pattern: >-
                            ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  scratch:
                    description: The disk that each member's download goes to. Defaults to `backup.scratch`.
                    properties:
                      size:
                        description: Its capacity. Defaults to twice that of a member's disks.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: write a quantity above 0, such as 10Gi
                          rule: isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))
                      storageClassName:
                        description: Its StorageClass. Defaults to that of the first disk.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: write the name of a StorageClass
                          rule: self.matches(r'^(([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?)$')
                    type: object
                  snapshot:
                    description: The ID of a snapshot, or `latest`, the default, for the newest verified one.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: write latest, or a snapshot's ID
                      rule: self.matches(r'^((latest|[0-9a-f]{8,64})?)$')
                type: object
                x-kubernetes-validations:
                - fieldPath: .repository
                  message: take the password out; credentials go in credentialsSecret
                  reason: FieldValueForbidden
                  rule: "!has(self.repository) || !self.repository.matches('://[^/]*:[^/]*@')"
              rollout:
                description: How a new template or restart token reaches the members.
                properties:
                  minReady:
                    description: >-
                      How long a restarted member must stay Ready before the next one goes. Defaults
                      to `0s`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of 0s or more, such as 90s, 10m or 1h30m
                      rule: >-
                        self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                        duration(self) >= duration('0s')
                  pauseAfter:
                    description: >-
                      Holds each rollout with AwaitingApproval once this many members run the new
                      revision, until `fleetwright continue` or a revert. Not for FullStop or the
                      Deployment layout.
                    maximum: 1000.0
                    minimum: 1.0
                    type: integer
                  progressDeadline:
                    description: >-
                      How long a restarted member may take to turn Ready before the rollout stops
                      with RolloutFailed. Defaults to `10m`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of 1s or more, such as 90s, 10m or 1h30m
                      rule: >-
                        self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                        duration(self) >= duration('1s')
                  restartOn:
                    description: What else starts a rollout when it changes.
                    properties:
                      configMaps:
                        description: >-
                          ConfigMaps in the Fleet's namespace. Each revision gets a copy of them, so a
                          member sees a change only when the rollout reaches it. Adding or removing a name
                          rolls the fleet.
                        items:
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: write the name of a ConfigMap
                            rule: self.matches(r'^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                        maxItems: 16
                        type: array
                    type: object
                  strategy:
                    description: "OneAtATime (the default), or FullStop for versions that cannot run mixed: no new Pod starts before every old one is gone."
                    enum:
                    - OneAtATime
                    - FullStop
                    type: string
                type: object
              selector:
                description: The selector that an adopted workload had. Leave it out otherwise. Immutable.
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              services:
                description: More Services, such as one that reaches only the leader.
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations for the Service, such as those that a load balancer reads.
                      type: object
                    clients:
                      description: "With `spec.isolation`: more NetworkPolicy peers that may reach these ports, on any member."
                      items:
                        description: >-
                          NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain
                          combinations of fields are allowed
                        properties:
                          ipBlock:
                            description: >-
                              ipBlock defines policy on a particular IPBlock. If this field is set then
                              neither of the other fields can be.
                            properties:
                              cidr:
                                description: >-
                                  cidr is a string representing the IPBlock Valid examples are "192.168.1.0/24"
                                  or "2001:db8::/64"
                                type: string
                              except:
                                description: >-
                                  except is a slice of CIDRs that should not be included within an IPBlock Valid
                                  examples are "192.168.1.0/24" or "2001:db8::/64" Except values will be rejected
                                  if they are outside the cidr range
                                items:
                                  type: string
                                type: array
                            required:
                            - cidr
                            type: object
                          namespaceSelector:
                            description: |-
                              namespaceSelector selects namespaces using cluster-scoped labels. This field follows standard label selector semantics; if present but empty, it selects all namespaces.

                              If podSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the namespaces selected by namespaceSelector. Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                            properties:
                              matchExpressions:
                                description: >-
                                  matchExpressions is a list of label selector requirements. The requirements are
                                  ANDed.
                                items:
                                  description: >-
                                    A label selector requirement is a selector that contains values, a key, and an
                                    operator that relates the key and values.
                                  properties:
                                    key:
                                      description: key is the label key that the selector applies to.
                                      type: string
                                    operator:
                                      description: >-
                                        operator represents a key's relationship to a set of values. Valid operators
                                        are In, NotIn, Exists and DoesNotExist.
                                      type: string
                                    values:
                                      description: >-
                                        values is an array of string values. If the operator is In or NotIn, the values
                                        array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                        array must be empty. This array is replaced during a strategic merge patch.
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: >-
                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                  matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                  "key", the operator is "In", and the values array contains only "value". The
                                  requirements are ANDed.
                                type: object
                            type: object
                          podSelector:
                            description: |-
                              podSelector is a label selector which selects pods. This field follows standard label selector semantics; if present but empty, it selects all pods.

                              If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects the pods matching podSelector in the Namespaces selected by NamespaceSelector. Otherwise it selects the pods matching podSelector in the policy's own namespace.
                            properties:
                              matchExpressions:
                                description: >-
                                  matchExpressions is a list of label selector requirements. The requirements are
                                  ANDed.
                                items:
                                  description: >-
                                    A label selector requirement is a selector that contains values, a key, and an
                                    operator that relates the key and values.
                                  properties:
                                    key:
                                      description: key is the label key that the selector applies to.
                                      type: string
                                    operator:
                                      description: >-
                                        operator represents a key's relationship to a set of values. Valid operators
                                        are In, NotIn, Exists and DoesNotExist.
                                      type: string
                                    values:
                                      description: >-
                                        values is an array of string values. If the operator is In or NotIn, the values
                                        array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                        array must be empty. This array is replaced during a strategic merge patch.
                                      items:
                                        type: string
                                      type: array
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: >-
                                  matchLabels is a map of {key,value} pairs. A single {key,value} in the
                                  matchLabels map is equivalent to an element of matchExpressions, whose key field is
                                  "key", the operator is "In", and the values array contains only "value". The
                                  requirements are ANDed.
                                type: object
                            type: object
                        type: object
                      type: array
                    dns:
                      description: A DNSEndpoint, from which external-dns makes records.
                      properties:
                        names:
                          description: >-
                            The names that get a record. It points at the route's Gateway, or else at the
                            Service.
                          items:
                            maxLength: 253
                            pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-validations:
                          - message: add at least one name
                            rule: size(self) > 0
                        ttl:
                          description: >-
                            For how many seconds a record may be cached. Defaults to the DNS provider's
                            choice.
                          minimum: 0.0
                          type: integer
                      required:
                      - names
                      type: object
                    name:
                      description: The Service is named after the Fleet, with a hyphen and this added.
                      maxLength: 61
                      type: string
                      x-kubernetes-validations:
                      - message: use lower-case letters, digits and inner hyphens
                        rule: self.matches(r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?)$')
                    ports:
                      description: Names from `spec.ports`. Defaults to all client ports.
                      items:
                        maxLength: 63
                        type: string
                      maxItems: 32
                      type: array
                    role:
                      description: "Which members it reaches: `leader` or `follower`. Needs `hooks.status`. Defaults to every Ready member."
                      enum:
                      - leader
                      - follower
                      type: string
                    route:
                      description: A Gateway API route to the first of these ports.
                      properties:
                        gateway:
                          description: The Gateway to attach to.
                          properties:
                            name:
                              description: The Gateway's name.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: write the name of a Gateway
                                rule: self.matches(r'^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)$')
                            namespace:
                              description: Its namespace. Defaults to the Fleet's.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: use lower-case letters, digits and inner hyphens
                                rule: self.matches(r'^(([a-z0-9]([-a-z0-9]*[a-z0-9])?)?)$')
                            sectionName:
                              description: One of its listeners. Defaults to all that accept the route.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: write the name of a listener
                                rule: self.matches(r'^(([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?)$')
                          required:
                          - name
                          type: object
                        hostnames:
                          description: The host names that the route answers to. Not for a TCPRoute.
                          items:
                            maxLength: 253
                            pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 16
                          type: array
                        kind:
                          description: HTTPRoute (the default), GRPCRoute, TLSRoute or TCPRoute.
                          enum:
                          - HTTPRoute
                          - GRPCRoute
                          - TLSRoute
                          - TCPRoute
                          type: string
                      required:
                      - gateway
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .hostnames
                        message: a TCPRoute has none; remove them, and use dns.names
                        reason: FieldValueForbidden
                        rule: "!has(self.kind) || self.kind != 'TCPRoute' || !has(self.hostnames) || size(self.hostnames) == 0"
                    type:
                      description: ClusterIP (the default), NodePort or LoadBalancer.
                      enum:
                      - ClusterIP
                      - NodePort
                      - LoadBalancer
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .dns
                    message: a NodePort has no one address to point at; add a route, or use type LoadBalancer
                    reason: FieldValueForbidden
                    rule: "!has(self.dns) || has(self.route) || !has(self.type) || self.type != 'NodePort'"
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              template:
                description: >-
                  An ordinary Pod template; `kubectl explain pod.spec` describes its fields. A
                  change rolls the fleet.
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      creationTimestamp:
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                  spec:
                    properties:
                      activeDeadlineSeconds:
                        format: int64
                        type: integer
                      affinity:
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      automountServiceAccountToken:
                        type: boolean
                      containers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                            command:
                              items:
                                type: string
                              type: array
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        - name
                                        type: object
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            minimum: 0.0
                                            pattern: >-
                                              ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                            x-kubernetes-preserve-unknown-fields: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        - name
                                        type: object
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                type: object
                              type: array
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        path:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        path:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                limits:
                                  additionalProperties:
                                    minimum: 0.0
                                    pattern: >-
                                      ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    minimum: 0.0
                                    pattern: >-
                                      ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-validations:
                        - message: add at least one container
                          rule: size(self) > 0
                      dnsConfig:
                        properties:
                          nameservers:
                            items:
                              type: string
                            type: array
                          options:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              type: object
                            type: array
                          searches:
                            items:
                              type: string
                            type: array
                        type: object
                      dnsPolicy:
                        type: string
                      enableServiceLinks:
                        type: boolean
                      ephemeralContainers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                            command:
                              items:
                                type: string
                              type: array
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        - name
                                        type: object
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            minimum: 0.0
                                            pattern: >-
                                              ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                            x-kubernetes-preserve-unknown-fields: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        - name
                                        type: object
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                type: object
                              type: array
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        path:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        path:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                limits:
                                  additionalProperties:
                                    minimum: 0.0
                                    pattern: >-
                                      ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    minimum: 0.0
                                    pattern: >-
                                      ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            targetContainerName:
                              type: string
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      evictionResponders:
                        items:
                          properties:
                            name:
                              type: string
                            priority:
                              format: int32
                              type: integer
                          required:
                          - name
                          - priority
                          type: object
                        type: array
                      hostAliases:
                        items:
                          properties:
                            hostnames:
                              items:
                                type: string
                              type: array
                            ip:
                              type: string
                          required:
                          - ip
                          type: object
                        type: array
                      hostIPC:
                        type: boolean
                      hostNetwork:
                        type: boolean
                      hostPID:
                        type: boolean
                      hostUsers:
                        type: boolean
                      hostname:
                        type: string
                      hostnameOverride:
                        type: string
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      initContainers:
                        items:
                          properties:
                            args:
                              items:
                                type: string
                              type: array
                            command:
                              items:
                                type: string
                              type: array
                            env:
                              items:
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                  valueFrom:
                                    properties:
                                      configMapKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        - name
                                        type: object
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                      fileKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          volumeName:
                                            type: string
                                        required:
                                        - key
                                        - path
                                        - volumeName
                                        type: object
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            minimum: 0.0
                                            pattern: >-
                                              ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                            x-kubernetes-preserve-unknown-fields: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                      secretKeyRef:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - key
                                        - name
                                        type: object
                                    type: object
                                required:
                                - name
                                type: object
                              type: array
                            envFrom:
                              items:
                                properties:
                                  configMapRef:
                                    properties:
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  prefix:
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                type: object
                              type: array
                            image:
                              type: string
                            imagePullPolicy:
                              type: string
                            lifecycle:
                              properties:
                                postStart:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        path:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                preStop:
                                  properties:
                                    exec:
                                      properties:
                                        command:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    httpGet:
                                      properties:
                                        host:
                                          type: string
                                        httpHeaders:
                                          items:
                                            properties:
                                              name:
                                                type: string
                                              value:
                                                type: string
                                            required:
                                            - name
                                            - value
                                            type: object
                                          type: array
                                        path:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                        protocol:
                                          type: string
                                        scheme:
                                          type: string
                                      required:
                                      - port
                                      type: object
                                    sleep:
                                      properties:
                                        seconds:
                                          format: int64
                                          type: integer
                                      required:
                                      - seconds
                                      type: object
                                    tcpSocket:
                                      properties:
                                        host:
                                          type: string
                                        port:
                                          x-kubernetes-int-or-string: true
                                      required:
                                      - port
                                      type: object
                                  type: object
                                stopSignal:
                                  type: string
                              type: object
                            livenessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            name:
                              type: string
                            ports:
                              items:
                                properties:
                                  containerPort:
                                    format: int32
                                    type: integer
                                  hostIP:
                                    type: string
                                  hostPort:
                                    format: int32
                                    type: integer
                                  name:
                                    type: string
                                  protocol:
                                    type: string
                                required:
                                - containerPort
                                type: object
                              type: array
                            readinessProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            resizePolicy:
                              items:
                                properties:
                                  resourceName:
                                    type: string
                                  restartPolicy:
                                    type: string
                                required:
                                - resourceName
                                - restartPolicy
                                type: object
                              type: array
                            resources:
                              properties:
                                claims:
                                  items:
                                    properties:
                                      name:
                                        type: string
                                      request:
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  type: array
                                limits:
                                  additionalProperties:
                                    minimum: 0.0
                                    pattern: >-
                                      ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                requests:
                                  additionalProperties:
                                    minimum: 0.0
                                    pattern: >-
                                      ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: object
                              type: object
                            restartPolicy:
                              type: string
                            restartPolicyRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  exitCodes:
                                    properties:
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          format: int32
                                          type: integer
                                        type: array
                                    required:
                                    - operator
                                    type: object
                                required:
                                - action
                                type: object
                              type: array
                            securityContext:
                              properties:
                                allowPrivilegeEscalation:
                                  type: boolean
                                appArmorProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                capabilities:
                                  properties:
                                    add:
                                      items:
                                        type: string
                                      type: array
                                    drop:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                privileged:
                                  type: boolean
                                procMount:
                                  type: string
                                readOnlyRootFilesystem:
                                  type: boolean
                                runAsGroup:
                                  format: int64
                                  type: integer
                                runAsNonRoot:
                                  type: boolean
                                runAsUser:
                                  format: int64
                                  type: integer
                                seLinuxOptions:
                                  properties:
                                    level:
                                      type: string
                                    role:
                                      type: string
                                    type:
                                      type: string
                                    user:
                                      type: string
                                  type: object
                                seccompProfile:
                                  properties:
                                    localhostProfile:
                                      type: string
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                windowsOptions:
                                  properties:
                                    gmsaCredentialSpec:
                                      type: string
                                    gmsaCredentialSpecName:
                                      type: string
                                    hostProcess:
                                      type: boolean
                                    runAsUserName:
                                      type: string
                                  type: object
                              type: object
                            startupProbe:
                              properties:
                                exec:
                                  properties:
                                    command:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                failureThreshold:
                                  format: int32
                                  type: integer
                                grpc:
                                  properties:
                                    mode:
                                      type: string
                                    port:
                                      format: int32
                                      type: integer
                                    service:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                httpGet:
                                  properties:
                                    host:
                                      type: string
                                    httpHeaders:
                                      items:
                                        properties:
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    path:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                    protocol:
                                      type: string
                                    scheme:
                                      type: string
                                  required:
                                  - port
                                  type: object
                                initialDelaySeconds:
                                  format: int32
                                  type: integer
                                periodSeconds:
                                  format: int32
                                  type: integer
                                successThreshold:
                                  format: int32
                                  type: integer
                                tcpSocket:
                                  properties:
                                    host:
                                      type: string
                                    port:
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - port
                                  type: object
                                terminationGracePeriodSeconds:
                                  format: int64
                                  type: integer
                                timeoutSeconds:
                                  format: int32
                                  type: integer
                              type: object
                            stdin:
                              type: boolean
                            stdinOnce:
                              type: boolean
                            terminationMessagePath:
                              type: string
                            terminationMessagePolicy:
                              type: string
                            tty:
                              type: boolean
                            volumeDevices:
                              items:
                                properties:
                                  devicePath:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - devicePath
                                - name
                                type: object
                              type: array
                            volumeMounts:
                              items:
                                properties:
                                  bindMountOptions:
                                    items:
                                      type: string
                                    type: array
                                  mountPath:
                                    type: string
                                  mountPropagation:
                                    type: string
                                  name:
                                    type: string
                                  readOnly:
                                    type: boolean
                                  recursiveReadOnly:
                                    type: string
                                  subPath:
                                    type: string
                                  subPathExpr:
                                    type: string
                                required:
                                - mountPath
                                - name
                                type: object
                              type: array
                            workingDir:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      nodeName:
                        type: string
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      os:
                        properties:
                          name:
                            type: string
                        required:
                        - name
                        type: object
                      overhead:
                        additionalProperties:
                          minimum: 0.0
                          pattern: >-
                            ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      preemptionPolicy:
                        type: string
                      priority:
                        format: int32
                        type: integer
                      priorityClassName:
                        type: string
                      readinessGates:
                        items:
                          properties:
                            conditionType:
                              type: string
                          required:
                          - conditionType
                          type: object
                        type: array
                      resourceClaims:
                        items:
                          properties:
                            name:
                              type: string
                            resourceClaimName:
                              type: string
                            resourceClaimTemplateName:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      resources:
                        properties:
                          claims:
                            items:
                              properties:
                                name:
                                  type: string
                                request:
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          limits:
                            additionalProperties:
                              minimum: 0.0
                              pattern: >-
                                ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                              x-kubernetes-preserve-unknown-fields: true
                            type: object
                          requests:
                            additionalProperties:
                              minimum: 0.0
                              pattern: >-
                                ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                              x-kubernetes-preserve-unknown-fields: true
                            type: object
                        type: object
                      restartPolicy:
                        type: string
                        x-kubernetes-validations:
                        - message: remove it, or write Always
                          rule: self == 'Always'
                      runtimeClassName:
                        type: string
                      schedulerName:
                        type: string
                      schedulingGates:
                        items:
                          properties:
                            name:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      schedulingGroup:
                        properties:
                          podGroupName:
                            type: string
                        type: object
                      securityContext:
                        properties:
                          appArmorProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          fsGroup:
                            format: int64
                            type: integer
                          fsGroupChangePolicy:
                            type: string
                          runAsGroup:
                            format: int64
                            type: integer
                          runAsNonRoot:
                            type: boolean
                          runAsUser:
                            format: int64
                            type: integer
                          seLinuxChangePolicy:
                            type: string
                          seLinuxOptions:
                            properties:
                              level:
                                type: string
                              role:
                                type: string
                              type:
                                type: string
                              user:
                                type: string
                            type: object
                          seccompProfile:
                            properties:
                              localhostProfile:
                                type: string
                              type:
                                type: string
                            required:
                            - type
                            type: object
                          supplementalGroups:
                            items:
                              format: int64
                              type: integer
                            type: array
                          supplementalGroupsPolicy:
                            type: string
                          sysctls:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                          windowsOptions:
                            properties:
                              gmsaCredentialSpec:
                                type: string
                              gmsaCredentialSpecName:
                                type: string
                              hostProcess:
                                type: boolean
                              runAsUserName:
                                type: string
                            type: object
                        type: object
                      serviceAccount:
                        type: string
                      serviceAccountName:
                        type: string
                      setHostnameAsFQDN:
                        type: boolean
                      shareProcessNamespace:
                        type: boolean
                      subdomain:
                        type: string
                      terminationGracePeriodSeconds:
                        format: int64
                        type: integer
                      tolerations:
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        type: array
                      topologySpreadConstraints:
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        type: array
                      volumes:
                        items:
                          properties:
                            awsElasticBlockStore:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              properties:
                                cachingMode:
                                  type: string
                                diskName:
                                  type: string
                                diskURI:
                                  type: string
                                fsType:
                                  type: string
                                kind:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              properties:
                                readOnly:
                                  type: boolean
                                secretName:
                                  type: string
                                shareName:
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              properties:
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretFile:
                                  type: string
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                user:
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - name
                              type: object
                            csi:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                nodePublishSecretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                readOnly:
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            minimum: 0.0
                                            pattern: >-
                                              ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                            x-kubernetes-preserve-unknown-fields: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  type: array
                              type: object
                            emptyDir:
                              properties:
                                medium:
                                  type: string
                                mode:
                                  format: int32
                                  type: integer
                                sizeLimit:
                                  minimum: 0.0
                                  pattern: >-
                                    ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                            ephemeral:
                              properties:
                                volumeClaimTemplate:
                                  properties:
                                    metadata:
                                      properties:
                                        annotations:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        creationTimestamp:
                                          type: string
                                        labels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      type: object
                                    spec:
                                      properties:
                                        accessModes:
                                          items:
                                            type: string
                                          type: array
                                        dataSource:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        dataSourceRef:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          properties:
                                            limits:
                                              additionalProperties:
                                                minimum: 0.0
                                                pattern: >-
                                                  ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                                x-kubernetes-preserve-unknown-fields: true
                                              type: object
                                            requests:
                                              additionalProperties:
                                                minimum: 0.0
                                                pattern: >-
                                                  ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                                x-kubernetes-preserve-unknown-fields: true
                                              type: object
                                          type: object
                                        selector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        storageClassName:
                                          type: string
                                        volumeAttributesClassName:
                                          type: string
                                        volumeMode:
                                          type: string
                                        volumeName:
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              type: object
                            fc:
                              properties:
                                fsType:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                readOnly:
                                  type: boolean
                                targetWWNs:
                                  items:
                                    type: string
                                  type: array
                                wwids:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            flexVolume:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  type: object
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                              required:
                              - driver
                              type: object
                            flocker:
                              properties:
                                datasetName:
                                  type: string
                                datasetUUID:
                                  type: string
                              type: object
                            gcePersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  type: integer
                                pdName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              properties:
                                directory:
                                  type: string
                                repository:
                                  type: string
                                revision:
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              properties:
                                endpoints:
                                  type: string
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              properties:
                                path:
                                  type: string
                                type:
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              properties:
                                pullPolicy:
                                  type: string
                                reference:
                                  type: string
                              type: object
                            iscsi:
                              properties:
                                chapAuthDiscovery:
                                  type: boolean
                                chapAuthSession:
                                  type: boolean
                                fsType:
                                  type: string
                                initiatorName:
                                  type: string
                                iqn:
                                  type: string
                                iscsiInterface:
                                  type: string
                                lun:
                                  format: int32
                                  type: integer
                                portals:
                                  items:
                                    type: string
                                  type: array
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                targetPortal:
                                  type: string
                              required:
                              - iqn
                              - lun
                              - targetPortal
                              type: object
                            name:
                              type: string
                            nfs:
                              properties:
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                server:
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              properties:
                                claimName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                pdID:
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                sources:
                                  items:
                                    properties:
                                      clusterTrustBundle:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - name
                                        type: object
                                      downwardAPI:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                fieldRef:
                                                  properties:
                                                    apiVersion:
                                                      type: string
                                                    fieldPath:
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                resourceFieldRef:
                                                  properties:
                                                    containerName:
                                                      type: string
                                                    divisor:
                                                      minimum: 0.0
                                                      pattern: >-
                                                        ^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    resource:
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - path
                                              type: object
                                            type: array
                                        type: object
                                      podCertificate:
                                        properties:
                                          certificateChainPath:
                                            type: string
                                          credentialBundlePath:
                                            type: string
                                          keyPath:
                                            type: string
                                          keyType:
                                            type: string
                                          maxExpirationSeconds:
                                            format: int32
                                            type: integer
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                          userAnnotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                        required:
                                        - name
                                        type: object
                                      serviceAccountToken:
                                        properties:
                                          audience:
                                            type: string
                                          expirationSeconds:
                                            format: int64
                                            type: integer
                                          path:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                              type: object
                            quobyte:
                              properties:
                                group:
                                  type: string
                                readOnly:
                                  type: boolean
                                registry:
                                  type: string
                                tenant:
                                  type: string
                                user:
                                  type: string
                                volume:
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              properties:
                                fsType:
                                  type: string
                                image:
                                  type: string
                                keyring:
                                  type: string
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                pool:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                user:
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              properties:
                                fsType:
                                  type: string
                                gateway:
                                  type: string
                                protectionDomain:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                sslEnabled:
                                  type: boolean
                                storageMode:
                                  type: string
                                storagePool:
                                  type: string
                                system:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - gateway
                              - secretRef
                              - system
                              type: object
                            secret:
                              properties:
                                defaultMode:
                                  format: int32
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                optional:
                                  type: boolean
                                secretName:
                                  type: string
                              type: object
                            storageos:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                volumeName:
                                  type: string
                                volumeNamespace:
                                  type: string
                              type: object
                            vsphereVolume:
                              properties:
                                fsType:
                                  type: string
                                storagePolicyID:
                                  type: string
                                storagePolicyName:
                                  type: string
                                volumePath:
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                    required:
                    - containers
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .spec
                  message: write a Pod spec with at least one container
                  reason: FieldValueRequired
                  rule: false || has(self.spec)
            required:
            - profile
            - template
            type: object
            x-kubernetes-validations:
            - fieldPath: .replicated
              message: >-
                write true if every acknowledged write is on more than one member and a member
                rebuilds itself on an empty disk, which lets the operator replace disks;
                otherwise write false
              reason: FieldValueRequired
              rule: self.profile == 'Bucket' || has(self.replicated)
            - fieldPath: .bucket
              message: a Bucket fleet needs one; set bucket.url
              reason: FieldValueRequired
              rule: self.profile == 'Persistent' || has(self.bucket)
            - fieldPath: .layout
              message: only a Bucket fleet has a layout; remove it
              reason: FieldValueForbidden
              rule: self.profile == 'Bucket' || !has(self.layout)
            - fieldPath: .gate
              message: a Deployment cannot have one; remove it, or use layout Ordered
              reason: FieldValueForbidden
              rule: >-
                self.profile == 'Persistent' || (has(self.layout) && self.layout == 'Ordered')
                || !has(self.gate)
            - fieldPath: .layout
              message: immutable; put the old value back, or create a Fleet of another name
              reason: FieldValueForbidden
              rule: "(has(self.layout) ? self.layout : 'Deployment') == (has(oldSelf.layout) ? oldSelf.layout : 'Deployment')"
            - fieldPath: .disks
              message: a Bucket fleet has no disks; remove them, or use profile Persistent
              reason: FieldValueForbidden
              rule: self.profile == 'Persistent' || !has(self.disks) || size(self.disks) == 0
            - fieldPath: .disks
              message: a Persistent fleet needs at least one disk; add one, or use profile Bucket
              reason: FieldValueForbidden
              rule: self.profile == 'Bucket' || (has(self.disks) && size(self.disks) > 0)
            - fieldPath: .selector
              message: immutable, as a workload's selector is; put the old value back
              reason: FieldValueForbidden
              rule: "(has(self.selector) && has(self.selector.matchLabels) && size(self.selector.matchLabels) > 0 || has(self.selector) && has(self.selector.matchExpressions) && size(self.selector.matchExpressions) > 0) ? has(oldSelf.selector) && self.selector == oldSelf.selector : !(has(oldSelf.selector) && has(oldSelf.selector.matchLabels) && size(oldSelf.selector.matchLabels) > 0 || has(oldSelf.selector) && has(oldSelf.selector.matchExpressions) && size(oldSelf.selector.matchExpressions) > 0)"
            - fieldPath: .rollout.pauseAfter
              message: neither a Deployment nor a FullStop can pause midway; remove it
              reason: FieldValueForbidden
              rule: "!has(self.rollout) || !has(self.rollout.pauseAfter) || ((self.profile == 'Persistent' || (has(self.layout) && self.layout == 'Ordered')) && !(has(self.rollout.strategy) && self.rollout.strategy == 'FullStop'))"
            - fieldPath: .rollout.minReady
              message: >-
                a Deployment needs a minReady shorter than progressDeadline; raise that, or
                lower this
              reason: FieldValueForbidden
              rule: "self.profile == 'Persistent' || (has(self.layout) && self.layout == 'Ordered') || !has(self.rollout) || !has(self.rollout.minReady) || duration(self.rollout.minReady) < duration(has(self.rollout.progressDeadline) ? self.rollout.progressDeadline : '10m')"
            - fieldPath: .hooks
              message: a Deployment's members have no stable names; remove it, or use layout Ordered
              reason: FieldValueForbidden
              rule: >-
                self.profile == 'Persistent' || (has(self.layout) && self.layout == 'Ordered')
                || !has(self.hooks)
            - fieldPath: .peers
              message: a Deployment's members have no stable names; remove it, or use layout Ordered
              reason: FieldValueForbidden
              rule: >-
                self.profile == 'Persistent' || (has(self.layout) && self.layout == 'Ordered')
                || !has(self.peers)
            - fieldPath: .services
              message: add hooks.status, which gives the members their roles
              reason: FieldValueForbidden
              rule: "!has(self.services) || self.services.all(it, !has(it.role)) || (has(self.hooks) && has(self.hooks.status) && self.hooks.status != '')"
            - fieldPath: .services
              message: each needs a client port, or names from spec.ports
              reason: FieldValueForbidden
              rule: "!has(self.services) || self.services.all(it, has(self.ports) && (has(it.ports) && size(it.ports) > 0 ? it.ports.all(name, self.ports.exists(port, port.name == name)) : self.ports.exists(port, !has(port.peer) || !port.peer)))"
            - fieldPath: .capacity
              message: add load, or a hooks.status that prints load=
              reason: FieldValueForbidden
              rule: "!has(self.capacity) || has(self.capacity.load) || (has(self.hooks) && has(self.hooks.status) && self.hooks.status != '')"
            - fieldPath: .backup
              message: a Bucket fleet has no disks; remove it
              reason: FieldValueForbidden
              rule: self.profile == 'Persistent' || !has(self.backup)
            - fieldPath: .restore
              message: a Bucket fleet has no disks; remove it
              reason: FieldValueForbidden
              rule: self.profile == 'Persistent' || !has(self.restore)
            - fieldPath: .backup
              message: >-
                add hooks.dump, hooks.load and hooks.verify; a backup counts only once it is
                verified
              reason: FieldValueForbidden
              rule: >-
                (has(self.hooks) && has(self.hooks.dump) && self.hooks.dump != '' &&
                has(self.hooks) && has(self.hooks.load) && self.hooks.load != '' && has(self.hooks) &&
                has(self.hooks.verify) && self.hooks.verify != '') || !has(self.backup)
            - fieldPath: .restore
              message: add hooks.load, which fills a disk
              reason: FieldValueForbidden
              rule: >-
                (has(self.hooks) && has(self.hooks.load) && self.hooks.load != '') ||
                !has(self.restore)
            - fieldPath: .restore
              message: set repository and credentialsSecret
              reason: FieldValueForbidden
              rule: "!has(self.restore) || has(self.backup) || (has(self.restore.repository) && self.restore.repository != '' && has(self.restore.credentialsSecret) && self.restore.credentialsSecret != '')"
            - fieldPath: .credentials
              message: add hooks.grant and hooks.revoke, which make and remove a user
              reason: FieldValueForbidden
              rule: "!has(self.credentials) || size(self.credentials) == 0 || (has(self.hooks) && has(self.hooks.grant) && self.hooks.grant != '' && has(self.hooks.revoke) && self.hooks.revoke != '')"
            - fieldPath: .credentials
              message: add a client port to spec.ports, for the Secrets to name
              reason: FieldValueForbidden
              rule: "!has(self.credentials) || size(self.credentials) == 0 || (has(self.ports) && self.ports.exists(it, !has(it.peer) || !it.peer))"
          status:
            default:
              observedGeneration: -1
            description: The state of a Fleet as the operator last saw it.
            properties:
              addingDisks:
                description: >-
                  The disks that are being added. No container mounts them yet, so they may be
                  removed again.
                items:
                  maxLength: 63
                  type: string
                maxItems: 16
                type: array
              backup:
                description: The fleet's backups.
                properties:
                  olderSnapshots:
                    description: How many more there are than are listed.
                    minimum: 0.0
                    type: integer
                  runs:
                    description: The last few backups, the newest first, whatever became of them.
                    items:
                      description: One backup.
                      properties:
                        image:
                          description: The image that the service ran in to verify it.
                          type: string
                        job:
                          description: The name of its Job.
                          type: string
                        message:
                          description: The cause of a failure or a wait, and the next step.
                          type: string
                        result:
                          description: Verified, Running, or the reason why it failed.
                          type: string
                        size:
                          description: The size of the dump, in bytes.
                          minimum: 0.0
                          type: integer
                        snapshot:
                          description: The ID of its snapshot.
                          type: string
                        time:
                          description: When it began.
                          format: date-time
                          type: string
                      required:
                      - result
                      - time
                      type: object
                    type: array
                  since:
                    description: Since when backups go there.
                    format: date-time
                    type: string
                  snapshots:
                    description: >-
                      The verified snapshots that the last good backup left in the repository, the
                      newest first.
                    items:
                      description: One backup.
                      properties:
                        image:
                          description: The image that the service ran in to verify it.
                          type: string
                        job:
                          description: The name of its Job.
                          type: string
                        message:
                          description: The cause of a failure or a wait, and the next step.
                          type: string
                        result:
                          description: Verified, Running, or the reason why it failed.
                          type: string
                        size:
                          description: The size of the dump, in bytes.
                          minimum: 0.0
                          type: integer
                        snapshot:
                          description: The ID of its snapshot.
                          type: string
                        time:
                          description: When it began.
                          format: date-time
                          type: string
                      required:
                      - result
                      - time
                      type: object
                    type: array
                  target:
                    description: >-
                      A digest of the repository and the Fleet's UID. The rest starts anew when it
                      changes.
                    type: string
                required:
                - since
                - target
                type: object
              capacity:
                description: What `spec.capacity` makes of the members' load.
                properties:
                  highSince:
                    description: Since when the mean load has been above `maxLoad`.
                    format: date-time
                    type: string
                  lastScaleTime:
                    description: When that number last changed.
                    format: date-time
                    type: string
                  lowSince:
                    description: Since when it has been below `minLoad`, with room for a member to leave.
                    format: date-time
                    type: string
                  message:
                    description: Why, and what keeps the operator from acting on it.
                    type: string
                  reason:
                    description: Why, in one word.
                    type: string
                  recommended:
                    description: How many members the fleet should have. Absent in the mode Guard.
                    format: int32
                    type: integer
                  replicas:
                    default: 0
                    description: The number of members that these times are about.
                    format: int32
                    type: integer
                type: object
              conditions:
                description: Ready, Reconciling and Stalled, and BackupCurrent for a fleet with `backup`.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              credentials:
                description: Each of `spec.credentials`, and each that was removed and is not yet revoked.
                items:
                  description: One entry of `spec.credentials`, or one that was removed and is not yet revoked.
                  properties:
                    attempt:
                      description: The attempt that is due or running.
                      properties:
                        digest:
                          description: A digest of what it is to bring about.
                          type: string
                        disks:
                          description: A digest of the members' disks, if every member was Ready.
                          type: string
                        job:
                          description: The name of its Job.
                          type: string
                        reason:
                          description: FLEET_REASON.
                          enum:
                          - Grant
                          - Rotate
                          - Revoke
                          type: string
                        rotateToken:
                          description: For a rotation, the `rotateToken`.
                          type: string
                      required:
                      - digest
                      - job
                      - reason
                      type: object
                    failure:
                      description: The last attempt that failed, until one of its kind succeeds.
                      properties:
                        at:
                          description: When it failed.
                          format: date-time
                          type: string
                        count:
                          description: How many like it have failed in a row.
                          minimum: 0.0
                          type: integer
                        digest:
                          description: A digest of what it was to bring about.
                          type: string
                        reason:
                          description: FLEET_REASON.
                          enum:
                          - Grant
                          - Rotate
                          - Revoke
                          type: string
                        refusal:
                          description: What the API server has refused. Absent if the hook itself has failed.
                          type: string
                      required:
                      - at
                      - count
                      - digest
                      - reason
                      type: object
                    granted:
                      description: A digest of the scopes, the Secret's name and the hook that were granted.
                      type: string
                    grantedOn:
                      description: A digest of the members' disks at that time, if every member was Ready.
                      type: string
                    lastAttemptAt:
                      description: When an attempt at a hook was last recorded.
                      format: date-time
                      type: string
                    message:
                      description: What it waits for or why it has failed, and what a person can do about it.
                      type: string
                    name:
                      description: The user's name.
                      type: string
                    rotateToken:
                      description: The last `rotateToken` that has been dealt with.
                      type: string
                    rotatedAt:
                      description: >-
                        When the Secret got a new password. It is cleared once the old one has been
                        taken away.
                      format: date-time
                      type: string
                    rotationSkipped:
                      description: Whether that token changed no Secret, because the operator had not made it.
                      type: boolean
                    secretName:
                      description: The Secret that the entry names.
                      type: string
                    state:
                      description: >-
                        Granting, Granted, Revoking or Failed. Granted means that the `grant` hook has
                        logged in with the Secret's password, for the entry as it stands.
                      enum:
                      - Granting
                      - Granted
                      - Revoking
                      - Failed
                      type: string
                  required:
                  - name
                  - secretName
                  - state
                  type: object
                type: array
              deletionPolicy:
                description: What would become of the disks if the Fleet were deleted now.
                enum:
                - Retain
                - Delete
                type: string
              gateClosedSince:
                description: Since when a closed gate has held back the next restart.
                format: date-time
                type: string
              hook:
                description: The hook that is due, running or waiting for another attempt.
                properties:
                  claimUid:
                    description: For a replacement, the UID of the claim that the member gives up.
                    type: string
                  failures:
                    default: 0
                    description: How many attempts before it have failed.
                    minimum: 0.0
                    type: integer
                  name:
                    description: The hook.
                    enum:
                    - status
                    - switchover
                    - join
                    - promote
                    - leave
                    type: string
                  ordinal:
                    description: The ordinal of FLEET_MEMBER.
                    format: int32
                    type: integer
                  reason:
                    description: FLEET_REASON.
                    enum:
                    - Rollout
                    - Drain
                    - ScaleIn
                    - ScaleOut
                    - Replace
                    - Request
                    type: string
                  since:
                    description: When the attempt was recorded.
                    format: date-time
                    type: string
                  wasJoining:
                    default: false
                    description: >-
                      Whether the member has had the role `joining`, so that another role shows a
                      promotion.
                    type: boolean
                required:
                - name
                - ordinal
                - reason
                - since
                type: object
              hookAttempts:
                description: How many attempts at hooks have been recorded. Each gets a Job of its own.
                minimum: 0.0
                type: integer
              joinedMembers:
                description: >-
                  How many members are on the service's own list. Set once a fleet with hooks or
                  FLEET_STATE has first been Ready.
                format: int32
                type: integer
              members:
                description: Each member, and what it waits for.
                items:
                  description: One member of a Fleet.
                  properties:
                    actAt:
                      description: When the operator will act on it, if nothing changes.
                      format: date-time
                      type: string
                    delayFrom:
                      description: From when the replacement delay counts, if it has been paused.
                      format: date-time
                      type: string
                    delayPausedAt:
                      description: >-
                        Since when it has been down for a cause that is not its disk. That time does
                        not count towards the replacement delay.
                      format: date-time
                      type: string
                    lag:
                      description: >-
                        How far its position trails the leader's. While that keeps changing, it is
                        written only when it passes `hooks.maxLag`, and above that when it doubles or halves.
                      minimum: 0.0
                      type: integer
                    lastReadyOn:
                      description: The UIDs of the claims on which it was last seen Ready.
                      items:
                        type: string
                      type: array
                    message:
                      description: What it waits for, and what a person can do about it.
                      type: string
                    name:
                      description: The name of the member's Pod.
                      type: string
                    node:
                      description: The node it is scheduled to.
                      type: string
                    outdatedClaims:
                      description: Its claims that are of another class, or larger, than `spec.disks` says.
                      items:
                        type: string
                      type: array
                    reason:
                      description: What it waits for, in one word.
                      type: string
                    replaceAt:
                      description: When its disks are due for replacement, as last announced.
                      format: date-time
                      type: string
                    revision:
                      description: The revision of the Pod template that it runs.
                      type: string
                    role:
                      description: >-
                        leader, follower or joining, as the `status` hook says. Absent while that is
                        not known.
                      enum:
                      - leader
                      - follower
                      - joining
                      type: string
                    since:
                      description: When it became Ready, or stopped being so.
                      format: date-time
                      type: string
                    state:
                      description: Ready, Pending, Down, Terminating, Missing or Replacing.
                      type: string
                    updated:
                      default: false
                      description: Whether that revision is the newest.
                      type: boolean
                  required:
                  - name
                  - state
                  type: object
                type: array
              observedGeneration:
                description: >-
                  The generation of the spec that this status describes. It is -1 until an
                  operator has seen the Fleet.
                format: int64
                type: integer
              operatorNamespace:
                description: >-
                  The namespace of the operator that runs this Fleet. Any other stands back while
                  that one holds its Lease.
                type: string
              readyReplicas:
                default: 0
                description: How many members are Ready.
                format: int32
                type: integer
              replacements:
                description: The disk replacements whose member is not yet Ready again.
                items:
                  description: A replacement of one member's disks.
                  properties:
                    cause:
                      description: Down, Lost, Requested or Forced.
                      type: string
                    committed:
                      default: false
                      description: >-
                        Whether a claim has been deleted, so that the replacement can no longer be
                        called off.
                      type: boolean
                    disks:
                      description: The old disks. No other claim is deleted.
                      items:
                        description: A disk that was judged.
                        properties:
                          claim:
                            description: The name of the claim.
                            type: string
                          uid:
                            description: The UID of the claim.
                            type: string
                          volume:
                            description: The name of the PersistentVolume that it was bound to.
                            type: string
                        required:
                        - claim
                        - uid
                        type: object
                      type: array
                    ordinal:
                      description: The member's ordinal.
                      format: int32
                      type: integer
                    podUid:
                      description: The UID of the Pod that was judged.
                      type: string
                    startedAt:
                      description: When the replacement was decided.
                      format: date-time
                      type: string
                  required:
                  - cause
                  - disks
                  - ordinal
                  - startedAt
                  type: object
                type: array
              replicas:
                default: 0
                description: How many members exist.
                format: int32
                type: integer
              restore:
                description: What `restore` has done.
                properties:
                  message:
                    description: The cause of that failure, and the next step.
                    type: string
                  reason:
                    description: Why the last attempt failed, until one gets further.
                    type: string
                  request:
                    description: A digest of the repository and the snapshot that were asked for.
                    type: string
                  since:
                    description: When it began.
                    format: date-time
                    type: string
                  snapshot:
                    description: The ID of the snapshot that every member is loaded from.
                    type: string
                  snapshotTime:
                    description: When that snapshot was taken.
                    format: date-time
                    type: string
                  source:
                    description: The namespace and name of the Fleet that took it.
                    type: string
                  sourceUid:
                    description: The UID of that Fleet.
                    type: string
                  state:
                    description: >-
                      Finding or Loading, and in the end Restored, StartedEmpty, or Skipped for a
                      fleet that has had disks.
                    enum:
                    - Finding
                    - Loading
                    - Restored
                    - StartedEmpty
                    - Skipped
                    type: string
                required:
                - since
                - state
                type: object
              rollout:
                description: The rollout that has begun and is not finished.
                properties:
                  alreadyDown:
                    description: >-
                      The ordinals of the members that were down when it began and have not been
                      Ready since.
                    items:
                      format: int32
                      type: integer
                    type: array
                  revision:
                    description: The revision that is being rolled out.
                    type: string
                  workloadGeneration:
                    default: 0
                    description: The generation that the StatefulSet had when it began.
                    format: int64
                    type: integer
                required:
                - revision
                type: object
              routes:
                description: >-
                  The routes and DNSEndpoints that the operator may have made, each as
                  `KIND/NAME`.
                items:
                  type: string
                type: array
              selector:
                description: The label selector of the members, for autoscalers.
                type: string
              updatedReplicas:
                default: 0
                description: How many members run the newest revision.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.peerServiceName
          message: immutable, because members find each other by it; put the old value back
          reason: FieldValueForbidden
          rule: "(has(self.spec.peerServiceName) && self.spec.peerServiceName != '' ? self.spec.peerServiceName : self.metadata.name + '-peers') == (has(oldSelf.spec.peerServiceName) && oldSelf.spec.peerServiceName != '' ? oldSelf.spec.peerServiceName : self.metadata.name + '-peers')"
        - fieldPath: .spec.services
          message: >-
            a Service is named after the Fleet and its entry, in at most 63 characters, and
            not as the peer Service is; choose another name
          reason: FieldValueForbidden
          rule: "!has(self.spec.services) || (self.spec.services.all(it, size(self.metadata.name) + size(it.name) < 63 && it.name != 'peers') && !(has(self.spec.peerServiceName) && self.spec.peerServiceName.startsWith(self.metadata.name + '-') && self.spec.services.exists(it, it.name == self.spec.peerServiceName.substring(size(self.metadata.name) + 1))))"
        - fieldPath: .spec.disks
          message: a disk cannot be removed or renamed; put it back
          reason: FieldValueForbidden
          rule: "!has(oldSelf.spec.disks) || !has(self.spec.disks) || oldSelf.spec.disks.all(old, self.spec.disks.exists(disk, disk.name == old.name) || (has(oldSelf.status) && has(oldSelf.status.addingDisks) && old.name in oldSelf.status.addingDisks))"
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
