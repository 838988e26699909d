package forgetest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	branchPrefix = "refs/heads/"
	noCommit     = "0000000000000000000000000000000000000000"
	// A forge gives out any commit by its id, and lets nobody push to the refs of pull requests.
	repositoryConfig = "[core]\nbare = true\n[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n" +
		"[receive]\nautogc = false\nhideRefs = refs/pull\nhideRefs = refs/merge-requests\n[maintenance]\nauto = false\n"
)

var gitRequest = regexp.MustCompile(`^/(.+?)(?:\.git)?(/info/refs|/git-upload-pack|/git-receive-pack)$`)

type mockPush struct {
	author, ref, before, after string
	time                       time.Time
}

func (m *Mock) folder(repository *mockRepository) string {
	return filepath.Join(m.root, fmt.Sprint(repository.id))
}

func (m *Mock) tryGit(repository *mockRepository, input string, args ...string) (string, error) {
	var complaint bytes.Buffer
	git := exec.CommandContext(context.Background(), "git", args...)
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + m.folder(repository)}
	git.Stdin, git.Stderr = strings.NewReader(input), &complaint
	output, err := git.Output()
	if err != nil {
		return "", fmt.Errorf("git %v: %w: %s", args, err, &complaint)
	}
	return string(output), nil
}

func (m *Mock) git(repository *mockRepository, input string, args ...string) string {
	output, err := m.tryGit(repository, input, args...)
	if err != nil {
		m.t.Fatalf("%v", err)
	}
	return output
}

func (m *Mock) create(path string) *mockRepository {
	repository := &mockRepository{id: m.newID(), path: path}
	m.repositories[path] = repository
	m.git(repository, "", "init", "--bare", "--template=", "--initial-branch="+mainBranch)
	if err := os.WriteFile(filepath.Join(m.folder(repository), "config"), []byte(repositoryConfig), 0o600); err != nil {
		m.t.Fatalf("%v", err)
	}
	return repository
}

func (m *Mock) fork(as string, parent *mockRepository) *mockRepository {
	name := as + "/" + path.Base(parent.path)
	if m.repositories[name] == nil {
		m.git(m.create(name), "", "fetch", m.folder(parent), mainBranch+":"+mainBranch)
		m.setRole(name, as, Manager)
		m.setRole(name, Bot, Reader)
		m.announce(as, m.repositories[name])
	}
	return m.repositories[name]
}

func (m *Mock) commit(as string, repository *mockRepository, branch string, files map[string]string) string {
	var stream strings.Builder
	data := func(text string) { fmt.Fprintf(&stream, "data %d\n%s\n", len(text), text) }
	fmt.Fprintf(&stream, "commit %s%s\ncommitter %s <%[3]s@example.com> %d +0000\n", branchPrefix, branch, as, m.now.Unix())
	data("Change " + strings.Join(slices.Sorted(maps.Keys(files)), ", ") + "\n")
	if parent := cmp.Or(repository.refs[branchPrefix+branch], repository.refs[branchPrefix+mainBranch]); parent != "" {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	for name, content := range files {
		fmt.Fprintf(&stream, "M 100644 inline %s\n", name)
		data(content)
	}
	m.git(repository, stream.String(), "fast-import", "--quiet")
	m.announce(as, repository)
	return repository.refs[branchPrefix+branch]
}

// announce sends the hooks for each ref that has changed, and moves the heads of its pull requests.
func (m *Mock) announce(as string, repository *mockRepository) {
	before, after := repository.refs, map[string]string{}
	for line := range strings.Lines(m.git(repository, "", "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags")) {
		ref, sha, _ := strings.Cut(strings.TrimSpace(line), " ")
		after[ref] = sha
	}
	repository.refs = after
	all := maps.Clone(after)
	maps.Copy(all, before)
	for _, ref := range slices.Sorted(maps.Keys(all)) {
		if before[ref] == after[ref] {
			continue
		}
		push := mockPush{author: as, ref: ref, before: cmp.Or(before[ref], noCommit), after: cmp.Or(after[ref], noCommit), time: m.now}
		repository.pushes = append(repository.pushes, push)
		m.dialect.pushed(repository, push)
		for _, target := range m.repositories {
			for _, pull := range target.pulls() {
				if pull.source == repository && branchPrefix+pull.branch == ref && push.after != noCommit {
					m.moveHead(pull, push)
					m.dialect.headMoved(pull, push)
				}
			}
		}
	}
}

func (m *Mock) moveHead(pull *mockThread, push mockPush) {
	m.git(pull.repository, "", "fetch", m.folder(pull.source), "+"+branchPrefix+pull.branch+":"+m.dialect.pullRef(pull.Number))
	pull.heads = append(pull.heads, push)
}

// File is the content of a file on a branch.
func (m *Mock) File(repository, branch, path string) string {
	defer m.act()()
	content, _ := m.tryGit(m.repository(repository), "", "cat-file", "blob", branchPrefix+branch+":"+path)
	return content
}

// message is that of a commit, and is empty if the repository lacks it.
func (m *Mock) message(repository *mockRepository, sha string) string {
	message, _ := m.tryGit(repository, "", "log", "-1", "--format=%B", sha, "--")
	return strings.TrimSpace(message)
}

func (m *Mock) branchesWith(repository *mockRepository, sha string) []string {
	return strings.Fields(m.git(repository, "", "branch", "--format=%(refname:short)", "--contains", sha))
}

// hunks are a pull request's changes to a file, with some lines of context.
func (m *Mock) hunks(pull *mockThread, sha, path string, lines int) string {
	diff, _ := m.tryGit(pull.repository, "", "diff", fmt.Sprintf("-U%d", lines), pull.base+"..."+sha, "--", path)
	if i := strings.Index(diff, "\n@@"); i >= 0 {
		return diff[i+1:]
	}
	return ""
}

// shownLines maps each line of the new file that hunks show to its old number, or to zero if it is new.
func shownLines(hunks string) map[int32]int32 {
	shown := map[int32]int32{}
	var oldLine, newLine int32
	for line := range strings.Lines(hunks) {
		switch line[0] {
		case '@':
			ranges := strings.Fields(line)
			_, _ = fmt.Sscanf(ranges[1], "-%d", &oldLine)
			_, _ = fmt.Sscanf(ranges[2], "+%d", &newLine)
		case '-':
			oldLine++
		case '+':
			shown[newLine] = 0
			newLine++
		case ' ':
			shown[newLine] = oldLine
			oldLine, newLine = oldLine+1, newLine+1
		}
	}
	return shown
}

func (m *Mock) serveGit(w http.ResponseWriter, request *http.Request, path, service string) {
	// CGI takes no body of unknown length.
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

	defer m.act()()
	repository := m.repositories[strings.ToLower(path)]
	user, password, _ := request.BasicAuth()
	login := m.dialect.gitAccount(repository, user, password)
	switch {
	case login == "":
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	case repository == nil || m.role(repository, login) < Reader:
		http.Error(w, "Repository not found.", http.StatusNotFound)
	case strings.HasSuffix(request.URL.RequestURI(), "git-receive-pack") && m.role(repository, login) < Writer:
		http.Error(w, "You are not allowed to push.", http.StatusForbidden)
	default:
		request.URL.Path = fmt.Sprintf("/%d%s", repository.id, service)
		m.backend.ServeHTTP(w, request)
		if service == "/git-receive-pack" {
			m.announce(login, repository)
		}
	}
}
