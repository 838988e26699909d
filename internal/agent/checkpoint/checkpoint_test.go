package checkpoint_test

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/agent/checkpoint"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/protocol"
)

type fixture struct {
	*WithT
	dir, path string
}

const key = "the key"

func newFixture(t *testing.T) fixture {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "checkpoints")
	return fixture{NewWithT(t), dir, filepath.Join(dir, checkpoint.Name(key))}
}

func (f fixture) write(file *checkpoint.File, turn int32) {
	progress := &checkpoint.Progress{Position: conversation.Position{Turns: turn}}
	f.Expect(file.Append(checkpoint.Entry{Progress: progress, Conversation: &protocol.Delta{Data: []byte(`"private"`)}})).To(Succeed())
	f.Expect(file.Write()).To(Succeed())
}

func (f fixture) read() []byte {
	data, err := os.ReadFile(f.path)
	f.Expect(err).NotTo(HaveOccurred())
	return data
}

func (f fixture) load() (*checkpoint.File, checkpoint.State) {
	file := checkpoint.New(f.dir, key)
	state, err := file.Load()
	f.Expect(err).NotTo(HaveOccurred())
	return file, state
}

// threeTurns returns the bytes of a file whose entries are equally long.
func (f fixture) threeTurns() (data []byte, entrySize int) {
	file := checkpoint.New(f.dir, key)
	defer file.Close()
	for turn := range int32(3) {
		f.write(file, turn+1)
	}
	return f.read(), len(f.read()) / 3
}

func (f fixture) expectTurns(data []byte, turns int, damaged bool) {
	f.Expect(os.WriteFile(f.path, data, 0o600)).To(Succeed())
	file, state := f.load()
	defer file.Close()
	f.Expect(state).To(And(HaveField("History", HaveLen(turns)), HaveField("Damaged", damaged)))
}

func TestOnlyTheEntriesBeforeAnyDamageAreRead(t *testing.T) {
	f := newFixture(t)
	data, size := f.threeTurns()
	f.Expect(string(data)).NotTo(ContainSubstring("private"))
	f.expectTurns(data, 3, false)
	for at := 0; at < len(data); at += 7 {
		f.expectTurns(data[:at], at/size, at%size != 0)
		changed := slices.Clone(data)
		changed[at] ^= 0x80
		f.expectTurns(changed, at/size, true)
	}
	first, second, third := data[:size], data[size:2*size], data[2*size:]
	f.expectTurns(slices.Concat(first, third), 1, true)
	f.expectTurns(slices.Concat(first, second, second), 2, true)
	f.expectTurns(slices.Concat(second, first), 0, true)
}

func TestAFlushedFileGrowsAheadOfItsEntries(t *testing.T) {
	f := newFixture(t)
	file := checkpoint.New(f.dir, key)
	flusher := checkpoint.NewFlusher(file)
	f.write(file, 1)
	flusher.Flush(false)
	size := len(f.read())
	f.write(file, 2)
	data := f.read()
	f.Expect(data).To(HaveLen(size))

	f.Expect(os.RemoveAll(f.dir)).To(Succeed())
	f.write(file, 3)
	f.expectTurns(f.read(), 3, false)
	f.expectTurns(data, 2, false)
	data[size-1] = 1 // As when a power cut has lost a block, and not a later one.
	f.expectTurns(data, 2, true)
}

func TestAnotherKeysFileIsNotRead(t *testing.T) {
	f := newFixture(t)
	other := checkpoint.New(f.dir, "another key")
	f.write(other, 1)
	data, err := os.ReadFile(filepath.Join(f.dir, checkpoint.Name("another key")))
	f.Expect(err).NotTo(HaveOccurred())
	f.expectTurns(data, 0, true)
}

func TestAnAttemptThatWasReplacedAddsNothing(t *testing.T) {
	f := newFixture(t)
	replaced := checkpoint.New(f.dir, key)
	f.write(replaced, 1)
	next, _ := f.load()
	f.write(replaced, 99)
	f.write(next, 2)

	_, state := f.load()
	f.Expect(state).To(And(HaveField("History", HaveLen(2)), HaveField("Progress.Turns", int32(2)), HaveField("Damaged", false)))
}

func TestWritingOnlyAppendsAndOutlastsADeletion(t *testing.T) {
	f := newFixture(t)
	file := checkpoint.New(f.dir, key)
	f.write(file, 1)
	before := string(f.read())
	f.Expect(os.RemoveAll(f.dir)).To(Succeed())
	f.write(file, 2)

	f.Expect(string(f.read())).To(HavePrefix(before))
	f.expectTurns(f.read(), 2, false)
}

func TestAPipeIsRefused(t *testing.T) {
	f := newFixture(t)
	f.Expect(os.Mkdir(f.dir, 0o700)).To(Succeed())
	f.Expect(syscall.Mkfifo(f.path, 0o600)).To(Succeed())
	f.Expect(checkpoint.New(f.dir, key).Load()).Error().To(MatchError(ContainSubstring("not a regular file")))
}

func TestALargeFileThatEachTurnChangesIsKeptOnce(t *testing.T) {
	f := newFixture(t)
	file := checkpoint.New(f.dir, key)
	edit := workspace.Edit{Old: &workspace.Version{Data: []byte("old")}}
	for turn := range int32(8) {
		edit.New = &workspace.Version{Data: slices.Repeat([]byte{byte(turn)}, 2<<20)}
		f.Expect(file.Append(checkpoint.Entry{Edits: &workspace.Edits{Dir: "copy", Folders: map[string]bool{"empty": true}, Files: map[string]workspace.Edit{"big": edit}}})).To(Succeed())
		f.write(file, turn+1)
		f.Expect(file.Compact()).To(Succeed())
		edit.Old = nil
	}
	f.Expect(len(f.read())).To(BeNumerically("<", 10<<20))

	_, state := f.load()
	f.Expect(state.Damaged).To(BeFalse())
	f.Expect(state.History).To(HaveLen(8))
	f.Expect(state.Edits.Folders).To(HaveKey("empty"))
	f.Expect(state.Progress.Turns).To(BeEquivalentTo(8))
	f.Expect(string(state.Edits.Files["big"].Old.Data)).To(Equal("old"))
	f.Expect(state.Edits.Files["big"].New.Data[0]).To(BeEquivalentTo(7))
}
