{{/* A StatefulSet's name may have at most 52 characters, so that its pods' labels fit. */}}
{{- define "ballast.name" -}}
{{- $chart := .Values.nameOverride | default "ballast" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-" $chart) (contains $chart .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "ballast.headless" -}}
{{ include "ballast.name" . }}-pods
{{- end -}}

{{/* The DNS suffix that follows a pod's name. */}}
{{- define "ballast.podDomain" -}}
{{ include "ballast.headless" . }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end -}}

{{- define "ballast.tlsSecret" -}}
{{ .Values.tls.secretName | default (print (include "ballast.name" .) "-tls") }}
{{- end -}}

{{- define "ballast.tokenSecret" -}}
{{ .Values.tokens.secretName | default (print (include "ballast.name" .) "-tokens") }}
{{- end -}}

{{- define "ballast.selector" -}}
app.kubernetes.io/name: ballast
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "ballast.labels" -}}
{{ include "ballast.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Takes the root, and optionally a name and more labels, in a dict. */}}
{{- define "ballast.metadata" -}}
name: {{ .name | default (include "ballast.name" .root) | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge (include "ballast.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end -}}

{{/* Refuses values that contradict each other. values.schema.json checks each by itself. */}}
{{- define "ballast.check" -}}
{{- with .Values -}}
{{- if not .image.repository -}}
{{- fail "set image.repository to where you pushed the image that the Dockerfile builds" -}}
{{- end -}}
{{- if not (or .tokens.enabled .tls.clientCaSecretName .allowUnauthenticated) -}}
{{- fail "anyone could use the daemon: set tokens.enabled or tls.clientCaSecretName, or allowUnauthenticated if the network is trusted" -}}
{{- end -}}
{{- if and .admins (not (or .tokens.enabled .tls.clientCaSecretName)) -}}
{{- fail "admins needs callers with names: set tokens.enabled or tls.clientCaSecretName" -}}
{{- end -}}
{{- if and (not .tls.enabled) (or .tls.secretName .tls.clientCaSecretName) -}}
{{- fail "tls.secretName and tls.clientCaSecretName need tls.enabled" -}}
{{- end -}}
{{- if and (not .tokens.enabled) .tokens.secretName -}}
{{- fail "tokens.secretName needs tokens.enabled" -}}
{{- end -}}
{{- if and (gt (int .replicas) 1) (not .service.advertisePods) -}}
{{- fail "several replicas need service.advertisePods, since a job lives in one of them" -}}
{{- end -}}
{{- if and .serviceAccountName .serviceAccountAnnotations -}}
{{- fail "serviceAccountAnnotations are for the chart's own account: annotate the one in serviceAccountName yourself" -}}
{{- end -}}
{{- range $amounts := pick (.resources | default dict) "limits" "requests" -}}
{{- range $resource, $_ := $amounts -}}
{{- if or (eq $resource $.Values.gpu.resource) (regexMatch "^nvidia\\.com/|/gpu$" $resource) -}}
{{- fail (printf "resources names %s: ask for GPUs with gpu.resource and gpu.count instead" $resource) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- if contains "." (include "ballast.name" $) -}}
{{- fail (printf "a Service cannot be called %q: set fullnameOverride to a name without dots" (include "ballast.name" $)) -}}
{{- end -}}
{{- include "ballast.checkVolumes" $ -}}
{{- if .networkPolicy.enabled -}}
{{- if and .monitoring.serviceMonitor (not .networkPolicy.scrapers) -}}
{{- fail "Prometheus could not reach the daemon: name it in networkPolicy.scrapers" -}}
{{- end -}}
{{- range concat .allow (.allowRead | default list) (.allowReplace | default list) -}}
{{- if not (or (hasPrefix "/" .) (hasPrefix "file:" .) $.Values.networkPolicy.egress) -}}
{{- fail (printf "the daemon could not reach %s: add a rule to networkPolicy.egress" .) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
