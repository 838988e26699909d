package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Mock is what the mocks of GitHub and GitLab have in common: their data, and what people do with it.
type Mock struct {
	t          T
	dialect    dialect
	url, root  string
	backend    http.Handler
	deliveries chan *http.Request

	mu sync.Mutex
	// now runs ahead of the real time with each action, so that no test waits for time to pass.
	now          time.Time
	realTime     bool
	lastID       int64
	repositories map[string]*mockRepository
	// accounts have their index as their id.
	accounts []string
	// roles are kept by the path of a repository or a group, and then by login.
	roles   map[string]map[string]Role
	refusal *Refusal
}

// dialect is how a forge differs from the other, apart from its API.
type dialect interface {
	Type() v1.ForgeType
	pullRef(number int64) string
	// gitAccount is the login behind the credentials of a git request, or else empty.
	gitAccount(repository *mockRepository, user, password string) string
	sign(header http.Header, event string, body []byte, secret string)

	// These send the hooks.
	opened(thread *mockThread)
	labeled(as string, thread *mockThread)
	commented(thread *mockThread, note *mockNote)
	pushed(repository *mockRepository, push mockPush)
	headMoved(thread *mockThread, push mockPush)
	reported(repository *mockRepository, status *mockStatus)
}

// Role is what an account may do in a repository.
type Role int

// The roles. GitLab calls them Guest, Reporter, Developer and Maintainer.
const (
	Reader Role = iota + 1
	Triager
	Writer
	Manager
)

const (
	mainBranch  = "main"
	tokenPrefix = "mock-token-of-"
)

type mockRepository struct {
	id       int64
	path     string
	hooks    []mockHook
	threads  []*mockThread
	statuses []*mockStatus
	pushes   []mockPush
	// refs are the branches and tags for which hooks have been sent.
	refs map[string]string
}

// mockThread is an issue or a pull request.
type mockThread struct {
	v1.Subject
	id                  int64
	repository          *mockRepository
	author, title, body string
	labels              []string
	notes               []*mockNote

	source       *mockRepository
	branch, base string
	// heads are the commits that the pull request has had, the oldest first.
	heads []mockPush
}

func (t *mockThread) head() string { return t.heads[len(t.heads)-1].after }

func (t *mockThread) hasBranches() bool {
	return t.source != nil && t.source.refs[branchPrefix+t.branch] != "" && t.repository.refs[branchPrefix+t.base] != ""
}

func (t *mockThread) repeats(other *mockThread) bool {
	return t.source == other.source && t.branch == other.branch && t.base == other.base
}

// mockNote is a comment, a line comment or the text of a review.
type mockNote struct {
	Comment
	id      int64
	created time.Time
	sha     string
	// review is the id of the note that has the text of GitHub's review.
	review int64
}

type mockStatus struct {
	id                                         int64
	author, sha, ref, name, state, description string
	created, updated                           time.Time
	// job says that it is a job of GitLab's own CI.
	job bool
}

// URL is the address of the forge's pages.
func (m *Mock) URL() string { return m.url }

// Token is an access token of an account.
func (m *Mock) Token(login string) string { return tokenPrefix + login }

// account is the login that has a token, or else empty.
func (m *Mock) account(token string) string {
	if login, found := strings.CutPrefix(token, tokenPrefix); found && slices.Contains(m.accounts, login) {
		return login
	}
	return ""
}

// UseRealTime gives each action the present time, for a test that compares it with a cluster's.
func (m *Mock) UseRealTime() {
	defer m.act()()
	m.realTime = true
}

// act takes the lock for one action, which the returned function ends.
func (m *Mock) act() (end func()) {
	m.mu.Lock()
	if now := time.Now().UTC(); m.realTime {
		m.now = now.Truncate(time.Second)
	} else if now.After(m.now) {
		m.now = now.Truncate(time.Second).Add(time.Second)
	}
	return func() {
		m.now = m.now.Add(10 * time.Second)
		m.mu.Unlock()
	}
}

func (m *Mock) newID() int64 {
	m.lastID++
	return m.lastID
}

// SetRole gives an account, which may be new, a role in a repository or in all of a group.
func (m *Mock) SetRole(path, login string, role Role) {
	defer m.act()()
	m.setRole(path, login, role)
}

func (m *Mock) setRole(path, login string, role Role) {
	if !slices.Contains(m.accounts, login) {
		m.accounts = append(m.accounts, login)
	}
	if m.roles[path] == nil {
		m.roles[path] = map[string]Role{}
	}
	m.roles[path][login] = role
}

func (m *Mock) role(repository *mockRepository, login string) (role Role) {
	for path, members := range m.roles {
		if strings.HasPrefix(repository.path+"/", path+"/") {
			role = max(role, members[login])
		}
	}
	return role
}

func (m *Mock) repository(path string) *mockRepository {
	repository := m.repositories[path]
	if repository == nil {
		m.t.Fatalf("there is no repository %s", path)
	}
	return repository
}

func (m *Mock) thread(subject v1.Subject) *mockThread {
	threads := m.repository(subject.Repository).threads
	i := slices.IndexFunc(threads, func(thread *mockThread) bool { return thread.Subject == subject })
	if i < 0 {
		m.t.Fatalf("there is no %+v", subject)
	}
	return threads[i]
}

// NewRepository makes a private repository under acme.
func (m *Mock) NewRepository(files map[string]string) string { return m.NewRepositoryIn("acme", files) }

// NewRepositoryIn makes a private repository in a group, such as acme/team.
func (m *Mock) NewRepositoryIn(group string, files map[string]string) string {
	defer m.act()()
	repository := m.create(fmt.Sprintf("%s/app-%d", group, len(m.repositories)+1))
	m.commit(Maintainer, repository, mainBranch, files)
	return repository.path
}

