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
      serviceAccountName: {{ include "ballast.name" . }}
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
      {{- $taint := dict "key" .Values.gpu.resource "operator" "Exists" "effect" "NoSchedule" }}
      {{- $tolerations = prepend ($tolerations | default list) $taint }}
      {{- end }}
      {{- with $tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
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
            defaultMode: 288 # 0440
            {{- if eq $name "tokens" }}
            items: [{key: tokens, path: tokens}] # The key `token` is for clients.
            {{- end }}
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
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
