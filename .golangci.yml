version: "2"

run:
  build-tags: [browser, chaos, conformance, e2e, live, thirdparty]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - fatcontext
    - funlen
    - ginkgolinter
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - gosec
    - intrange
    - loggercheck
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
    - whitespace

  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: github.com/pkg/errors, desc: use the standard errors package}
            - {pkg: math/rand$, desc: use math/rand/v2}
        api:
          files: ["**/api/**", "!$test"]
          deny:
            - {pkg: baton.dev/baton/internal, desc: the API is imported by others and stands alone}
            - {pkg: k8s.io/client-go, desc: the API is imported by others and stands alone}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the API is imported by others and stands alone}
        # Each rule lists the packages of this module that a folder may import.
        basics:
          files: ["**/internal/clip/**", "**/internal/flock/**", "**/internal/protocol/**", "**/internal/source/**", "**/internal/startup/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/protocol/blobs
            - baton.dev/baton/internal/source
          deny:
            - {pkg: baton.dev/baton, desc: these are below all else}
        snapshot:
          files: ["**/internal/snapshot/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/internal/clip
            - baton.dev/baton/internal/flock
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/snapshot
          deny:
            - {pkg: baton.dev/baton, desc: snapshots know only files}
        workflow:
          files: ["**/internal/workflow/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/forge$
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/source
            - baton.dev/baton/internal/spend/providers$
            - baton.dev/baton/internal/workflow/
          deny:
            - {pkg: baton.dev/baton, desc: a workflow is compiled before there is a run}
        program:
          files: ["**/internal/workflow/{expr,program,shell,template}/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/source/diag
            - baton.dev/baton/internal/workflow/expr
            - baton.dev/baton/internal/workflow/shell
            - baton.dev/baton/internal/workflow/template
          deny:
            - {pkg: baton.dev/baton, desc: a stored program needs neither the compiler nor a file format}
        spend:
          files: ["**/internal/spend/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/source
            - baton.dev/baton/internal/spend/
          deny:
            - {pkg: baton.dev/baton, desc: money is counted without knowing of runs}
        run:
          files: ["**/internal/run/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/clip
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/run/
            - baton.dev/baton/internal/source/diag
            - baton.dev/baton/internal/spend/
            - baton.dev/baton/internal/workflow/compile
            - baton.dev/baton/internal/workflow/expr
            - baton.dev/baton/internal/workflow/program
            - baton.dev/baton/internal/workflow/template
          deny:
            - {pkg: baton.dev/baton, desc: a run knows no mode and no file format}
        engine:
          files: ["**/internal/run/engine/*.go", "**/internal/run/engine/arcturn/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/run/engine
            - baton.dev/baton/internal/run/records
            - baton.dev/baton/internal/workflow/expr
            - baton.dev/baton/internal/workflow/program
            - baton.dev/baton/internal/workflow/template
          deny:
            - {pkg: baton.dev/baton, desc: the engine reads the program alone}
            - {pkg: os, desc: the engine does no I/O}
            - {pkg: net, desc: the engine does no I/O}
            - {pkg: io/fs, desc: the engine does no I/O}
        agent:
          files: ["**/internal/agent/**", "**/internal/forge/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/agent/
            - baton.dev/baton/internal/clip
            - baton.dev/baton/internal/flock
            - baton.dev/baton/internal/forge
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/snapshot
            - baton.dev/baton/internal/spend/providers/wire
          deny:
            - {pkg: baton.dev/baton, desc: an agent knows only its assignment}
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/clip
            - baton.dev/baton/internal/cluster/
            - baton.dev/baton/internal/forge
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/run/
            - baton.dev/baton/internal/source/diag
            - baton.dev/baton/internal/spend/
            - baton.dev/baton/internal/workflow/
          deny:
            - {pkg: baton.dev/baton, desc: the cluster knows neither the reconcilers nor a laptop}
        local:
          files: ["**/internal/local/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/agent
            - baton.dev/baton/internal/clip
            - baton.dev/baton/internal/flock
            - baton.dev/baton/internal/local
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/run/
            - baton.dev/baton/internal/snapshot
            - baton.dev/baton/internal/source
            - baton.dev/baton/internal/spend/
            - baton.dev/baton/internal/workflow/
          deny:
            - {pkg: baton.dev/baton, desc: a local run knows no cluster and no client}
        client:
          files: ["**/internal/client/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/client/
            - baton.dev/baton/internal/cluster/archiveapi
            - baton.dev/baton/internal/cluster/child
            - baton.dev/baton/internal/cluster/runrecords
            - baton.dev/baton/internal/cluster/objectsize
            - baton.dev/baton/internal/forge
            - baton.dev/baton/internal/local
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/run/
            - baton.dev/baton/internal/snapshot/patch
            - baton.dev/baton/internal/source
            - baton.dev/baton/internal/spend/
            - baton.dev/baton/internal/workflow/
          deny:
            - {pkg: baton.dev/baton, desc: the client knows none of its faces}
        ui:
          files: ["**/internal/ui/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/config/schema
            - baton.dev/baton/internal/client$
            - baton.dev/baton/internal/client/follow
            - baton.dev/baton/internal/protocol
            - baton.dev/baton/internal/run/records
            - baton.dev/baton/internal/source
            - baton.dev/baton/internal/spend/quota
            - baton.dev/baton/internal/ui/
            - baton.dev/baton/internal/workflow/
          deny:
            - {pkg: baton.dev/baton, desc: the pages reach runs through the client}
        team:
          files: ["**/internal/team/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/client
            - baton.dev/baton/internal/cluster/archiveapi
            - baton.dev/baton/internal/team/
            - baton.dev/baton/internal/ui$
          deny:
            - {pkg: baton.dev/baton, desc: the server only decides who may use the pages}
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/internal/cluster/objectsize
          deny:
            - {pkg: baton.dev/baton/controllers, desc: the commands reach runs through the client}
            - {pkg: baton.dev/baton/internal/cluster, desc: the commands reach runs through the client}
            - {pkg: baton.dev/baton/internal/run/runner, desc: the commands reach runs through the client}
        controllers:
          files: ["**/controllers/**", "!$test"]
          list-mode: lax
          allow:
            - baton.dev/baton/api/
            - baton.dev/baton/internal/cluster/
            - baton.dev/baton/internal/run/
            - baton.dev/baton/internal/source/diag
            - baton.dev/baton/internal/spend/
            - baton.dev/baton/internal/workflow/
          deny:
            - {pkg: baton.dev/baton, desc: the reconcilers know no laptop and no client}
        buckets:
          files: ["!**/cmd/manager/**", "!**/internal/cluster/archive/**", "!**/test/**"]
          deny:
            - {pkg: gocloud.dev, desc: only the operator talks to a bucket}
        traces:
          files: ["!**/internal/run/tracing/**", "!**/test/**"]
          deny:
            - {pkg: go.opentelemetry.io, desc: only one package makes spans}
        size:
          files: ["!$test", "!**/test/**"]
          deny:
            - {pkg: google.golang.org/grpc, desc: it adds 20 MB to the command line}
            - {pkg: go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptrace, desc: both clients import gRPC}
        kubernetes:
          files: ["**/internal/{agent,forge,local,protocol,run,snapshot,source,spend,workflow}/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: only the cluster and its client talk to an API server}
            - {pkg: sigs.k8s.io/controller-runtime, desc: only the cluster and its client talk to an API server}
    funlen:
      lines: 70
      statements: 45
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # errcheck reports unchecked errors.
        - G115 # Counts are bounded by the program's limits, far below the range of an int32.
        - G204 # Running the user's commands is the product's job,
        - G304 # and so is reading the user's files.
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowedPackages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]

  exclusions:
    presets: [std-error-handling]
    rules:
      # These methods implement the interface Event.
      - path: internal/run/engine/events\.go$
        linters: [unparam]
      # The gateway answers agents, and no browser.
      - path: internal/spend/gateway/
        linters: [gosec]
        text: G705
      # A table is long because it has many cases, and fixtures hold no secrets.
      - path: _test\.go$
        linters: [funlen, gosec]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [baton.dev/baton]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
