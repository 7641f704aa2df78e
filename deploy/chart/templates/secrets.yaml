{{- /* Each is made once. An upgrade keeps what the cluster holds, edits included. */}}
{{- if and .Values.tls.enabled (not .Values.tls.secretName) }}
{{- $name := include "ballast.tlsSecret" . }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "ballast.metadata" (dict "root" . "name" $name) | nindent 2 }}
data:
  {{- with (lookup "v1" "Secret" .Release.Namespace $name).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- $days := 3650 }}
  {{- $service := include "ballast.name" . }}
  {{- $scoped := print $service "." .Release.Namespace }}
  {{- $names := list $service $scoped (print $scoped ".svc") (print $scoped ".svc." .Values.clusterDomain) }}
  {{- /* Loopback is for kubectl port-forward. */}}
  {{- $names = concat $names (list (print "*." (include "ballast.podDomain" .)) "localhost") }}
  {{- $authority := genCA (print $service " authority") $days }}
  {{- $signed := genSignedCert $service (list "127.0.0.1") $names $days $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $signed.Cert }}
  tls.key: {{ b64enc $signed.Key }}
  {{- end }}
{{- end }}
{{- if and .Values.tokens.enabled (not .Values.tokens.secretName) }}
{{- $name := include "ballast.tokenSecret" . }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "ballast.metadata" (dict "root" . "name" $name) | nindent 2 }}
data:
  {{- with (lookup "v1" "Secret" .Release.Namespace $name).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- $token := randAlphaNum 48 }}
  token: {{ b64enc $token }}
  tokens: {{ printf "default %s\n" $token | b64enc }}
  {{- end }}
{{- end }}
