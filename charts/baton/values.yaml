image:
  # -- Where the images "manager" and "agent" are. The default is the name that "make images" gives
  # its tarballs; for a registry, run "make images PUSH=1 REGISTRY=..." and name it here.
  registry: localhost/baton
  # -- Empty means the chart's appVersion.
  tag: ""
  # -- Digests, such as sha256:0123..., pin the images.
  managerDigest: ""
  # -- The same for the agent.
  agentDigest: ""
  # -- The pull policy of both images.
  pullPolicy: IfNotPresent
  # -- Secrets for the operator's image. Those of step Pods go in steps.podDefaults.
  pullSecrets: []

crds:
  # -- Install the CRDs, and upgrade them with the release.
  enabled: true
  # -- Leave them, and so every Workflow and run, in place on uninstall.
  keep: true

rbac:
  # -- Add baton-view to the built-in role view, baton-run to edit and baton-approve to admin.
  # Whoever can then edit a namespace can spend on every provider that is open to it.
  aggregate: false

# The budget of a run that sets none.
defaultBudget:
  # -- Dollars for a run that sets no budget.
  usd: 20
  # -- Tokens for a run that sets no budget.
  tokens: 50000000

# -- Holds the runs of every namespace whose spend no SpendQuota limits.
requireQuota: false

runs:
  # -- How long a run that the command line, a schedule or a trigger made is kept after its end, unless it sets
  # ttlAfterFinished. 0s keeps it. Runs from manifests have no default.
  ttl: 168h
  # -- The address of a run's page, for webhooks and status comments, with `{namespace}` and `{name}` in it. Empty means that of ui, if it is enabled.
  link: ""

# Caps on the size of runs' records, which are in etcd. At a cap the largest live runs wait, and new
# runs too if ended ones fill it. "0" is no cap.
records:
  # -- Cap on the records of one namespace; "0" is none.
  maxPerNamespace: 256Mi
  # -- Cap on the records of the cluster; "0" is none.
  maxTotal: 1Gi

# A bucket to which ended runs move, and in which they are found after they are deleted.
archive:
  # -- s3://NAME, gs://NAME or azblob://NAME, with a folder and parameters if need be. Empty means no archive.
  url: ""
  # -- How long the archive keeps a run after its end, such as 8760h. 0s is for ever.
  retention: 0s
  # -- How long the deletion of a run waits for its copy, as when the bucket is down. With 0s, runs get
  # no finalizer, and one that is deleted before it has been copied is lost.
  deletionWait: 1h
  # -- A Secret in this namespace whose entries become the operator's variables, such as
  # AWS_ACCESS_KEY_ID. Empty means the identity that serviceAccountAnnotations gives.
  credentialsSecret: ""

# One OpenTelemetry trace for each run. Further OTEL_ variables go in extraEnv.
tracing:
  # -- The URL of an OTLP collector, such as http://jaeger.monitoring.svc:4318. Empty means no traces.
  endpoint: ""
  # -- http/protobuf or grpc.
  protocol: http/protobuf
  # -- A Secret in this namespace whose entry "headers" is sent with the spans, as NAME=VALUE,NAME=VALUE.
  headersSecret: ""
  # -- Put prompts, answers and the messages of failures into spans.
  prompts: false

notify:
  # -- The hosts that a Workflow's webhook may be on, such as hooks.example.com, "*.example.com" or
  # http://bot.tools.svc:8080. Without a scheme, only https is allowed.
  allowedHosts: []

# Ways for a forge outside the cluster to reach the Service baton-hooks. Each exposes only /hooks/.
hooks:
  ingress:
    # -- Adds an Ingress.
    enabled: false
    # -- Its host name, which it needs.
    host: ""
    # -- Empty means the cluster's default.
    className: ""
    # -- A Secret in this namespace with the host's certificate.
    tlsSecret: ""
    # -- Settings of your ingress controller. It should let bodies of 5 MiB through.
    annotations: {}
  httpRoute:
    # -- Adds an HTTPRoute. Needs the Gateway API's CRDs.
    enabled: false
    # -- Its Gateways, which it needs.
    parentRefs: []
    # -- Empty means those of the Gateways.
    hostnames: []

# The web pages, for people who sign in with OpenID Connect. They share the operator's image, proxy,
# caBundle, security contexts, nodeSelector and tolerations.
ui:
  # -- Adds the Deployment and the Service baton-ui. Needs url and oidc.
  enabled: false
  # -- Where people open the pages, such as https://baton.example.com. The provider must accept URL/auth/callback.
  url: ""
  oidc:
    # -- The provider's URL, exactly as its tokens have it.
    issuer: ""
    # -- The client's ID at the provider.
    clientID: ""
    # -- A Secret in this namespace whose entry "clientSecret" is the client's secret. Empty means a public client.
    existingSecret: ""
    # -- The scopes to ask for beside openid. Some providers name groups only with the scope groups.
    scopes: [email, profile]
    # -- The claim of the ID token that names a person. With email, the address must be verified.
    usernameClaim: email
    # -- The claim that lists their groups. Empty means no groups.
    groupsClaim: groups
    # -- Goes before each name and group, in RoleBindings and approvers too.
    prefix: "oidc:"
  # -- How long a sign-in lasts, and so how long a change at the provider can go unnoticed.
  sessionLifetime: 8h
  # -- The replicas share their sessions.
  replicas: 1
  # -- The resources of each.
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}
  ingress:
    # -- Adds an Ingress for the host of url.
    enabled: false
    # -- Empty means the cluster's default.
    className: ""
    # -- A Secret in this namespace with the host's certificate.
    tlsSecret: ""
    # -- Settings of your ingress controller.
    annotations: {}
  httpRoute:
    # -- Adds an HTTPRoute for the host of url. Needs the Gateway API's CRDs.
    enabled: false
    # -- Its Gateways, which it needs.
    parentRefs: []

