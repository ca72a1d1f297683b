apiVersion: v2
name: postgres
description: Stands for a service in the tests. It records the values that Helm merged
version: 1.2.3
