{{/* The user's volumes, as a YAML list. Kubernetes applies fsGroup even to a claim that every mount
only reads, unless the claim itself is read-only, so such a claim is marked. */}}
{{- define "ballast.userVolumes" -}}
{{- $written := list -}}
{{- range .Values.volumeMounts -}}
{{- if not .readOnly -}}
{{- $written = append $written .name -}}
{{- end -}}
{{- end -}}
{{- $volumes := deepCopy (.Values.volumes | default list) -}}
{{- range $volumes -}}
{{- if and .persistentVolumeClaim (not (has .name $written)) -}}
{{- $_ := set .persistentVolumeClaim "readOnly" true -}}
{{- end -}}
{{- end -}}
{{- toYaml $volumes -}}
{{- end -}}

{{/* Refuses a volume whose files would lose their group and their permissions to fsGroup. */}}
{{- define "ballast.checkVolumes" -}}
{{- if and (hasKey (.Values.podSecurityContext | default dict) "fsGroup") (not .Values.allowVolumeGroupChange) -}}
{{- /* These kinds either belong to the pod, or are never changed. */ -}}
{{- $safe := list "configMap" "downwardAPI" "emptyDir" "ephemeral" "hostPath" "image" "nfs" "projected" "secret" -}}
{{- range $volume := include "ballast.userVolumes" . | fromYamlArray -}}
{{- range $kind, $source := omit $volume "name" -}}
{{- if not (or (has $kind $safe) $source.readOnly) -}}
{{- fail (printf "podSecurityContext.fsGroup would change the group and the permissions of every file on the volume %q: mount it with readOnly, set podSecurityContext.fsGroup=null if the daemon can write its state without it, or accept the change with allowVolumeGroupChange" $volume.name) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