# The volume that a run's steps share, unless the run says otherwise.
workspace:
  # -- The size of a run's volume.
  size: 1Gi
  # -- Empty means the cluster's default.
  storageClassName: ""

steps:
  # -- Settings of every step Pod, with the fields of a Workflow's defaults.pod, which overrides them.
  podDefaults: {}
  # -- The requests of a step or a service that has neither a request nor a limit for the resource.
  # "0" is none. They give way to a namespace's LimitRange.
  requests: {cpu: 10m, memory: 64Mi}
  # -- Variables of every step Pod. Anyone who can read a step Pod can read them.
  env: {}
  # -- How long a step waits for a missing image or Secret before it fails.
  startGrace: 5m

# Spares are Pods started ahead of their step, so that a chain does not wait for Pods.
spares:
  # -- The most in the whole cluster. 0 turns them off.
  max: 50
  # -- How long one may wait for work.
  idle: 10m
  # -- Larger Pods are started only when they are needed.
  maxCPU: "2"
  # -- The same for memory.
  maxMemory: 4Gi

# A proxy for model calls, Forges, git and steps. Cluster Services and the API server bypass it.
# The addresses show in step Pods, so keep passwords out of them.
proxy:
  # -- The proxy for plain HTTP.
  http: ""
  # -- The proxy for HTTPS.
  https: ""
  # -- Further hosts that bypass it.
  noProxy: []

# A ConfigMap in this namespace with PEM certificates that model calls, Forges, git and steps also trust.
caBundle:
  # -- The ConfigMap with further CAs.
  configMap: ""
  # -- Its entry.
  key: ca.crt

# The settings down to extraEnv are those of the operator's Pod.

# -- (int) One replica leads, and the others stand by, take hooks and serve the archive. Null means 1, or 2 with hooks.ingress, hooks.httpRoute or archive.url.
replicas: null
podDisruptionBudget:
  # -- (bool) Adds a PodDisruptionBudget for the operator. Null means only with hooks.ingress, hooks.httpRoute or archive.url.
  enabled: null
  maxUnavailable: 1
# -- debug, info or error.
logLevel: info
# -- The operator's resources.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
podLabels: {}
podAnnotations: {}
# -- These give the operator its identity on EKS, GKE or AKS, for a ModelProvider with auth. A change
# restarts it, and azure.workload.identity/client-id also adds the Pod label that AKS asks for.
serviceAccountAnnotations: {}
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
# -- These move the operator off a dead node after 10 seconds, where Kubernetes would wait 5 minutes.
tolerations:
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
affinity: {}
# -- Empty spreads the replicas over nodes where it can.
topologySpreadConstraints: []
# -- The operator's podSecurityContext.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
# -- The operator's securityContext.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
extraArgs: []
extraEnv: []

networkPolicy:
  # -- Let only step Pods reach the broker, only metricsFrom the metrics, and only hooksFrom the hooks.
  enabled: false
  # -- NetworkPolicy peers. Empty means all.
  metricsFrom: []
  # -- The same for the hooks, such as your ingress controller.
  hooksFrom: []
  # -- The same for the pages.
  uiFrom: []
  # -- Egress rules of the pages. Empty means all; else allow DNS, the API server and the OpenID provider.
  uiEgress: []
  # -- Egress rules of the operator. Empty means all; else allow DNS, the API server, the providers, the Forges, the bucket
  # and, for a ModelProvider with auth, the cloud's token service.
  egress: []
  # -- Namespaces whose step Pods may reach only DNS, the broker and stepEgress, and accept nothing.
  stepNamespaces: []
  # -- Further egress rules of those Pods, such as for a git host.
  stepEgress: []

# Needs the Prometheus Operator's CRDs.
serviceMonitor:
  # -- Adds a ServiceMonitor.
  enabled: false
  interval: 30s
  labels: {}

# Alerts, in files/alerts.yaml. Needs the Prometheus Operator's CRDs.
prometheusRule:
  # -- Adds the alerts.
  enabled: false
  labels: {}

# files/dashboard.json in a ConfigMap, with the label that Grafana's sidecar looks for.
dashboard:
  # -- Adds the dashboard.
  enabled: false
  labels: {grafana_dashboard: "1"}
