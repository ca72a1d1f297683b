# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    fleetwright.dev/version: "0.6.5"
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: hook-failed
  name: bucketreservations.fleetwright.dev
spec:
  group: fleetwright.dev
  names:
    kind: BucketReservation
    plural: bucketreservations
    singular: bucketreservation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.bucket
      name: Bucket
      type: string
    - jsonPath: .spec.prefix
      name: Prefix
      type: string
    - jsonPath: .spec.endpoint
      name: Endpoint
      type: string
    - jsonPath: .spec.fleet.namespace
      name: Namespace
      type: string
    - jsonPath: .spec.fleet.name
      name: Fleet
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A BucketReservation binds a bucket and prefix to one Fleet, by namespace and
          name. The operator creates it before the first member starts, and it outlives the
          Fleet. Delete it to free the prefix.
        properties:
          spec:
            description: The reserved place and the Fleet that holds it. Immutable.
            properties:
              bucket:
                description: Name of the bucket.
                type: string
              endpoint:
                default: ""
                description: Host and port of the object store. Empty for Amazon S3.
                type: string
              fleet:
                description: The Fleet that may use this prefix.
                properties:
                  name:
                    description: Name of the Fleet.
                    type: string
                  namespace:
                    description: Namespace of the Fleet.
                    type: string
                required:
                - name
                - namespace
                type: object
              prefix:
                default: ""
                description: The reserved prefix, without a slash at either end. Empty for the whole bucket.
                type: string
            required:
            - bucket
            - fleet
            type: object
            x-kubernetes-validations:
            - message: a reservation cannot change; delete it once no Fleet uses its prefix
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
