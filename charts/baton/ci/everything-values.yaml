# Turns on each optional part of the chart.
image:
  registry: registry.example/baton
  pullSecrets: [{name: registry}]
rbac: {aggregate: true}
defaultBudget: {usd: 2.5, tokens: 1000000}
requireQuota: true
workspace: {storageClassName: fast}
steps:
  podDefaults:
    resources: {limits: {memory: 2Gi}}
    annotations: {example.com/note: "costs $(little)"}
  env: {GOFLAGS: -mod=mod}
proxy:
  http: http://proxy.example:3128
  https: http://proxy.example:3128
  noProxy: [.corp.example]
caBundle: {configMap: corporate-ca}
replicas: 2
podDisruptionBudget: {enabled: true}
podLabels: {team: platform}
podAnnotations: {example.com/owner: platform}
serviceAccountAnnotations: {azure.workload.identity/client-id: 00000000-0000-0000-0000-000000000000}
priorityClassName: system-cluster-critical
tolerations: [{key: platform, operator: Exists}]
extraArgs: [--zap-encoder=json]
extraEnv: [{name: GOGC, value: "200"}]
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  hooksFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
  uiFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
  uiEgress: [{ports: [{port: 53, protocol: UDP}, {port: 443}, {port: 3128}]}]
  egress: [{ports: [{port: 53, protocol: UDP}, {port: 443}, {port: 3128}]}]
  stepNamespaces: [default]
  stepEgress: [{ports: [{port: 3128}]}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
dashboard: {enabled: true}
notify: {allowedHosts: [hooks.example, "*.corp.example", "http://bot.tools.svc:8080"]}
archive: {url: "s3://runs/baton?region=eu-west-1", retention: 8760h, credentialsSecret: bucket}
tracing: {endpoint: "https://collector.example:4317", protocol: grpc, headersSecret: collector, prompts: true}
hooks:
  ingress: {enabled: true, host: baton.example, className: public, tlsSecret: baton-tls, annotations: {example.com/body-size: 5m}}
  httpRoute: {enabled: true, parentRefs: [{name: public, namespace: ingress}], hostnames: [baton.example]}
ui:
  enabled: true
  url: https://pages.example
  oidc: {issuer: "https://login.example", clientID: baton, existingSecret: baton-oidc, scopes: [email, groups]}
  replicas: 2
  ingress: {enabled: true, className: public, tlsSecret: pages-tls, annotations: {example.com/read-timeout: 1h}}
  httpRoute: {enabled: true, parentRefs: [{name: public, namespace: ingress}]}
