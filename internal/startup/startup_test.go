package startup

import (
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"testing"
)

func gcPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

var atStart uint64

func TestMain(m *testing.M) {
	atStart = gcPercent()
	m.Run()
}

func TestOnlyTheFirstCollectionIsPutOff(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), "GOGC=")
		if out, err := again.CombinedOutput(); err != nil {
			t.Errorf("without GOGC: %v\n%s", err, out)
		}
		return
	}
	if atStart != firstPercent {
		t.Errorf("the program began with a GC percent of %d, want %d", atStart, firstPercent)
	}
	for range 1000 {
		runtime.GC()
		if gcPercent() == 100 {
			return
		}
	}
	t.Errorf("the GC percent stayed at %d", gcPercent())
}
