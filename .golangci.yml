version: "2"

run:
  timeout: 15m
  build-tags: [browser, chaos, conformance, e2e, thirdparty]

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
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: os, desc: the engine does no I/O}
            - {pkg: net, desc: the engine does no I/O}
            - {pkg: io/fs, desc: the engine does no I/O}
            - {pkg: k8s.io/client-go, desc: the engine has no client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the engine has no client}
            - {pkg: baton.dev/baton/internal/kube, desc: the engine has no client}
            - {pkg: baton.dev/baton/internal/formats, desc: the engine knows no file format}
        agent:
          files: ["**/internal/agent/**", "**/cmd/baton-agent/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: the agent never speaks to the API server}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the agent never speaks to the API server}
            - {pkg: baton.dev/baton/internal/kube, desc: the agent never speaks to the API server}
    funlen:
      lines: 70
      statements: 45
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # errcheck reports unchecked errors.
        - G115 # Counts are bounded by the plan's limits, far below the range of an int32.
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
