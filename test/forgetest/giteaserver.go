package forgetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"baton.dev/baton/test/ports"
)

const (
	giteaOwner    = "owner"
	giteaPassword = "not-a-real-password"
	giteaTimeout  = 2 * time.Minute
)

// giteaSettings keep the server off the network. Queues that a test would have to wait for run at once.
const giteaSettings = `RUN_USER = %[1]s
[server]
HTTP_ADDR = %[2]s
HTTP_PORT = %[3]d
ROOT_URL = %[4]s/
LOCAL_ROOT_URL = %[4]s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = bcrypt$4
[webhook]
ALLOWED_HOST_LIST = loopback,private,%[2]s
DELIVER_TIMEOUT = 60
[queue]
TYPE = channel
[queue.push_update]
TYPE = immediate
[queue.notification-service]
TYPE = immediate
[queue.webhook_sender]
BATCH_LENGTH = 1
MAX_WORKERS = 8
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[packages]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// giteaServer is one process, which all Hosts on its address share.
type giteaServer struct {
	url, dir string
	process  *exec.Cmd
	// ended is closed with the process.
	ended  chan struct{}
	tokens map[string]string
	// names counts the repositories and branches that were made.
	names atomic.Int64
	hosts int
}

var giteaServers = struct {
	sync.Mutex
	running map[string]*giteaServer
}{running: map[string]*giteaServer{}}

// Gitea gives the real server that $GITEA or else PATH names, and skips the test without one. The
// server lasts while any test has it. So tests share one if their parent, or BeforeSuite, asks too.
func Gitea(t T, listenHost string) Host {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("GITEA"), "gitea"))
	if err != nil && os.Getenv("GITEA") == "" {
		t.Skipf("Gitea is not installed, and GITEA is not set")
	} else if err != nil {
		t.Fatalf("GITEA: %v", err)
	}
	giteaServers.Lock()
	defer giteaServers.Unlock()
	server := giteaServers.running[listenHost]
	if server == nil {
		server = &giteaServer{tokens: map[string]string{}}
		if err := server.start(program, listenHost); err != nil {
			log, _ := os.ReadFile(filepath.Join(server.dir, "log"))
			server.stop()
			t.Fatalf("starting Gitea: %v\n%s", err, log)
		}
		giteaServers.running[listenHost] = server
	}
	server.hosts++
	t.Cleanup(func() {
		giteaServers.Lock()
		defer giteaServers.Unlock()
		if server.hosts--; server.hosts == 0 {
			delete(giteaServers.running, listenHost)
			server.stop()
		}
	})
	return &GiteaHost{t: t, server: server}
}

func (s *giteaServer) start(program, listenHost string) error {
	ctx, cancel := context.WithTimeout(context.Background(), giteaTimeout)
	defer cancel()
	command, err := s.install(ctx, program, listenHost)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := command(context.Background(), "web")
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.ended = process, make(chan struct{})
	go func() {
		_ = process.Wait() // Its log says why.
		close(s.ended)
	}()
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		select {
		case <-s.ended:
			return false, errors.New("it has ended")
		default:
			return s.call("", http.MethodGet, "/version", nil, nil) == nil, nil
		}
	})
	if err != nil {
		return err
	}
	create := command(ctx, "admin", "user", "create", "--admin", "--username", giteaOwner, "--password", giteaPassword, "--email", "owner@example.com")
	if output, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return s.addAccounts()
}

// install prepares the server's folder, and returns how to run the program in it.
func (s *giteaServer) install(ctx context.Context, program, listenHost string) (func(context.Context, ...string) *exec.Cmd, error) {
	account, err := user.Current()
	free, portErr := ports.Free(ctx, 1)
	if err := errors.Join(err, portErr); err != nil {
		return nil, err
	}
	s.url = "http://" + net.JoinHostPort(listenHost, strconv.Itoa(free[0]))
	if s.dir, err = os.MkdirTemp("", "gitea"); err != nil {
		return nil, err
	}
	settings, attributes := filepath.Join(s.dir, "app.ini"), &syscall.SysProcAttr{}
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		// Gitea does not run as root, and another user may be unable to reach the program where it is.
		if account, err = user.Lookup("nobody"); err != nil {
			return nil, err
		}
		uid, _ = strconv.Atoi(account.Uid)
		gid, _ = strconv.Atoi(account.Gid)
		attributes.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		original := program
		if program = filepath.Join(s.dir, "gitea"); os.Link(original, program) != nil {
			err = exec.CommandContext(ctx, "cp", original, program).Run() //nolint:gosec // Whoever runs the tests names the program.
		}
	}
	err = errors.Join(err, os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, account.Username, listenHost, free[0], s.url), 0o600),
		os.Chown(settings, uid, gid), os.Chown(s.dir, uid, gid))
	return func(ctx context.Context, args ...string) *exec.Cmd {
		command := exec.CommandContext(ctx, program, append([]string{"--work-path", s.dir, "--config", settings}, args...)...) //nolint:gosec // As above.
		command.Dir, command.SysProcAttr = s.dir, attributes
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "USER=" + account.Username}
		return command
	}, err
}

// addAccounts gives Bot no more than docs/forge-setup.md asks for.
func (s *giteaServer) addAccounts() error {
	var errs []error
	call := func(as, method, path string, in, out any) { errs = append(errs, s.call(as, method, path, in, out)) }
	for _, login := range []string{giteaOwner, Bot, Maintainer, Stranger} {
		scopes := []string{"all"}
		if login == Bot {
			scopes = []string{"write:repository", "write:issue", "read:user", "read:organization"}
		}
		if login != giteaOwner {
			call(giteaOwner, http.MethodPost, "/admin/users",
				object{"username": login, "email": login + "@example.com", "password": giteaPassword, "must_change_password": false}, nil)
		}
		var token struct{ SHA1 string }
		call(login, http.MethodPost, "/users/"+login+"/tokens", object{"name": "test", "scopes": scopes}, &token)
		s.tokens[login] = token.SHA1
	}
	call(giteaOwner, http.MethodPost, "/orgs", object{"username": "acme"}, nil)
	for access, members := range map[string][]string{"admin": {Bot}, "write": {Bot, Maintainer}, "read": {Stranger}} {
		var team struct{ ID int64 }
		call(giteaOwner, http.MethodPost, "/orgs/acme/teams", object{
			"name": access, "permission": access, "includes_all_repositories": true,
			"units_map": object{"repo.code": access, "repo.issues": access, "repo.pulls": access},
		}, &team)
		for _, member := range members {
			call(giteaOwner, http.MethodPut, fmt.Sprintf("/teams/%d/members/%s", team.ID, member), nil, nil)
		}
	}
	return cmp.Or(errs...)
}

func (s *giteaServer) stop() {
	if s.process != nil {
		_ = s.process.Process.Kill() // It may have ended already.
		<-s.ended
	}
	_ = os.RemoveAll(s.dir)
}
