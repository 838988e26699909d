package proxy_test

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/brokerclient"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/proxy"
	"baton.dev/baton/internal/cluster/server"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/forge/clients"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/test/forgetest"
)

// BenchmarkTransfer pushes 300 MB to a real Gitea, and clones them. The heap and the CPU time are
// those of the proxy and the agent's relay together.
func BenchmarkTransfer(b *testing.B) {
	// The forge keeps a pack of so many as it is, and searches no deltas for a clone.
	const files, fileSize = 150, 2_000_000
	g, ctx, host := NewWithT(b), b.Context(), forgetest.Gitea(b, "127.0.0.1")
	token := host.Token(forgetest.Bot)
	source := git.New(b.TempDir(), git.Configure(os.Environ(), map[string]string{
		"user.name": git.Name, "user.email": git.Email, "core.compression": "0", "core.bigFileThreshold": "1m",
	}))
	for range files {
		data := make([]byte, fileSize)
		_, _ = rand.Read(data)
		g.Expect(os.WriteFile(filepath.Join(source.Dir, rand.Text()), data, 0o600)).To(Succeed())
	}
	for _, command := range []string{"init", "add --all", "commit --message=Noise"} {
		g.Expect(source.Run(ctx, strings.Fields(command)...)).To(Succeed())
	}
	to, err := clients.New(forge.Config{Type: host.Type(), URL: host.URL(), Token: token})
	g.Expect(err).NotTo(HaveOccurred())

	for _, way := range []struct {
		name      string
		roundTrip time.Duration
	}{{"direct", -1}, {"proxy", 0}, {"proxy 2ms away", 2 * time.Millisecond}} {
		repo := protocol.Repository{Site: protocol.ForgeSite{URL: host.URL()}, Path: host.NewRepository(map[string]string{"a": "a"})}
		own, err := git.Credentials{Password: token}.Authenticate(source, repo.URL(), b.TempDir())
		g.Expect(err).NotTo(HaveOccurred())
		if way.roundTrip >= 0 {
			own = source.Through(relayTo(b, repo, to, way.roundTrip), repo.URL())
		}
		for _, command := range [][]string{{"push", repo.URL(), "HEAD:refs/heads/fix"}, {"clone", "--bare", repo.URL(), b.TempDir()}} {
			// Neither can be repeated, so this takes -benchtime=1x.
			b.Run(way.name+"/"+command[0], func(b *testing.B) {
				b.SetBytes(files * fileSize)
				defer reportHeap(b)()
				defer func(before float64) { b.ReportMetric(cpuSeconds()-before, "cpu-s") }(cpuSeconds())
				NewWithT(b).Expect(own.Run(ctx, command...)).To(Succeed())
			})
		}
	}
}

func relayTo(b *testing.B, repo protocol.Repository, to forge.Client, roundTrip time.Duration) git.Relay {
	operator := httptest.NewUnstartedServer(proxy.New(proxy.Config{
		Caller: func(*http.Request) (runner.ForgeCaller, error) {
			return runner.ForgeCaller{Kind: program.KindPush, Repository: &repo, Branch: "fix"}, nil
		},
		Open: func(context.Context, string, string, string) (forges.Connection, error) {
			return forges.Connection{Client: to, Forge: &v1.Forge{Spec: v1.ForgeSpec{URL: repo.Site.URL}}}, nil
		},
	}))
	operator.EnableHTTP2, operator.Config.HTTP2 = true, server.HTTP2Config()
	if roundTrip > 0 {
		operator.Listener = distantListener{operator.Listener, roundTrip}
	}
	operator.StartTLS()
	b.Cleanup(operator.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: operator.Certificate().Raw})
	link, err := brokerclient.New(brokerclient.Config{URL: operator.URL, CA: string(ca), OnUnreachable: func(err error) { b.Error(err) }})
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	relay, err := link.NewGitRelay(b.Context())
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { _ = relay.Close() })
	return relay
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// reportHeap follows the heap until the returned function is called, and reports by how much it grew at most.
func reportHeap(b *testing.B) func() {
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapInuse) / 1e6
	}
	runtime.GC()
	before, stop, peak := inUse(), make(chan struct{}), make(chan float64)
	go func() {
		for most := before; ; most = max(most, inUse()) {
			select {
			case <-stop:
				peak <- most
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	return func() {
		close(stop)
		b.ReportMetric(<-peak-before, "heap-MB")
	}
}

// distantListener delays all that its connections receive, and so each round trip.
type distantListener struct {
	net.Listener
	delay time.Duration
}

type distantConn struct {
	net.Conn
	delayed io.Reader
}

func (c distantConn) Read(data []byte) (int, error) { return c.delayed.Read(data) }

func (l distantListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	delayed, deliver := io.Pipe()
	go func() {
		defer close(packets)
		buffer := make([]byte, 64<<10)
		for n, err := conn.Read(buffer); err == nil; n, err = conn.Read(buffer) {
			packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(l.delay)}
		}
	}()
	go func() {
		defer deliver.Close()
		for next := range packets {
			time.Sleep(time.Until(next.due))
			_, _ = deliver.Write(next.data)
		}
	}()
	return distantConn{conn, delayed}, nil
}
