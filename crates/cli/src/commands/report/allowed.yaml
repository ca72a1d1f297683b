# The fields that a support bundle may hold. Every other field is left out.
#
# A bare key keeps a number, a boolean, a text or a list of those. `KEY: omit` shows only that the
# field is set. Allow no field that holds free text, such as a message, a script, or any part of a URL.

parts:
  - &metadata
    {name, namespace, uid, generation, creationTimestamp, deletionTimestamp, finalizers,
     ownerReferences: {kind, name, uid, controller},
     labels: {fleetwright.dev/fleet, fleetwright.dev/role, fleetwright.dev/hook, fleetwright.dev/hook-of,
              fleetwright.dev/isolated-from, controller-revision-hash, pod-template-hash, app.kubernetes.io/version,
              topology.kubernetes.io/zone},
     annotations: {fleetwright.dev/paused: omit, fleetwright.dev/restarted-at: omit,
                   fleetwright.dev/approved-rollout, fleetwright.dev/membership, fleetwright.dev/restore,
                   fleetwright.dev/replacing: omit, fleetwright.dev/replace-requested: omit,
                   fleetwright.dev/recovering: omit, fleetwright.dev/recovery: omit,
                   fleetwright.dev/reclaim-policy, fleetwright.dev/keep-until}}
  - &conditions {type, status, reason, observedGeneration, lastTransitionTime}
  - &amounts {cpu, memory, storage, ephemeral-storage, pods}
  - &resources {requests: *amounts, limits: *amounts}
  - &env {name, value: omit, valueFrom: omit}
  - &probe
    {initialDelaySeconds, periodSeconds, timeoutSeconds, failureThreshold, successThreshold,
     exec: omit, httpGet: {port, scheme}, tcpSocket: {port}, grpc: {port}}
  - &container
    {name, image, imagePullPolicy, restartPolicy, command: omit, args: omit, env: *env, envFrom: omit,
     lifecycle: omit, resources: *resources, ports: {name, containerPort, protocol},
     volumeMounts: {name, mountPath, readOnly},
     readinessProbe: *probe, livenessProbe: *probe, startupProbe: *probe}
  - &pod
    {nodeName, priorityClassName, terminationGracePeriodSeconds, hostNetwork, schedulingGates: {name},
     containers: *container, initContainers: *container, nodeSelector: omit, affinity: omit,
     tolerations: {key, operator, effect, tolerationSeconds},
     topologySpreadConstraints: {topologyKey, maxSkew, minDomains, whenUnsatisfiable},
     securityContext: {runAsUser, runAsGroup, runAsNonRoot, fsGroup},
     volumes: {name, persistentVolumeClaim: {claimName}, configMap: omit, secret: omit, emptyDir: omit}}
  - &state
    {waiting: {reason}, running: {startedAt}, terminated: {reason, exitCode, signal, startedAt, finishedAt}}
  - &containerStatus {name, ready, started, restartCount, state: *state, lastState: *state}
  - &scratch {size, storageClassName}
  - &backup {time, result, job, snapshot, size, image}

