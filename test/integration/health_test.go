package integration

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// health is how the GitOps tools judge an object: Flux and Helm by kstatus, Argo CD by our scripts.
type health struct {
	kstatus kstatus.Status
	argo    string
}

var (
	healthy     = health{kstatus.CurrentStatus, "Healthy"}
	progressing = health{kstatus.InProgressStatus, "Progressing"}
	paused      = health{kstatus.InProgressStatus, "Suspended"}
	degraded    = health{kstatus.FailedStatus, "Degraded"}
)

// healthOf is for Eventually: it fetches the object anew at each call.
func healthOf(object client.Object) func() health {
	return func() health {
		GinkgoHelper()
		Expect(k8s.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
		return judge(object)
	}
}

func judge(object client.Object) health {
	GinkgoHelper()
	plain := &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(object))}
	plain.SetGroupVersionKind(must(k8s.GroupVersionKindFor(object)))
	return health{must(kstatus.Compute(plain)).Status, argoHealth(plain)}
}

// argoHealth runs a script in the interpreter that Argo CD uses, with the base library alone.
func argoHealth(object *unstructured.Unstructured) string {
	GinkgoHelper()
	var settings corev1.ConfigMap
	Expect(yaml.UnmarshalStrict(must(os.ReadFile("../../config/argocd/health.yaml")), &settings)).To(Succeed())
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, object.Object))
	Expect(state.DoString(settings.Data["resource.customizations.health.baton.dev_"+object.GetKind()])).To(Succeed())
	Expect(state.GetField(state.Get(-1), "message").Type()).To(Equal(lua.LTString))
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		return lua.LNil
	}
	return table
}
