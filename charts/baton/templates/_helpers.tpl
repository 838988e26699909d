{{/* Baton serves the whole cluster and is installed once, so its objects have fixed names. */}}

{{- define "baton.selectorLabels" -}}
app.kubernetes.io/name: baton
app.kubernetes.io/component: operator
{{- end }}

{{- define "baton.labels" -}}
app.kubernetes.io/name: baton
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- end }}

{{/* Takes the root context and "manager" or "agent". */}}
{{- define "baton.image" -}}
{{- $root := first . }}
{{- $image := $root.Values.image }}
{{- $image.registry }}/{{ last . }}:{{ $image.tag | default $root.Chart.AppVersion }}
{{- with get $image (print (last .) "Digest") }}@{{ . }}{{ end }}
{{- end }}

{{/* A value for a container's args or env, where Kubernetes would otherwise expand $(NAME). */}}
{{- define "baton.literal" -}}
{{ replace "$" "$$" . | quote }}
{{- end }}

{{/* The proxy's variables, in both cases since tools differ in which they read. */}}
{{- define "baton.proxyEnv" -}}
{{- $env := dict }}
{{- with .Values.proxy }}
{{- if or .http .https }}
{{- $direct := concat (list "localhost" "127.0.0.1" ".svc" ".cluster.local") .noProxy | join "," }}
{{- range $name, $value := dict "HTTP_PROXY" .http "HTTPS_PROXY" .https "NO_PROXY" $direct }}
{{- if $value }}
{{- $env = merge $env (dict $name $value (lower $name) $value) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- toYaml $env }}
{{- end }}

{{/* Takes the root context and Role or ClusterRole, and gives the rules generated for that kind. */}}
{{- define "baton.operatorRules" -}}
{{- $rules := list }}
{{- range (first .).Files.Get "files/role.yaml" | printf "\n%s" | splitList "\n---\n" }}
{{- $role := fromYaml . }}
{{- if eq ($role.kind | default "") (last $) }}
{{- $rules = concat $rules $role.rules }}
{{- end }}
{{- end }}
{{- toYaml $rules }}
{{- end }}

{{/*
Not empty if some replica must always be ready. A forge does not repeat the delivery of a hook, and no
namespace of the cluster can be deleted while the archive's API is down.
*/}}
{{- define "baton.needsStandby" -}}
{{- if or ((.Values.hooks).ingress).enabled ((.Values.hooks).httpRoute).enabled (.Values.archive).url }}true{{ end }}
{{- end }}

{{- define "baton.uiSelectorLabels" -}}
app.kubernetes.io/name: baton
app.kubernetes.io/component: ui
{{- end }}

{{/* The address of the pages, or nothing if they are off. */}}
{{- define "baton.uiURL" -}}
{{- if (.Values.ui).enabled }}
{{- required "ui.enabled needs ui.url, the address at which people open the pages" .Values.ui.url | trimSuffix "/" }}
{{- end }}
{{- end }}

{{/* What the names of people on the pages start with, or nothing if the pages are off. */}}
{{- define "baton.uiPrefix" -}}
{{- if (.Values.ui).enabled }}
{{- $prefix := required "ui.enabled needs ui.oidc.prefix" (.Values.ui.oidc).prefix }}
{{- if has $prefix (list "system:" "forge:") }}
{{- fail (printf "ui.oidc.prefix cannot be %s, which is reserved" $prefix) }}
{{- end }}
{{- $prefix }}
{{- end }}
{{- end }}

{{/* The proxy's variables, as entries of the env of one of Baton's own containers. */}}
{{- define "baton.ownProxyEnv" -}}
{{- range $name, $value := include "baton.proxyEnv" . | fromYaml }}
- name: {{ $name }}
  {{- if eq (upper $name) "NO_PROXY" }}
  {{- /* The link-local addresses hand out cloud credentials. */}}
  value: {{ print $value ",169.254.169.254,169.254.170.23,fd00:ec2::23,$(KUBERNETES_SERVICE_HOST)" | quote }}
  {{- else }}
  value: {{ include "baton.literal" $value }}
  {{- end }}
{{- end }}
{{- end }}
