# Release 1 of a made-up database operator.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.books.example.com}
spec:
  group: books.example.com
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
    - name: v1alpha1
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
                tier: {type: string, default: standard}
                admin: {type: boolean, default: false}
                scopes:
                  type: array
                  items: {type: string, enum: [read, write, everything]}
                endpoint:
                  type: object
                  properties: {host: {type: string}, port: {type: integer}}
                qualification:
                  type: object
                  properties: {suite: {type: string}, rounds: {type: integer}}
                tracing:
                  type: object
                  properties: {collector: {type: string}}
                profiler:
                  type: object
                  properties: {url: {type: string}, sampleRate: {type: integer}, token: {type: string}}
                backup:
                  type: object
                  properties: {bucket: {type: string}, secretKey: {type: string}}
            status:
              type: object
              properties: {phase: {type: string}, qualified: {type: boolean}}
