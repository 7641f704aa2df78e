{{- if and (gt (int .Values.replicas) 1) (not (has (toString .Values.maxUnavailable) (list "" "<nil>"))) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ballast.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  # A daemon that cannot start, such as one whose GPU is lost, must not hold up its node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ballast.selector" . | nindent 6 }}
{{- end }}