// OpenIssue opens one without labels.
func (m *Mock) OpenIssue(as, repository, title, body string) v1.Subject {
	return m.OpenLabeledIssue(as, repository, title, body)
}

// OpenLabeledIssue opens an issue that has labels from the start.
func (m *Mock) OpenLabeledIssue(as, repository, title, body string, labels ...string) v1.Subject {
	defer m.act()()
	return m.open(&mockThread{repository: m.repository(repository), author: as, title: title, body: body, labels: labels}).Subject
}

// OpenPullRequest asks to merge a branch into main.
func (m *Mock) OpenPullRequest(as, repository, branch, title, body string) v1.Subject {
	defer m.act()()
	own := m.repository(repository)
	source := own
	if owner, name, inFork := strings.Cut(branch, ":"); inFork {
		source, branch = m.fork(owner, own), name
	}
	return m.open(&mockThread{repository: own, author: as, title: title, body: body, source: source, branch: branch, base: mainBranch}).Subject
}

// OpenPullRequestFromFork commits files to a new branch of the user's fork.
func (m *Mock) OpenPullRequestFromFork(as, repository, title string, files map[string]string) v1.Subject {
	defer m.act()()
	target := m.repository(repository)
	fork, branch := m.fork(as, target), fmt.Sprintf("patch-%d", len(target.threads)+1)
	m.commit(as, fork, branch, files)
	return m.open(&mockThread{repository: target, author: as, title: title, source: fork, branch: branch, base: mainBranch}).Subject
}

func (m *Mock) open(thread *mockThread) *mockThread {
	repository := thread.repository
	thread.id, thread.Subject = m.newID(), v1.Subject{Repository: repository.path, Number: 1, PullRequest: thread.source != nil}
	for _, other := range repository.threads {
		// GitLab numbers issues and merge requests apart.
		if other.PullRequest == thread.PullRequest || m.dialect.Type() == v1.ForgeGitHub {
			thread.Number++
		}
	}
	repository.threads = append(repository.threads, thread)
	if thread.PullRequest {
		m.moveHead(thread, mockPush{after: thread.source.refs[branchPrefix+thread.branch], time: m.now})
	}
	m.dialect.opened(thread)
	return thread
}

// AddLabel adds one that the subject lacks.
func (m *Mock) AddLabel(as string, subject v1.Subject, label string) {
	defer m.act()()
	if thread := m.thread(subject); !slices.Contains(thread.labels, label) {
		thread.labels = append(thread.labels, label)
		m.dialect.labeled(as, thread)
	}
}

// Comment posts one.
func (m *Mock) Comment(as string, subject v1.Subject, body string) {
	defer m.act()()
	m.comment(m.thread(subject), Comment{Author: as, Body: body})
}

func (m *Mock) comment(thread *mockThread, comment Comment) *mockNote {
	note := m.addNote(thread, comment)
	m.dialect.commented(thread, note)
	return note
}

func (m *Mock) addNote(thread *mockThread, comment Comment) *mockNote {
	note := &mockNote{Comment: comment, id: m.newID(), created: m.now}
	if thread.PullRequest {
		note.sha = thread.head()
	}
	thread.notes = append(thread.notes, note)
	return note
}

// Push commits files to a branch.
func (m *Mock) Push(as, repository, branch string, files map[string]string) string {
	defer m.act()()
	return m.commit(as, m.repository(repository), branch, files)
}

// PushToFork adds a commit to a pull request.
func (m *Mock) PushToFork(as string, subject v1.Subject, files map[string]string) string {
	defer m.act()()
	thread := m.thread(subject)
	return m.commit(as, thread.source, thread.branch, files)
}

// Comments are those on a subject that have any text.
func (m *Mock) Comments(subject v1.Subject) (comments []Comment) {
	defer m.act()()
	for _, note := range m.thread(subject).notes {
		if note.Body != "" {
			comments = append(comments, note.Comment)
		}
	}
	return comments
}

// PullRequests are all of a repository, since none is ever closed.
func (m *Mock) PullRequests(repository string) (pulls []PullRequest) {
	defer m.act()()
	for _, t := range m.repository(repository).pulls() {
		pulls = append(pulls, PullRequest{Subject: t.Subject, Author: t.author, Title: t.title, Body: t.body, Branch: t.branch, Base: t.base, SHA: t.head()})
	}
	return pulls
}

func (r *mockRepository) pulls() []*mockThread {
	return only(r.threads, func(thread *mockThread) bool { return thread.PullRequest })
}

// Statuses has the latest state of each of a commit's statuses.
func (m *Mock) Statuses(repository, sha string) map[string]string {
	defer m.act()()
	plain := strings.NewReplacer("running", "pending", "failed", "failure", "canceled", "failure", "error", "failure")
	states := map[string]string{}
	for _, status := range m.repository(repository).latestStatuses(sha) {
		states[status.name] = plain.Replace(status.state)
	}
	return states
}

func (r *mockRepository) latestStatuses(sha string) (latest []*mockStatus) {
	for _, status := range r.statuses {
		if status.sha == sha {
			latest = append(only(latest, func(earlier *mockStatus) bool { return earlier.name != status.name }), status)
		}
	}
	return latest
}

func (m *Mock) report(repository *mockRepository, status *mockStatus) {
	status.id, status.created, status.updated = m.newID(), m.now, m.now
	repository.statuses = append(repository.statuses, status)
	m.dialect.reported(repository, status)
}

func only[E any](all []E, keep func(E) bool) []E {
	return slices.DeleteFunc(slices.Clone(all), func(e E) bool { return !keep(e) })
}
