# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    fleetwright.dev/version: "0.6.5"
  name: migrations.fleetwright.dev
spec:
  group: fleetwright.dev
  names:
    kind: Migration
    plural: migrations
    singular: migration
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.from.kind
      name: From
      type: string
    - jsonPath: .spec.to.kind
      name: To
      type: string
    - jsonPath: .status.sources
      name: Sources
      type: integer
    - jsonPath: .status.migrated
      name: Migrated
      type: integer
    - jsonPath: .status.problemCount
      name: Problems
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A Migration gives each object of one Kind a same-named object of another, and
          hands its children over. It never deletes a source, and deleting it undoes nothing.
        properties:
          spec:
            description: Which objects move to which Kind, and how.
            properties:
              fields:
                description: How a source's fields become its target's, in order.
                items:
                  description: >-
                    One change to the shape of an object. In a path, `[]` stands for every list
                    item, `{}` for every map value, and `["a.b/c"]` for a key that has dots.
                  oneOf:
                  - required:
                    - move
                  - required:
                    - set
                  - required:
                    - toSecret
                  - required:
                    - drop
                  properties:
                    drop:
                      description: Gives a value up. No other value may be lost.
                      properties:
                        path:
                          description: The field.
                          type: string
                      required:
                      - path
                      type: object
                    move:
                      description: Moves a value to another field.
                      properties:
                        asList:
                          description: Make the value the one item of a list, unless it is a list.
                          type: boolean
                        from:
                          description: The old field.
                          type: string
                        to:
                          description: The new field.
                          type: string
                      required:
                      - from
                      - to
                      type: object
                    set:
                      description: Sets a field.
                      properties:
                        ifAbsent:
                          description: Leave a value that is there.
                          type: boolean
                        path:
                          description: The field.
                          type: string
                        value:
                          description: Its new value.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - path
                      - value
                      type: object
                    toSecret:
                      description: >-
                        Puts a credential into a Secret, and a reference with `name` and `key` in its
                        place.
                      properties:
                        from:
                          description: The field that holds the credential.
                          type: string
                        to:
                          description: The field that gets the reference.
                          type: string
                      required:
                      - from
                      - to
                      type: object
                  type: object
                type: array
              from:
                description: The Kind of the sources. Immutable.
                properties:
                  apiVersion:
                    description: Its group and version, such as books.example.com/v1.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: write the group and version of a CRD, such as books.example.com/v1
                      rule: self.matches(r'^([-.a-z0-9]+/[-a-z0-9]+)$')
                  kind:
                    description: Its name, such as Cluster.
                    maxLength: 63
                    type: string
                required:
                - apiVersion
                - kind
                type: object
                x-kubernetes-validations:
                - message: immutable; write another Migration for another Kind
                  rule: self == oldSelf
              holdControllers:
                description: >-
                  Deployments that are kept at zero replicas until every target exists and every
                  child has moved.
                items:
                  properties:
                    name:
                      description: Name of the Deployment.
                      type: string
                    namespace:
                      description: Namespace of the Deployment.
                      type: string
                  required:
                  - name
                  - namespace
                  type: object
                maxItems: 32
                type: array
              holdTimeout:
                description: How long they may be kept there. 15m if unset.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: write a duration of 1s or more, such as 90s, 10m or 1h30m
                  rule: >-
                    self.matches(r'^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$') &&
                    duration(self) >= duration('1s')
              ignoreGroups:
                description: API groups that are not searched for children.
                items:
                  type: string
                type: array
              mode:
                description: >-
                  Migrate, only report what that would do (DryRun), or give the children back and
                  remove the targets (Revert). Migrate if unset.
                enum:
                - Migrate
                - DryRun
                - Revert
                type: string
              namespaces:
                description: The namespaces whose sources move. All, if unset.
                items:
                  type: string
                type: array
              selector:
                description: The labels of the sources that move. All, if unset.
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
              serviceAccountName:
                description: >-
                  The account that the operator acts as, in its own namespace. `fleetwright
                  migrate` acts as its caller instead.
                type: string
              to:
                description: The Kind of the targets. Immutable.
                properties:
                  apiVersion:
                    description: Its group and version, such as books.example.com/v1.
                    maxLength: 317
                    type: string
                    x-kubernetes-validations:
                    - message: write the group and version of a CRD, such as books.example.com/v1
                      rule: self.matches(r'^([-.a-z0-9]+/[-a-z0-9]+)$')
                  kind:
                    description: Its name, such as Cluster.
                    maxLength: 63
                    type: string
                required:
                - apiVersion
                - kind
                type: object
                x-kubernetes-validations:
                - message: immutable; write another Migration for another Kind
                  rule: self == oldSelf
            required:
            - from
            - to
            type: object
            x-kubernetes-validations:
            - fieldPath: .to
              message: >-
                the same Kind as `from`; to change its version or fields, use `fleetwright
                upgrade`
              reason: FieldValueForbidden
              rule: >-
                self.from.kind != self.to.kind || self.from.apiVersion.split('/')[0] !=
                self.to.apiVersion.split('/')[0]
          status:
            default:
              observedGeneration: -1
            description: What the last pass found.
            properties:
              childrenLeft:
                default: 0
                description: How many children name a source as an owner.
                minimum: 0.0
                type: integer
              childrenMoved:
                default: 0
                description: How many children name one of those targets as an owner.
                minimum: 0.0
                type: integer
              conditions:
                description: Ready, Reconciling and Stalled.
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
              migrated:
                default: 0
                description: How many of them are marked as migrated.
                minimum: 0.0
                type: integer
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              problemCount:
                default: 0
                description: How many problems there are, warnings included.
                minimum: 0.0
                type: integer
              problems:
                description: The first 50 of them, warnings last.
                items:
                  properties:
                    message:
                      description: The cause and the next step.
                      type: string
                    object:
                      description: >-
                        The source as NAMESPACE/NAME, or the API group or kind that could not be
                        searched.
                      type: string
                    reason:
                      description: The problem in one word.
                      type: string
                    warning:
                      default: false
                      description: Whether it is only worth knowing, and holds nothing up.
                      type: boolean
                  required:
                  - message
                  - object
                  - reason
                  type: object
                type: array
              sources:
                default: 0
                description: How many sources are selected.
                minimum: 0.0
                type: integer
              targets:
                default: 0
                description: How many of them have a target.
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
