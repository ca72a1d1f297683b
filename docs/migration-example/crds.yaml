# The old Kind.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bookservices.books.example.com
spec:
  group: books.example.com
  scope: Namespaced
  names: {kind: BookService, plural: bookservices}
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
                size: {type: integer}
                admin: {type: boolean}
                token: {type: string}
                qualification: {type: string}
                legacy: {type: string}
            status:
              type: object
              properties:
                phase: {type: string}
                conditions:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# The new Kind.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.books.example.com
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
              required: [clusterID]
              properties:
                clusterID: {type: string}
                size: {type: integer, maximum: 9}
                superuser: {type: boolean}
                tier: {type: string, default: standard}
                tokenFrom:
                  type: object
                  properties:
                    name: {type: string}
                    key: {type: string}
            status:
              type: object
              properties:
                phase: {type: string}
                conditions:
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
