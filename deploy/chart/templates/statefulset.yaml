{{- include "ballast.check" . -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "ballast.metadata" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: {{ include "ballast.headless" . }}
  # No daemon depends on another.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "ballast.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "ballast.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Values.serviceAccountName | default (include "ballast.name" .) | quote }}
      automountServiceAccountToken: false
      # Kubernetes would otherwise set BALLAST_* variables for Services of that name.
      enableServiceLinks: false
      # A daemon that is stuck in a driver ends itself 20 seconds after its drain.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 25 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field, $value := pick .Values "runtimeClassName" "priorityClassName" "nodeSelector" "affinity" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- $tolerations := .Values.tolerations }}
      {{- if .Values.gpu.count }}
      {{- /* Nodes that offer parts of GPUs, as MIG does, are tainted with their vendor's usual resource. */}}
      {{- $usual := print (dir .Values.gpu.resource) "/gpu" }}
      {{- range list $usual .Values.gpu.resource | uniq }}
      {{- $taint := dict "key" . "operator" "Exists" "effect" "NoSchedule" }}
      {{- $tolerations = prepend ($tolerations | default list) $taint }}
      {{- end }}
      {{- end }}
      {{- with $tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      {{- $ownPods := dict "matchLabels" (include "ballast.selector" $ | fromYaml) }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ set (deepCopy .) "labelSelector" (.labelSelector | default $ownPods) | toJson }}
        {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - {{ include "ballast.container" . | indent 10 | trim }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if not .Values.persistence.enabled }}
        - {name: state, emptyDir: {}}
        {{- end }}
        {{- range $name, $secret := include "ballast.mountedSecrets" . | fromYaml }}
        - name: {{ $name }}
          secret:
            secretName: {{ quote $secret }}
            # The mode is 0440. Without fsGroup the files belong to root, so it is 0444.
            defaultMode: {{ ternary 288 292 (hasKey ($.Values.podSecurityContext | default dict) "fsGroup") }}
            {{- if eq $name "tokens" }}
            items: [{key: tokens, path: tokens}] # The key `token` is for clients.
            {{- end }}
        {{- end }}
        {{- if .Values.volumes }}
        {{- include "ballast.userVolumes" . | nindent 8 }}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  # An upgrade may not change these, so they carry no version.
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
  {{- end }}
