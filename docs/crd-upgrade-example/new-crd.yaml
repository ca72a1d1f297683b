# Release 2. rules.yaml lists what changed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.books.example.com}
spec:
  group: books.example.com
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, minimum: 1}
                tier: {type: string}
                superuser: {type: boolean, default: false}
                scopes:
                  type: array
                  items: {type: string, enum: [read, write]}
                endpoints:
                  type: array
                  items:
                    type: object
                    properties: {host: {type: string}, port: {type: integer}}
                profiler:
                  type: object
                  properties:
                    url: {type: string}
                    tokenFrom: &reference
                      type: object
                      required: [name, key]
                      properties: {name: {type: string}, key: {type: string}}
                backup:
                  type: object
                  properties: {bucket: {type: string}, secretKeyFrom: *reference}
            status:
              type: object
              properties: {phase: {type: string}}
