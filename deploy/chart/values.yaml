image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # The names of the Secrets that are needed to pull the image.
  pullSecrets: []

# The objects are named RELEASE-ballast. The first of these replaces "ballast", and the second
# replaces the whole name. Changing either makes a new StatefulSet, with new volumes.
nameOverride: ""
fullnameOverride: ""

# Each replica is a separate daemon, with its own jobs, datasets and volume.
replicas: 1
# With several replicas, a PodDisruptionBudget lets a drain of nodes stop this many at once. It may
# be a number or a percentage. Use "" for no budget.
maxUnavailable: 1
# By default, replicas prefer different nodes and zones. A constraint that has no labelSelector gets
# one for this release's pods.
topologySpreadConstraints:
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}

gpu:
  # The device plugin's resource, such as amd.com/gpu or nvidia.com/mig-1g.10gb. The taint of its
  # nodes is tolerated.
  resource: nvidia.com/gpu
  # The number of GPUs for each replica. A daemon that finds none of them does not start. Use 0 on
  # CPU nodes.
  count: 1

# Jobs get 75% of the memory limit, and as many threads as any CPU limit allows.
resources:
  requests:
    cpu: 4
    memory: 16Gi
  limits:
    memory: 16Gi

persistence:
  # Without a volume, jobs and results survive a crash of the daemon, but not the loss of its pod.
  enabled: true
  size: 100Gi
  # The default is the cluster's default class. SQLite needs a block device or a local disk, not NFS.
  storageClassName: ""
  # Lets a daemon with a damaged journal start and keep what is intact. Turn it off afterwards.
  recover: false

tls:
  enabled: true
  # A Secret with tls.crt and tls.key. By default the chart makes one, with its authority as ca.crt.
  secretName: ""
  # A Secret with ca.crt. Only clients with a certificate that it has signed are then admitted.
  clientCaSecretName: ""

tokens:
  enabled: true
  # A Secret whose key "tokens" has lines of NAME TOKEN. By default the chart makes one, with a
  # single caller whose token is also under the key "token".
  secretName: ""

# Permits a daemon with neither tokens nor client certificates, which serves all who can reach it.
allowUnauthenticated: false

# Callers that may list, cancel and delete everybody's jobs and datasets.
admins: []

# Folders (see volumeMounts) and object-store prefixes where jobs may read, write new files, and
# replace files that the same caller wrote. {caller} stands for the caller's name.
allow: []
# Places where jobs may only read.
allowRead: []
# Places where jobs may also replace files that others wrote.
allowReplace: []

objectStore:
  # A Secret whose keys become variables, such as AWS_ACCESS_KEY_ID. Restart after changing it.
  secretName: ""
  # A Secret whose key.json is a Google service account's key.
  googleSecretName: ""
  # Lets the daemon ask the cloud's instance-metadata service for credentials.
  instanceMetadata: false

# How long running jobs get to finish when a pod is stopped. The grace period follows from it.
drainSeconds: 25

# The daemon's other flags, such as `workers: 8` or `retention: 12h`.
flags:
  log-format: json

service:
  type: ClusterIP
  annotations: {}
  # Tells clients their pod's own name, so that they keep using it. Several replicas need this.
  advertisePods: true
clusterDomain: cluster.local
# Use "[::]" in a cluster whose pods have IPv6 addresses.
bindAddress: 0.0.0.0

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may call the daemon: by default, the pods of its namespace.
  clients:
    - podSelector: {}
  # Peers that may read /metrics.
  scrapers: []
  # Egress rules, for object stores. Any rule also allows DNS. With none, nothing is allowed.
  egress: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap labelled grafana_dashboard, which Grafana's sidecar loads.
  dashboard: false
  # Labels for all three objects, such as the one by which your Prometheus selects them.
  labels: {}

# The name of an existing service account. By default the chart makes one.
serviceAccountName: ""
# Annotations for the chart's own account, such as those that bind a cloud's workload identity.
serviceAccountAnnotations: {}

# Kubernetes gives every file on a writable volume to podSecurityContext.fsGroup, and lets that group
# write it. The chart refuses such an entry in `volumes` unless this is true.
allowVolumeGroupChange: false

# The remaining values are copied into the pod's spec unchanged.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
podLabels: {}
podAnnotations: {}
runtimeClassName: ""
priorityClassName: ""
nodeSelector: {}
affinity: {}
tolerations: []
env: []
volumes: []
volumeMounts: []
