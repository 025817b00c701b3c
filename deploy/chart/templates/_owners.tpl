{{/* The global owner and each team, as JSON. A team inherits sizes from the global values, and nothing that grants access. */}}
{{- define "airlane.owners" -}}
{{- $all := list }}
{{- range $team, $given := merge (dict "" .Values) .Values.teams }}
  {{- $workers := pick $.Values.workers "replicas" "concurrency" "queues" "terminationGracePeriodSeconds" }}
  {{- range $key, $value := $given.workers }}{{ $_ := set $workers $key $value }}{{ end }}
  {{- $tasks := $given.tasks | default dict }}
  {{- $executors := join "," ($given.executors | default list) }}
  {{- $all = append $all (dict
    "team" $team
    "suffix" (ternary "" (printf "-%s" $team | lower | replace "_" "-") (empty $team))
    "prefix" (ternary "AIRFLOW__" (printf "AIRFLOW__%s___" $team | upper | replace "-" "_") (empty $team))
    "flags" (ternary (list) (list "--team-name" $team) (empty $team))
    "executors" $executors
    "celery" (contains "CeleryExecutor" $executors)
    "kubernetes" (contains "KubernetesExecutor" $executors)
    "namespace" ($tasks.namespace | default $.Release.Namespace)
    "git" ($given.git | default dict)
    "config" ($given.config | default dict)
    "triggerer" ($given.triggerer | default dict)
    "workers" $workers
    "tasks" $tasks) }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* The settings, as variables. With `team`, those of other teams are left out. */}}
{{- define "airlane.settings" -}}
{{- $root := .root }}
{{- $env := dict
  "AIRFLOW_HOME" "/var/lib/airlane"
  "XDG_CACHE_HOME" "/tmp/cache"
  "AIRFLOW__API__HOST" "0.0.0.0"
  "AIRFLOW__API__PORT" (include "airlane.port" $root)
  "AIRFLOW__CORE__DAGS_FOLDER" "/opt/airlane/dags"
  "AIRFLOW__CORE__EXECUTION_API_SERVER_URL" (printf "http://%s-api-server.%s.svc:8080/execution/" $root.Release.Name $root.Release.Namespace)
  "AIRFLOW__LOGGING__BASE_LOG_FOLDER" "/var/log/airlane" }}
{{- $owners := list }}
{{- range include "airlane.owners" $root | fromJsonArray }}
  {{- if or (not $.team) (has .team (list "" $.team)) }}{{ $owners = append $owners . }}{{ end }}
{{- end }}
{{- $executors := list }}
{{- $bundles := list }}
{{- range $owners }}
  {{- $name := .team | default "global" }}
  {{- $bundles = append $bundles (dict
    "name" $name
    "classpath" (ternary "airflow.dag_processing.bundles.local.LocalDagBundle" "airflow.providers.git.bundles.git.GitDagBundle" (empty .git))
    "kwargs" (.git | default (dict "path" (printf "/opt/airlane/dags/%s" $name)))
    "team_name" (.team | default nil)) }}
  {{- if .executors }}{{ $executors = append $executors (printf "%s=%s" .team .executors | trimPrefix "=") }}{{ end }}
  {{- if .kubernetes }}
    {{- $_ := set $env (print .prefix "KUBERNETES_EXECUTOR__NAMESPACE") .namespace }}
    {{- $_ := set $env (print .prefix "KUBERNETES_EXECUTOR__POD_TEMPLATE_FILE") (printf "/etc/airlane/pods/pod%s.yaml" .suffix) }}
  {{- end }}
{{- end }}
{{- $_ := set $env "AIRFLOW__CORE__EXECUTOR" (join ";" $executors) }}
{{- if $root.Values.teams }}
  {{- $_ := set $env "AIRFLOW__CORE__MULTI_TEAM" "True" }}
{{- end }}
{{- if or $root.Values.teams $root.Values.git }}
  {{- $_ := set $env "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST" $bundles }}
{{- end }}
{{- range $owner := $owners }}
  {{- range $section, $options := .config }}
    {{- range $option, $value := $options }}{{ $_ := set $env (printf "%s%s__%s" $owner.prefix $section $option | upper) $value }}{{ end }}
  {{- end }}
{{- end }}
{{- range $name, $value := .settings }}{{ $_ := set $env $name $value }}{{ end }}
{{- range $name, $value := $env }}
- name: {{ $name }}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}

{{- define "airlane.port" -}}
{{ dig "api" "port" 8080 .Values.config | int }}
{{- end }}

{{- define "airlane.broker" }}
{{- $secret := required (printf "CeleryExecutor needs workers.brokerSecretName%s" (ternary "" (printf " for team %s" .team) (empty .team))) .workers.brokerSecretName }}
- name: {{ .prefix }}CELERY__BROKER_URL
  valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: broker-url}}
{{- end }}
