package session

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

type fixture struct {
	*WithT
	*Store
	t     *testing.T
	clock *testingclock.FakeClock
}

func newFixture(t *testing.T) *fixture {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: "sessions"}}
	clock := testingclock.NewFakeClock(time.Now())
	store := &Store{Client: fake.NewFakeClient(secret), Secret: client.ObjectKeyFromObject(secret), Lifetime: time.Hour, Realm: "realm", Clock: clock}
	return &fixture{NewWithT(t), store, t, clock}
}

func (f *fixture) start(name string, groups ...string) ID {
	f.clock.Step(time.Second)
	token, err := f.Start(f.t.Context(), authenticationv1.UserInfo{Username: name, Groups: groups}, "")
	f.Expect(err).NotTo(HaveOccurred())
	secret, err := f.read(f.t.Context())
	f.Expect(fmt.Sprintf("%s", secret.Data), err).NotTo(ContainSubstring(token))
	return IDOf(token)
}

func (f *fixture) has(id ID) bool {
	_, found, err := f.Find(f.t.Context(), id)
	f.Expect(err).NotTo(HaveOccurred())
	return found
}

func TestWhatEndsASession(t *testing.T) {
	for name, end := range map[string]func(*fixture, ID){
		"a sign-out":         func(f *fixture, id ID) { f.Expect(f.End(t.Context(), id)).To(Succeed()) },
		"its lifetime":       func(f *fixture, _ ID) { f.clock.Step(time.Minute) },
		"a shorter lifetime": func(f *fixture, _ ID) { f.Lifetime = time.Minute },
		"another provider":   func(f *fixture, _ ID) { f.Realm = "other" },
		"one in its place": func(f *fixture, id ID) {
			f.Expect(f.Start(t.Context(), authenticationv1.UserInfo{Username: "bob"}, id)).Error().NotTo(HaveOccurred())
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			id := f.start("ann")
			f.clock.Step(59 * time.Minute)
			f.Expect(f.has(id)).To(BeTrue())
			end(f, id)
			f.Expect(f.has(id)).To(BeFalse())
			f.Expect(f.Live(t.Context())).NotTo(HaveKey(id))
		})
	}
}

func TestOnePersonCannotCrowdOutTheOthers(t *testing.T) {
	f := newFixture(t)
	bob, first := f.start("bob"), f.start("ann")
	for range maxPerPerson {
		f.start("ann")
	}
	f.Expect(f.Live(t.Context())).To(SatisfyAll(HaveLen(1+maxPerPerson), HaveKey(bob), Not(HaveKey(first))))
}

func TestAFullSecretLosesItsOldestSession(t *testing.T) {
	f, group := newFixture(t), strings.Repeat("g", maxBytes*2/5)
	_, second, third := f.start("ann", group), f.start("bob", group), f.start("cy", group)
	f.Expect(f.Live(t.Context())).To(SatisfyAll(HaveLen(2), HaveKey(second), HaveKey(third)))
}

func TestConcurrentRequestsSeeTheirOwnSignInAndSignOut(t *testing.T) {
	f := newFixture(t)
	var people sync.WaitGroup
	for i := range 4 {
		people.Go(func() {
			token, startErr := f.Start(t.Context(), authenticationv1.UserInfo{Username: strconv.Itoa(i)}, "")
			_, before, _ := f.Find(t.Context(), IDOf(token))
			endErr := f.End(t.Context(), IDOf(token))
			if _, after, err := f.Find(t.Context(), IDOf(token)); !before || after || errors.Join(startErr, endErr, err) != nil {
				t.Errorf("found %t and then %t, with %v", before, after, errors.Join(startErr, endErr, err))
			}
		})
	}
	people.Wait()
}
