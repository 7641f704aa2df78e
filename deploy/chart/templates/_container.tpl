{{/* The Secrets that are mounted, by the name of their folder under /etc/ballast. */}}
{{- define "ballast.mountedSecrets" -}}
{{- if .Values.tls.enabled }}
tls: {{ include "ballast.tlsSecret" . | quote }}
{{- end }}
{{- with .Values.tls.clientCaSecretName }}
client-ca: {{ quote . }}
{{- end }}
{{- if .Values.tokens.enabled }}
tokens: {{ include "ballast.tokenSecret" . | quote }}
{{- end }}
{{- with .Values.objectStore.googleSecretName }}
google: {{ quote . }}
{{- end }}
{{- end -}}

{{- define "ballast.arguments" -}}
- --listen={{ .Values.bindAddress }}:50051
- --http={{ .Values.bindAddress }}:9464
{{- if .Values.service.advertisePods }}
- --advertise=$(POD_NAME).{{ include "ballast.podDomain" . }}:50051
{{- end }}
{{- /* Below the volume's root, where some kinds of volume keep files of their own. */}}
- --state-dir=/var/lib/ballast/state
{{- if .Values.persistence.recover }}
- --recover
{{- end }}
{{- if .Values.gpu.count }}
- --require-gpu
{{- end }}
- --drain={{ int .Values.drainSeconds }}s
{{- if .Values.tls.enabled }}
- --tls-cert=/etc/ballast/tls/tls.crt
- --tls-key=/etc/ballast/tls/tls.key
{{- end }}
{{- if .Values.tls.clientCaSecretName }}
- --tls-client-ca=/etc/ballast/client-ca/ca.crt
{{- end }}
{{- if .Values.tokens.enabled }}
- --token-file=/etc/ballast/tokens/tokens
{{- end }}
{{- if .Values.allowUnauthenticated }}
- --allow-unauthenticated
{{- end }}
{{- range .Values.admins }}
- {{ print "--admin=" . | quote }}
{{- end }}
{{- range .Values.allow }}
- {{ print "--allow=" . | quote }}
{{- end }}
{{- range .Values.allowRead }}
- {{ print "--allow-read=" . | quote }}
{{- end }}
{{- range .Values.allowReplace }}
- {{ print "--allow-replace=" . | quote }}
{{- end }}
{{- /* Helm reads numbers as floats, and would print a million as 1e+06. */}}
{{- range $flag, $value := .Values.flags }}
- --{{ $flag }}={{ ternary $value (int $value) (kindIs "string" $value) }}
{{- end }}
{{- end -}}

{{- define "ballast.container" -}}
name: ballastd
image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
args:
  {{- include "ballast.arguments" . | nindent 2 }}
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  # GPU drivers keep compiled kernels in this folder.
  - {name: HOME, value: /tmp}
  {{- $isSet := false }}
  {{- range .Values.env }}
  {{- $isSet = or $isSet (eq .name "LD_LIBRARY_PATH") }}
  {{- end }}
  {{- if and .Values.gpu.count (hasPrefix "nvidia.com/" .Values.gpu.resource) (not $isSet) }}
  # GKE's device plugin mounts the driver here, and sets no library path.
  - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
  {{- end }}
  {{- if .Values.objectStore.googleSecretName }}
  - {name: GOOGLE_APPLICATION_CREDENTIALS, value: /etc/ballast/google/key.json}
  {{- end }}
  {{- if .Values.objectStore.instanceMetadata }}
  - {name: BALLAST_INSTANCE_METADATA, value: "true"}
  {{- end }}
  {{- with .Values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with .Values.objectStore.secretName }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
ports:
  - {name: grpc, containerPort: 50051}
  - {name: http, containerPort: 9464}
# The probes use plain HTTP, since a probe has no certificate or token.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if .Values.gpu.count }}
{{- $gpus := dict "limits" (dict .Values.gpu.resource (int .Values.gpu.count)) }}
{{- $resources = mergeOverwrite $resources $gpus }}
{{- end }}
resources:
  {{- toYaml $resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: state, mountPath: /var/lib/ballast}
  - {name: tmp, mountPath: /tmp}
  {{- /* Whole folders, since a file that is mounted alone does not follow its Secret. */}}
  {{- range $name, $_ := include "ballast.mountedSecrets" . | fromYaml }}
  - {name: {{ $name }}, mountPath: /etc/ballast/{{ $name }}, readOnly: true}
  {{- end }}
  {{- with .Values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}
