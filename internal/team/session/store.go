// Package session keeps who is signed in to the pages. All sessions are entries of one Secret, so
// replicas share them, they outlast a restart, and removing one ends it for every copy of its cookie.
package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Past either limit the oldest sessions end, and their people sign in again. A Secret holds 1 MiB.
	maxPerPerson = 10
	maxBytes     = 768 << 10
)

// conflicts is patient enough for a team that signs in all at once.
var conflicts = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

// ID names a session. It is a hash, so reading the Secret gives nobody a cookie.
type ID string

// IDOf gives the name of the session that a cookie's token stands for.
func IDOf(token string) ID {
	sum := sha256.Sum256([]byte(token))
	return ID(hex.EncodeToString(sum[:]))
}

// Session is one sign-in.
type Session struct {
	Person  authenticationv1.UserInfo `json:"person"`
	Started time.Time                 `json:"started"`
}

// Store reads the Secret anew for each call, so a sign-out holds at once on all replicas.
type Store struct {
	Client client.Client
	Secret client.ObjectKey
	// Lifetime counts from the sign-in. A shorter one also holds for sessions that have begun.
	Lifetime time.Duration
	// Realm says by which settings people were named. Sessions from other settings are void.
	Realm string
	Clock clock.PassiveClock

	// reads counts those that look has begun, and mu guards the outcome of the last.
	reads   atomic.Uint64
	mu      sync.Mutex
	last    *corev1.Secret
	lastErr error
}

type entry struct {
	Session
	Realm string `json:"realm"`
}

// Start begins a session in the place of another, which need not exist. It returns the token for its cookie.
func (s *Store) Start(ctx context.Context, person authenticationv1.UserInfo, replaced ID) (token string, err error) {
	token = rand.Text()
	return token, s.update(ctx, func(live map[ID]Session) {
		delete(live, replaced)
		live[IDOf(token)] = Session{Person: person, Started: s.Clock.Now()}
	})
}

// End removes a session, if it is there.
func (s *Store) End(ctx context.Context, id ID) error {
	return s.update(ctx, func(live map[ID]Session) { delete(live, id) })
}

// Find returns a session that has neither ended nor expired.
func (s *Store) Find(ctx context.Context, id ID) (session Session, found bool, err error) {
	secret, err := s.look(ctx)
	session, found = s.decode(secret.Data[string(id)])
	return session, found && err == nil, err
}

// Live returns all such sessions.
func (s *Store) Live(ctx context.Context) (map[ID]Session, error) {
	secret, err := s.look(ctx)
	return s.decodeAll(secret), err
}

// look shares a read that began after the call did. Anyone can send a cookie, and a flood of them
// thus keeps only one request to the API server open.
func (s *Store) look(ctx context.Context) (*corev1.Secret, error) {
	earlier := s.reads.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads.CompareAndSwap(earlier, earlier+1) {
		s.last, s.lastErr = s.read(context.WithoutCancel(ctx)) // The client has a timeout.
	}
	return s.last, s.lastErr
}

func (s *Store) read(ctx context.Context) (*corev1.Secret, error) {
	var secret corev1.Secret
	if err := s.Client.Get(ctx, s.Secret, &secret); err != nil {
		return &corev1.Secret{}, fmt.Errorf("reading the sessions: %w", err)
	}
	return &secret, nil
}

func (s *Store) decode(data []byte) (session Session, live bool) {
	var stored entry
	err := json.Unmarshal(data, &stored)
	return stored.Session, err == nil && stored.Realm == s.Realm && s.Clock.Since(stored.Started) < s.Lifetime
}

func (s *Store) decodeAll(secret *corev1.Secret) map[ID]Session {
	sessions := map[ID]Session{}
	for id, data := range secret.Data {
		if session, live := s.decode(data); live {
			sessions[ID(id)] = session
		}
	}
	return sessions
}

func (s *Store) update(ctx context.Context, change func(live map[ID]Session)) error {
	return retry.RetryOnConflict(conflicts, func() error {
		secret, err := s.read(ctx)
		if err != nil {
			return err
		}
		live := s.decodeAll(secret)
		change(live)
		if secret.Data, err = s.encodeLatest(live); err != nil {
			return err
		}
		return s.Client.Update(ctx, secret)
	})
}

// encodeLatest leaves out the oldest sessions, as far as the limits demand.
func (s *Store) encodeLatest(live map[ID]Session) (map[string][]byte, error) {
	latestFirst := slices.SortedFunc(maps.Keys(live), func(a, b ID) int { return live[b].Started.Compare(live[a].Started) })
	entries, counts, size := map[string][]byte{}, map[string]int{}, 0
	for _, id := range latestFirst {
		name := live[id].Person.Username
		if counts[name]++; counts[name] > maxPerPerson {
			continue
		}
		data, err := json.Marshal(entry{live[id], s.Realm})
		if err != nil {
			return nil, err
		}
		// The name is in the Secret's managed fields too.
		if size += 2*len(id) + len(data); size > maxBytes {
			break
		}
		entries[string(id)] = data
	}
	return entries, nil
}
