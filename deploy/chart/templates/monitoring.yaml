{{- $labels := .Values.monitoring.labels | default dict }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "ballast.metadata" (dict "root" . "labels" $labels) | nindent 2 }}
spec:
  # The alerts and the dashboard expect the job "ballast".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "ballast.selector" . | nindent 6 }}
      app.kubernetes.io/component: pods
  endpoints:
    - port: http
      path: /metrics
      # A pod keeps its name when it is replaced, but not its address.
      relabelings:
        - action: replace
          sourceLabels: [namespace, pod]
          separator: /
          targetLabel: instance
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
{{- $own := printf `{job="ballast", namespace=%q, service=%q` .Release.Namespace (include "ballast.headless" .) }}
{{- $rules := .Files.Get "monitoring/alerts.yml" | replace `{job="ballast"` $own | fromYaml }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "ballast.metadata" (dict "root" . "labels" $labels) | nindent 2 }}
spec:
  groups:
    {{- range $rules.groups }}
    {{- if or $.Values.gpu.count (ne .name "ballast-gpu") }}
    {{- list . | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $labels = merge (dict "grafana_dashboard" "1") $labels }}
  {{- include "ballast.metadata" (dict "root" . "name" (print (include "ballast.name" .) "-dashboard") "labels" $labels) | nindent 2 }}
data:
  ballast.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