kinds:
  Fleet:
    metadata: *metadata
    spec:
      {profile, replicated, replicas, layout, deletionPolicy, keepVolumesFor, adopt, peerServiceName,
       template: {spec: *pod}, selector: omit, isolation: omit, peers: omit,
       ports: {name, port, peer, appProtocol},
       disks: {name, mountPath, containers, size, storageClassName, accessMode},
       bucket: {url: omit, endpoint: omit, region, credentialsSecret: omit},
       placement: {zones, mode},
       rollout: {strategy, minReady, progressDeadline, pauseAfter, restartOn: {configMaps}},
       gate: {port, scheme, proceedAfter, path: omit, field: omit, equals: omit},
       hooks: {image, timeout, maxLag, resources: *resources, env: *env, envFrom: omit, prelude: omit,
               status: omit, switchover: omit, join: omit, promote: omit, leave: omit, dump: omit,
               load: omit, verify: omit, grant: omit, revoke: omit},
       credentials: {name, secretName, keepOldPasswordFor, scopes: omit, rotateToken: omit},
       services: {name, role, ports, type, route: {kind}, dns: omit},
       backup: {schedule, timeZone, maxAge, timeout, repository: omit, scratch: *scratch,
                keep: {last, daily, weekly, monthly}, resources: *resources},
       restore: {snapshot, ifNone, repository: omit, scratch: *scratch, resources: *resources},
       capacity: {mode, maxLoad, minLoad, spread, minReplicas, maxReplicas, stableFor, load: {port, scheme}},
       healing: {mode, replacementDelay, forceDelete},
       maintenance: {paused, restartToken: omit, windows: {days, start, duration, timeZone}}}
    status:
      {observedGeneration, operatorNamespace, replicas, readyReplicas, updatedReplicas, deletionPolicy,
       addingDisks, gateClosedSince, joinedMembers, hookAttempts, routes, conditions: *conditions,
       members: {name, node, revision, updated, state, role, lag, since, reason, actAt, replaceAt,
                 delayPausedAt, delayFrom, lastReadyOn, outdatedClaims},
       rollout: {revision, alreadyDown, workloadGeneration},
       replacements: {ordinal, cause, startedAt, podUid, committed, disks: {claim, uid, volume}},
       hook: {name, ordinal, reason, since, failures, claimUid, wasJoining},
       capacity: {recommended, reason, highSince, lowSince, replicas, lastScaleTime},
       credentials: {name, state, secretName, rotatedAt, lastAttemptAt, failure: {reason, at, count}},
       backup: {since, olderSnapshots, runs: *backup, snapshots: *backup},
       restore: {state, since, snapshot, snapshotTime, reason}}
  StatefulSet:
    metadata: *metadata
    spec: {replicas, serviceName, podManagementPolicy, updateStrategy: {type, rollingUpdate: {partition}}}
    status:
      {observedGeneration, replicas, readyReplicas, updatedReplicas, currentRevision, updateRevision}
  Deployment:
    metadata: *metadata
    spec: {replicas, paused, strategy: {type, rollingUpdate: {maxSurge, maxUnavailable}}}
    status: {observedGeneration, replicas, readyReplicas, updatedReplicas, conditions: *conditions}
  Pod:
    metadata: *metadata
    spec: *pod
    status:
      {phase, reason, startTime, qosClass, conditions: *conditions,
       containerStatuses: *containerStatus, initContainerStatuses: *containerStatus}
  PersistentVolumeClaim:
    metadata: *metadata
    spec: {accessModes, storageClassName, volumeName, volumeMode, resources: *resources}
    status: {phase, capacity: *amounts, conditions: *conditions}
  PersistentVolume:
    metadata: *metadata
    spec:
      {accessModes, storageClassName, persistentVolumeReclaimPolicy, capacity: *amounts, csi: {driver},
       claimRef: {namespace, name, uid},
       nodeAffinity: {required: {nodeSelectorTerms: {matchExpressions: {key, operator, values}}}}}
    status: {phase, lastPhaseTransitionTime}
  StorageClass: {metadata: {name}, provisioner, reclaimPolicy, volumeBindingMode, allowVolumeExpansion}
  Service:
    metadata: *metadata
    spec: {type, publishNotReadyAddresses, ports: {name, port, targetPort, protocol}}
  PodDisruptionBudget:
    metadata: *metadata
    spec: {maxUnavailable, minAvailable, unhealthyPodEvictionPolicy}
    status: {currentHealthy, desiredHealthy, disruptionsAllowed, expectedPods, conditions: *conditions}
  CronJob:
    metadata: *metadata
    spec: {schedule, timeZone, suspend}
    status: {lastScheduleTime, lastSuccessfulTime}
  Job:
    metadata: *metadata
    spec: {activeDeadlineSeconds, suspend}
    status: {active, succeeded, failed, startTime, completionTime, conditions: *conditions}
  Node:
    metadata: *metadata
    spec: {unschedulable, taints: {key, effect, timeAdded}}
    status:
      {allocatable: *amounts, conditions: *conditions,
       nodeInfo: {architecture, kubeletVersion, containerRuntimeVersion, kernelVersion}}
  Event: {time, type, reason, namespace, kind, name, count}
