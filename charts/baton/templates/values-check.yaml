{{- /* --reuse-values puts the defaults of the installed chart in the place of these. Helm renders this file before those that would trip over that. */}}
{{- if not (hasKey .Values "archive") }}
{{- fail "the values lack this chart's defaults; upgrade with --reset-then-reuse-values, and not with --reuse-values" }}
{{- end }}
