apiVersion: v2
name: disks
description: Claims with the resource policies that a test chooses, and a Secret
version: 1.0.0
