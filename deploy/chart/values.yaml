image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Each replica is a daemon of its own, with its own jobs, datasets and volume.
replicas: 1

gpu:
  # The device plugin's resource, such as amd.com/gpu. Its taint is tolerated.
  resource: nvidia.com/gpu
  # For each replica. 0 is for CPU nodes.
  count: 1

# Jobs get 75% of the memory limit, and as many threads as any CPU limit allows.
resources:
  requests:
    cpu: 4
    memory: 16Gi
  limits:
    memory: 16Gi

persistence:
  # Without it, jobs and results outlive a crash but not their pod.
  enabled: true
  size: 100Gi
  # By default the cluster's. SQLite needs a block device or a local disk, not NFS.
  storageClassName: ""
  # Lets a daemon whose journal is damaged start with what is sound. Turn it off again afterwards.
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
# replace their own caller's. {caller} stands for the caller's name.
allow: []
# Those where jobs may only read, and those where they may replace any file.
allowRead: []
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
  # Tells clients their pod's own name, so that they keep to it. Several replicas need this.
  advertisePods: true
clusterDomain: cluster.local
# "[::]" in a cluster whose pods have IPv6 addresses.
bindAddress: 0.0.0.0

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may call the daemon: by default, the pods of its namespace.
  clients:
    - podSelector: {}
  # Peers that may read /metrics.
  scrapers: []
  # Egress rules, for object stores. DNS is open if there are any, and otherwise nothing is.
  egress: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap labelled grafana_dashboard, which Grafana's sidecar loads.
  dashboard: false
  # For all three, such as the label by which your Prometheus selects them.
  labels: {}

# Such as those that bind a cloud's workload identity.
serviceAccountAnnotations: {}

# These go into the pod as they are.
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
