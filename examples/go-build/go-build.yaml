# Builds and tests a Go module whose dependencies are on a private proxy, and whose tests need
# PostgreSQL. It runs only on a cluster.
apiVersion: baton.dev/v1alpha1
kind: Workflow
metadata: {name: go-build}
spec:
  description: Build and test a Go module on a cluster, with caches, a database and a private proxy.
  inputs:
    proxy: {description: The host of the module proxy., default: goproxy.example.com}
  workspace:
    git: {url: "https://git.example/acme/stock.git", secretRef: {name: git}}
    caches:
    - path: /go/pkg # GOPATH is /go in the golang image.
    - path: ~/.cache/go-build
  defaults:
    pod:
      image: golang:1.26
      resources: {requests: {cpu: 200m, memory: 512Mi}}
  steps:
  # Only this step has the token, and it runs none of the module's code.
  - name: download
    secrets:
      GOPROXY_TOKEN: {secretRef: {name: goproxy, key: token}}
    env: {GOPROXY_HOST: "{{inputs.proxy}}"}
    run: GOPROXY="https://ci:$GOPROXY_TOKEN@$GOPROXY_HOST" go mod download

  - name: build
    env: {GOPROXY: "off"}
    run: go build -v ./...

  - name: test
    services:
    - name: db
      image: postgres:17
      env: {POSTGRES_PASSWORD: test}
      readinessProbe: {exec: {command: [pg_isready]}}
    env:
      GOPROXY: "off"
      DATABASE_URL: postgres://postgres:test@db/postgres?sslmode=disable
    run: go test -v ./...
