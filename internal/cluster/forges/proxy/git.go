package proxy

import (
	"compress/gzip"
	"io"
	"net/http"

	"baton.dev/baton/internal/run/runner"
)

// The parts of git's smart HTTP.
const (
	refsPath    = "/info/refs"
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

// listRefs begins a fetch or a push. A dry run of a push ends with it, so the branch is checked here too.
func (p *proxy) listRefs(w http.ResponseWriter, request *http.Request, caller runner.ForgeCaller) (err error) {
	var repo *repository
	ctx, service := request.Context(), request.URL.Query().Get("service")
	switch service {
	case uploadPack:
		repo, err = p.openRepository(ctx, caller, readers)
	case receivePack:
		if repo, err = p.openForPush(ctx, caller, dryRunners); err == nil && caller.Branch != "" {
			err = repo.checkBranch(ctx, caller.Branch)
		}
	default:
		err = refuse("only git's smart protocol is served")
	}
	if err != nil {
		return err
	}
	return p.forward(w, request, repo, service, nil)
}

func (p *proxy) fetch(w http.ResponseWriter, request *http.Request, caller runner.ForgeCaller) error {
	repo, err := p.openRepository(request.Context(), caller, readers)
	if err != nil {
		return err
	}
	return p.forward(w, request, repo, uploadPack, request.Body)
}

func (p *proxy) push(w http.ResponseWriter, request *http.Request, caller runner.ForgeCaller) error {
	ctx := request.Context()
	repo, err := p.openForPush(ctx, caller, pushers)
	if err != nil {
		return err
	}
	if err := repo.checkBranch(ctx, caller.Branch); err != nil {
		return err
	}
	// The forge gets the very bytes that were checked, and so has nothing to decode.
	var body io.Reader = request.Body
	switch encoding := request.Header.Get("Content-Encoding"); encoding {
	case "":
	case "gzip", "x-gzip":
		if body, err = gzip.NewReader(body); err != nil {
			return refuse("the push is not valid gzip: %v", err)
		}
		request.ContentLength = -1
		request.Header.Del("Content-Encoding")
	default:
		return refuse("a push cannot have the encoding %q", encoding)
	}
	if body, err = checkCommands(body, caller.Branch); err != nil {
		return err
	}
	return p.forward(w, request, repo, receivePack, body)
}
