{{/* The user's volumes, as a YAML list. Kubernetes applies fsGroup even to a claim or a CSI volume
that every mount only reads, unless its source is read-only, so such a source is marked. */}}
{{- define "ballast.userVolumes" -}}
{{- $written := list -}}
{{- range .Values.volumeMounts -}}
{{- if not .readOnly -}}
{{- $written = append $written .name -}}
{{- end -}}
{{- end -}}
{{- $volumes := deepCopy (.Values.volumes | default list) -}}
{{- range $volumes -}}
{{- if not (has .name $written) -}}
{{- range pick . "persistentVolumeClaim" "csi" -}}
{{- $_ := set . "readOnly" true -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toYaml $volumes -}}
{{- end -}}

{{/* Refuses a volume that has the name of one of the chart's, or whose files would lose their group
and their permissions to fsGroup. */}}
{{- define "ballast.checkVolumes" -}}
{{- $own := concat (list "tmp" "state") (include "ballast.mountedSecrets" . | fromYaml | keys) -}}
{{- range .Values.volumes -}}
{{- if has .name $own -}}
{{- fail (printf "the chart has a volume called %q: give yours another name" .name) -}}
{{- end -}}
{{- end -}}
{{- if and (hasKey (.Values.podSecurityContext | default dict) "fsGroup") (not .Values.allowVolumeGroupChange) -}}
{{- /* These kinds either belong to the pod, or are never changed. */ -}}
{{- $safe := list "configMap" "downwardAPI" "emptyDir" "ephemeral" "hostPath" "image" "nfs" "projected" "secret" -}}
{{- range $volume := include "ballast.userVolumes" . | fromYamlArray -}}
{{- range $kind, $source := omit $volume "name" -}}
{{- if not (or (has $kind $safe) $source.readOnly) -}}
{{- fail (printf "podSecurityContext.fsGroup would change the group and the permissions of every file on the volume %q: set readOnly on its mounts and its source, set podSecurityContext.fsGroup=null if the daemon can write its state without it, or accept the change with allowVolumeGroupChange" $volume.name) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
