package integration

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/artifacts"
	"baton.dev/baton/internal/agent/workspace"
	baton "baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

// keepsTwoFiles has one artifact that fits into etcd, and one that does not.
const keepsTwoFiles = `workflow: {steps: [{name: a, run: a, artifacts: [small, large]}, {name: b, run: b}]}`

// keepFiles has the team's agents keep artifacts as real ones do, and returns their hashes.
func (t *team) keepFiles() (small, large [sha256.Size]byte) {
	dir, data := GinkgoT().TempDir(), make([]byte, protocol.MaxPartsInRecords+1)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	Expect(os.WriteFile(filepath.Join(dir, "large"), data, 0o600)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "small"), data[:1<<10], 0o600)).To(Succeed())
	place := must(workspace.Open(dir, "", nil))
	t.main = func(ctx context.Context, agent *kubelet.Agent) error {
		return agent.Serve(ctx, func(work *protocol.Assignment) (result protocol.Result) {
			result.Artifacts, _ = artifacts.Keep(ctx, place, work.Artifacts, agent.Link.NewBlob(ctx))
			return result
		})
	}
	return sha256.Sum256(data[:1<<10]), sha256.Sum256(data)
}

// artifactsFor fetches a run's as "baton artifacts" does. Each has its hash, or else why it is missing.
func artifactsFor(user *baton.Client, name string) map[string]any {
	GinkgoHelper()
	found, dir, fetched := must(user.Find(ctx, name)), GinkgoT().TempDir(), map[string]any{}
	all := must(baton.Artifacts(ctx, found, ""))
	Expect(baton.Download(ctx, found, all, dir)).To(Succeed())
	for _, artifact := range all {
		if fetched[artifact.Path] = artifact.Missing; artifact.Missing == "" {
			fetched[artifact.Path] = sha256.Sum256(must(os.ReadFile(filepath.Join(dir, artifact.Name))))
		}
	}
	return fetched
}

var _ = Describe("Artifacts without an archive", func() {
	It("are records within a limit, count against the caps, and pass to a successor", func() {
		small, _ := t.keepFiles()
		member, first := t.clientOf(t.member("baton-run")), t.start(keepsTwoFiles)
		first.succeeds()
		Expect(first.Status.Steps[0]).To(HaveField("Reason", v1.ReasonArtifactsMissing))
		Expect(first.Status.Records.Bytes).To(BeNumerically("~", 6<<20, 1<<20), "one part of the large file, in base64")

		second := t.start(`resumeFrom: {run: ` + first.Name + `, step: b}`)
		second.succeeds()
		for _, r := range []run{first, second} {
			Expect(artifactsFor(member, r.Name)).To(Equal(map[string]any{
				"small": small, "large": "an attempt may keep only 8 MiB of files on a cluster without an archive",
			}))
		}
	})
})
