package kubelet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"baton.dev/baton/internal/agent/brokerclient"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/spend/providers/wire"
)

// ChatPath is where the gateway takes OpenAI's chat completions.
const ChatPath = protocol.GatewayPath + wire.ChatPath

// askPause lies between tries to reach the gateway.
const askPause = 50 * time.Millisecond

// Agent is what a Pod's process has: the settings in its environment, and its token.
type Agent struct {
	Pod   *corev1.Pod
	Token string
	Link  *brokerclient.Client

	broker, tokenFile string
	client            *http.Client
}

func newAgent(pod *corev1.Pod, token, dir string) (*Agent, error) {
	env := map[string]string{}
	for _, variable := range pods.Agent(&pod.Spec).Env {
		env[variable.Name] = variable.Value
	}
	a := &Agent{Pod: pod, Token: token, broker: env[protocol.EnvBroker], tokenFile: filepath.Join(dir, string(pod.UID))}
	link, err := brokerclient.New(brokerclient.Config{
		URL: a.broker, CA: env[protocol.EnvCA], Run: env[protocol.EnvRun], IdentityFile: a.tokenFile, OnUnreachable: func(error) {},
	})
	if err != nil {
		return nil, err
	}
	a.Link, a.client = link, &http.Client{Transport: link.Gateway().Transport}
	return a, os.WriteFile(a.tokenFile, []byte(token), 0o600)
}

func (a *Agent) close() {
	a.client.CloseIdleConnections()
	_ = os.Remove(a.tokenFile)
}

// Serve does what every agent does: it requests one attempt, works on it, and posts the result.
func (a *Agent) Serve(ctx context.Context, work func(*protocol.Assignment) protocol.Result) error {
	assignment, err := a.Link.RequestWork(ctx)
	if err != nil {
		return err
	}
	result := work(assignment)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.Link.Post(ctx, &result)
}

// Ask makes one model call, and waits out a change of leader.
func (a *Agent) Ask(ctx context.Context, model, prompt string) (answer string, err error) {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	request, err := json.Marshal(map[string]any{"model": model, "messages": []message{{"user", prompt}}})
	if err != nil {
		return "", err
	}
	var status int
	var body []byte
	if err := wait.PollUntilContextCancel(ctx, askPause, true, func(ctx context.Context) (bool, error) {
		status, body, err = a.Post(ctx, ChatPath, string(a.Link.Gateway().Token), request)
		if status == http.StatusServiceUnavailable {
			a.client.CloseIdleConnections() // Only a new connection reaches the next leader.
			return false, nil
		}
		return err == nil, nil
	}); err != nil {
		return "", err
	}
	var reply struct{ Choices []struct{ Message message } }
	if json.Unmarshal(body, &reply) != nil || len(reply.Choices) == 0 {
		return "", fmt.Errorf("the gateway answered %d: %s", status, body)
	}
	return reply.Choices[0].Message.Content, nil
}

// Post sends one request to a path of the broker.
func (a *Agent) Post(ctx context.Context, path, bearer string, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.broker+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+bearer)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}
