# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    fleetwright.dev/version: "0.6.5"
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: hook-failed
  name: applicationdefinitions.fleetwright.dev
spec:
  group: fleetwright.dev
  names:
    kind: ApplicationDefinition
    plural: applicationdefinitions
    shortNames:
    - appdef
    singular: applicationdefinition
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.names.kind
      name: Kind
      type: string
    - jsonPath: .spec.release.prefix
      name: Prefix
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          An ApplicationDefinition serves a kind in apps.fleetwright.dev/v1alpha1, and
          keeps each of its objects as one Flux HelmRelease. Deleting it deletes none of them.
        properties:
          spec:
            description: The kind to serve, and the HelmRelease that each of its objects becomes.
            properties:
              names:
                description: What the kind is called.
                properties:
                  kind:
                    description: The kind, such as Postgres. Immutable.
                    maxLength: 59
                    type: string
                    x-kubernetes-validations:
                    - message: write a kind such as Postgres
                      rule: self.matches(r'^([A-Z][A-Za-z0-9]*)$')
                    - message: this cannot change; write a second definition for another kind
                      rule: self == oldSelf
                  plural:
                    description: Its plural in lower case, such as postgreses. Immutable.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: write a plural in lower case, such as postgreses
                      rule: self.matches(r'^([a-z]([-a-z0-9]*[a-z0-9])?)$')
                    - message: this cannot change; write a second definition for another kind
                      rule: self == oldSelf
                  shortNames:
                    description: Short names for kubectl.
                    items:
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: write a name in lower case, such as pg
                        rule: self.matches(r'^([a-z]([-a-z0-9]*[a-z0-9])?)$')
                    maxItems: 8
                    type: array
                required:
                - kind
                - plural
                type: object
              release:
                description: What the HelmReleases have in common.
                properties:
                  chartRef:
                    description: The Flux source that holds the chart.
                    properties:
                      kind:
                        description: OCIRepository, HelmChart or ExternalArtifact.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: write OCIRepository, HelmChart or ExternalArtifact
                          rule: self.matches(r'^(OCIRepository|HelmChart|ExternalArtifact)$')
                      name:
                        description: Name of the source.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: write the name of an object
                          rule: self.matches(r'^([a-z0-9][-.a-z0-9]*)$')
                      namespace:
                        description: "Namespace of the source. Default: the Application's."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: write the name of an object
                          rule: self.matches(r'^([a-z0-9][-.a-z0-9]*)$')
                    required:
                    - kind
                    - name
                    type: object
                  interval:
                    description: How often Flux reconciles a release. Default 5m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 10m or 1h30m
                      rule: self.matches(r'^(([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$')
                  labels:
                    additionalProperties:
                      type: string
                    description: >-
                      Labels of each HelmRelease. One under sharding.fluxcd.io/ yields to whoever
                      reassigns it.
                    type: object
                  prefix:
                    description: >-
                      Goes before an Application's name to make its release's, such as postgres-.
                      Immutable.
                    maxLength: 40
                    type: string
                    x-kubernetes-validations:
                    - message: write a prefix in lower case, such as postgres-
                      rule: self.matches(r'^(([a-z0-9][-a-z0-9]*)?)$')
                    - message: this cannot change, because Helm cannot rename a release
                      rule: self == oldSelf
                  retries:
                    description: "How often Flux tries a failed install or upgrade again, or -1 for no limit. Before each try it uninstalls a failed install, or rolls a failed upgrade back. Default: Flux's own, which is 0."
                    format: int32
                    type: integer
                  serviceAccountName:
                    description: "The account, in the Application's namespace, as which Flux installs the chart. Default: the account named default."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: write the name of an object
                      rule: self.matches(r'^([a-z0-9][-.a-z0-9]*)$')
                  timeout:
                    description: "How long Flux waits for each action of Helm. Default: Flux's own, which is 5m."
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 10m or 1h30m
                      rule: self.matches(r'^(([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$')
                  useFluxServiceAccount:
                    description: >-
                      Name no account, so that Flux installs the chart with its own rights, which are
                      usually those of a cluster administrator. Default false.
                    type: boolean
                required:
                - chartRef
                - prefix
                type: object
              schema:
                description: The chart's values.schema.json. Without it, an Application's spec is free-form.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - names
            - release
            type: object
          status:
            default:
              observedGeneration: -1
            description: Whether the kind is served as the spec describes it.
            properties:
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
              freeForm:
                description: >-
                  Where the CRD checks less than the schema asks, which Helm still checks. The
                  first 100.
                items:
                  properties:
                    path:
                      description: The field of an Application, with [] for list items and {} for map values.
                      type: string
                    reason:
                      description: What a CRD cannot express there.
                      type: string
                  required:
                  - path
                  - reason
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: choose a name of at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
