package broker_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/protocol/blobs"
	"baton.dev/baton/internal/run/broker"
	"baton.dev/baton/internal/run/runner"
)

const secret, sibling protocol.Secret = "run.secret", "run.sibling"

// run has two live attempts, whose agents hold secret and sibling.
type run struct {
	broker.Run
	result protocol.Result
}

func (r *run) NeedsResult(ctx context.Context, key string) (bool, error) {
	return true, r.AllowMerge(ctx, key, nil)
}

func (*run) AllowMerge(_ context.Context, key string, result *protocol.Result) error {
	if key != secret.ModelToken().Key() && key != sibling.ModelToken().Key() {
		return runner.ErrNoWork
	}
	if result != nil && result.Output == "bad" {
		return protocol.RefusedError("the step fails")
	}
	return nil
}

func (*run) StorePart(_ context.Context, _ string, data []byte) error {
	if len(data) > 1 {
		return protocol.RefusedError("there is no room")
	}
	return nil
}

func (r *run) Finish(_ context.Context, _ string, result protocol.Result) error {
	r.result = result
	return nil
}

func post(t *testing.T, r *run, path, token, body string) int {
	t.Helper()
	b := broker.New(broker.Config{
		Identify: func(context.Context, string) (string, error) { return "", broker.ErrUnidentified },
		Expects:  func(_ context.Context, id string) bool { return id == "loading" },
	})
	b.Add("run", r)
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	response := httptest.NewRecorder()
	b.Handler(nil, nil).ServeHTTP(response, request)
	return response.Code
}

func TestStatusesTellAnAgentWhatToDo(t *testing.T) {
	for name, tc := range map[string]struct {
		path, token, body string
		want              int
	}{
		"a result":                    {protocol.ResultPath, string(secret), `{}`, http.StatusNoContent},
		"a result by the model token": {protocol.ResultPath, string(secret.ModelToken()), `{}`, http.StatusGone},
		"a merge":                     {protocol.MergePath, string(secret), ``, http.StatusNoContent},
		"a merge of what fails":       {protocol.MergePath, string(secret), `{"output": "bad"}`, http.StatusConflict},
		"a merge by the model token":  {protocol.MergePath, string(secret.ModelToken()), ``, http.StatusGone},
		"a part":                      {protocol.PartPath, string(secret), `x`, http.StatusNoContent},
		"a part by the model token":   {protocol.PartPath, string(secret.ModelToken()), `x`, http.StatusGone},
		"a part without room":         {protocol.PartPath, string(secret), `xx`, http.StatusConflict},
		"a part that is too large":    {protocol.PartPath, string(secret), strings.Repeat("x", blobs.MaxPart+1), http.StatusBadRequest},
		"a key that is a path":        {protocol.ReadCachePath + "..%2Fruns/index", string(secret), ``, http.StatusBadRequest},
		"a file that no cache has":    {protocol.WriteCachePath + strings.Repeat("a", 64) + "/run.json", string(secret), ``, http.StatusBadRequest},
		"a malformed result":          {protocol.ResultPath, string(secret), `{`, http.StatusBadRequest},
		"a run that has ended":        {protocol.ResultPath, "ended.secret", `{}`, http.StatusGone},
		"a run that is being loaded":  {protocol.ResultPath, "loading.secret", `{}`, http.StatusServiceUnavailable},
		"an unknown worker":           {protocol.WorkPath, "token", `{"version": 1, "secret": "run.x"}`, http.StatusUnauthorized},
		"a newer agent":               {protocol.WorkPath, "token", `{"version": 2, "secret": "run.x"}`, http.StatusBadRequest},
	} {
		NewWithT(t).Expect(post(t, &run{}, tc.path, tc.token, tc.body)).To(Equal(tc.want), name)
	}
}

func TestAnOutputOverTheLimitFailsItsAttempt(t *testing.T) {
	r := &run{}
	post(t, r, protocol.ResultPath, string(secret), `{"output": "`+strings.Repeat("x", protocol.MaxOutput+1)+`"}`)
	NewWithT(t).Expect(r.result.Failure).To(And(HaveField("Reason", v1.ReasonLimitExceeded), HaveField("Fatal", false)))
}

func TestAStalledUploadHoldsUpLargeResultsBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := broker.New(broker.Config{})
		b.Add("run", &run{})
		send := func(from protocol.Secret, body io.Reader) (waited time.Duration) {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, protocol.ResultPath, body)
			request.Header.Set("Authorization", "Bearer "+string(from))
			began := time.Now()
			b.Handler(nil, nil).ServeHTTP(httptest.NewRecorder(), request)
			return time.Since(began)
		}
		stalled, upload := io.Pipe()
		defer upload.Close()
		go send(sibling, stalled)
		synctest.Wait()

		g := NewWithT(t)
		g.Expect(send(secret, strings.NewReader(`{}`))).To(BeZero())
		g.Expect(send(secret, strings.NewReader(`{"output": "`+strings.Repeat("x", 1<<20)+`"}`))).To(Equal(5 * time.Second))
	})
}

// fullRun has a result already, and cannot store it.
type fullRun struct{ broker.Run }

func (fullRun) NeedsResult(context.Context, string) (bool, error) { return false, nil }

func (fullRun) Finish(ctx context.Context, _ string, _ protocol.Result) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAResultThatIsPostedAgainHoldsUpNoOtherRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := broker.New(broker.Config{})
		b.Add("run", &run{})
		b.Add("full", fullRun{})
		send := func(from protocol.Secret) int {
			body := strings.NewReader(`{"output": "` + strings.Repeat("x", 5<<20) + `"}`)
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, protocol.ResultPath, body)
			request.Header.Set("Authorization", "Bearer "+string(from))
			response := httptest.NewRecorder()
			b.Handler(nil, nil).ServeHTTP(response, request)
			return response.Code
		}
		again := make(chan int)
		go func() { again <- send("full.secret") }()
		synctest.Wait()

		g, began := NewWithT(t), time.Now()
		g.Expect(send(secret)).To(Equal(http.StatusNoContent))
		g.Expect(time.Since(began)).To(BeZero())
		g.Expect(<-again).To(Equal(http.StatusServiceUnavailable))
	})
}

func TestAnAttemptPostsOneResultAtATime(t *testing.T) {
	g, b := NewWithT(t), broker.New(broker.Config{})
	b.Add("run", &run{})
	send := func(path string, body io.Reader) int {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, body)
		request.Header.Set("Authorization", "Bearer "+string(secret))
		response := httptest.NewRecorder()
		b.Handler(nil, nil).ServeHTTP(response, request)
		return response.Code
	}
	body, upload := io.Pipe()
	first := make(chan int)
	go func() { first <- send(protocol.ResultPath, body) }()
	g.Expect(upload.Write([]byte("{}"))).To(Equal(2))
	g.Expect(send(protocol.ResultPath, strings.NewReader("{}"))).To(Equal(http.StatusServiceUnavailable))
	g.Expect(send(protocol.MergePath, strings.NewReader("{}"))).To(Equal(http.StatusServiceUnavailable))
	g.Expect(upload.Close()).To(Succeed())
	g.Expect(<-first).To(Equal(http.StatusNoContent))
}
