package pods_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/workflow/program"
)

func podWithServices(t *testing.T, builder pods.Builder, services string) *corev1.Pod {
	t.Helper()
	return builder.Pod(run, pods.Workspace{Claim: "work"}, program.Shape{Services: parse[[]v1.Service](t, services)}, "ca")
}

func TestAServiceGetsItsTextsAsWrittenAndNothingOfTheSteps(t *testing.T) {
	g := NewWithT(t)
	builder := pods.Builder{Env: []corev1.EnvVar{{Name: "no_proxy", Value: "localhost"}}}
	pod := podWithServices(t, builder, `[{name: db, image: a, args: ["$(A)"], env: {A: pa$$}, readinessProbe: {tcpSocket: {port: 1}}}]`)
	service := pod.Spec.InitContainers[0]
	g.Expect(service.RestartPolicy).To(HaveValue(Equal(corev1.ContainerRestartPolicyAlways)))
	g.Expect(service.StartupProbe.TCPSocket).NotTo(BeNil())
	g.Expect(service.Args).To(Equal([]string{"$$(A)"}))
	g.Expect(service.Env).To(Equal([]corev1.EnvVar{{Name: "A", Value: "pa$$$$"}}))
	g.Expect(service.VolumeMounts).To(BeEmpty())
	g.Expect(pod.Spec.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "no_proxy", Value: "localhost,db"}))
	g.Expect(builder.Env[0].Value).To(Equal("localhost"))
}

func TestTheLogOfAServiceWithSecretsStaysOutOfTheStatus(t *testing.T) {
	pod := podWithServices(t, pods.Builder{}, `[{name: a, image: a}, {name: b, image: b, secrets: {A: {secretRef: {name: a, key: a}}}}]`)
	NewWithT(t).Expect(pod.Spec.InitContainers).To(HaveExactElements(
		HaveField("TerminationMessagePolicy", corev1.TerminationMessageFallbackToLogsOnError), HaveField("TerminationMessagePolicy", BeEmpty())))
}

func TestPostgresKeepsAFolderThatIsNamed(t *testing.T) {
	for env, want := range map[string]string{"": "/tmp/pgdata", "PGDATA: /data": "/data"} {
		pod := podWithServices(t, pods.Builder{}, `[{name: db, image: a, env: {POSTGRES_PASSWORD: a, `+env+`}}]`)
		NewWithT(t).Expect(pod.Spec.InitContainers[0].Env).To(ConsistOf(HaveField("Name", "POSTGRES_PASSWORD"), corev1.EnvVar{Name: "PGDATA", Value: want}))
	}
}

func TestServicesCountTowardsTheSizeOfASpare(t *testing.T) {
	builder := pods.Builder{SpareLimits: parse[corev1.ResourceList](t, `{memory: 4Gi}`)}
	const service = "{name: a, image: a, resources: {limits: {memory: 3Gi}}},"
	for count, fits := range map[int]bool{1: true, 2: false} {
		shape := program.Shape{Services: parse[[]v1.Service](t, "["+strings.Repeat(service, count)+"]")}
		NewWithT(t).Expect(builder.FitsSpare(shape)).To(Equal(fits))
	}
}

func TestServiceFailure(t *testing.T) {
	ended := func(how string) string {
		return `initContainerStatuses: [{name: service-db, lastState: {terminated: {` + how + `}}}]`
	}
	const running, done = `, containerStatuses: [{name: agent, state: {running: {}}}]`, `, containerStatuses: [{name: agent, state: {terminated: {}}}]`
	for status, want := range map[string]string{
		`initContainerStatuses: [{name: istio-proxy, state: {terminated: {exitCode: 1}}}]`: "",
		ended(`exitCode: 143`) + done: "",
		ended(`exitCode: 143`) + `, conditions: [{type: DisruptionTarget, status: "True"}]`: "",

		ended(`exitCode: 1, message: "no\n\t  password\n"`):                 "^service 'db' ended with exit status 1 before it was ready: no password$",
		ended(`exitCode: 1, message: "mkdir: Permission denied"`):           "Permission denied. If .* set the service's runAsUser",
		ended(`exitCode: 1, message: ` + strings.Repeat("é", 999) + `last`): "ready: …é{1,300}last$",
		ended(`exitCode: 1`):                           "withheld because it has secrets",
		ended(`exitCode: 137`):                         "failureThreshold",
		ended(`exitCode: 137, reason: OOMKilled`):      "higher resources.limits.memory",
		ended(`exitCode: 2, message: query`) + running: "status 2 after it was ready$",
	} {
		cause := pods.ServiceFailure(&corev1.Pod{Status: parse[corev1.PodStatus](t, "{"+status+"}")})
		if want == "" {
			NewWithT(t).Expect(cause).To(BeNil(), status)
		} else {
			NewWithT(t).Expect(cause).To(And(HaveField("Reason", v1.ReasonServiceFailed), HaveField("Message", MatchRegexp(want))))
		}
	}
}

func TestUnreadyService(t *testing.T) {
	pod := parse[corev1.Pod](t, `status: {initContainerStatuses: [
  {name: service-up, started: true, state: {running: {}}}, {name: service-slow, state: {running: {}}}, {name: service-next}]}`)
	NewWithT(t).Expect(pods.UnreadyService(&pod)).To(HavePrefix("waiting for service 'slow'"))
}
