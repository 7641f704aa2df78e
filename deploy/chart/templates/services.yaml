# Clients connect to this Service first. It leads to any pod that is ready.
apiVersion: v1
kind: Service
metadata:
  {{- include "ballast.metadata" (dict "root" .) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "ballast.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
# Gives each pod a name, which it keeps while it drains so that its clients can fetch their results.
apiVersion: v1
kind: Service
metadata:
  {{- $labels := dict "app.kubernetes.io/component" "pods" }}
  {{- include "ballast.metadata" (dict "root" . "name" (include "ballast.headless" .) "labels" $labels) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "ballast.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 9464, targetPort: http}
