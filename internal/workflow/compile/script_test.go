package compile_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// safePlace is a script, and what it prints with {{a}} standing for the value.
type safePlace struct {
	script, prints string
	bashOnly       bool
}

var safePlaces = []safePlace{
	{script: `printf '[%s]' {{a}}`, prints: "[{{a}}]"},
	{script: `printf -- '- [%s]' {{a}}`, prints: "- [{{a}}]"},
	{script: `printf '[%s]' x{{a}}y{{a}} ~{{a}}x`, prints: "[x{{a}}y{{a}}][~{{a}}x]"},
	{script: `v=1; printf '[%s]' "x {{a}} y" $v{{a}} "$v{{a}}"`, prints: "[x {{a}} y][1{{a}}][1{{a}}]"},
	{script: `printf '[%s]' 'x $v \ {{a}} "y' '{{a}}'`, prints: `[x $v \ {{a}} "y][{{a}}]`},
	{script: `printf '[%s]' "\$${{ steps.a.output }}" '$${{ steps.a.output }}'`, prints: "[${{a}}][${{a}}]"},
	{script: `printf '[%s]' $'\t{{a}}\n' $"x{{a}}"`, prints: "[\t{{a}}\n][x{{a}}]", bashOnly: true},
	{script: `printf '%s' "$(printf '[%s]' {{a}} "{{a}}" '{{a}}')"`, prints: "[{{a}}][{{a}}][{{a}}]"},
	{script: "v=`printf '[%s]' {{a}} '{{a}}'`; printf '%s' \"$v\"", prints: "[{{a}}][{{a}}]"},
	{script: "printf '%s' \"`printf '[%s]' {{a}}`\"", prints: "[{{a}}]"},
	{script: "cat <<EOF\n{{a}}\n'{{a}}' \"{{a}}\" $(printf '[%s]' {{a}})\nEOF", prints: "{{a}}\n'{{a}}' \"{{a}}\" [{{a}}]\n"},
	{script: "cat <<'EOF'\n$v `id` $(id) \\$ \\\n{{a}}\nEOF", prints: "$v `id` $(id) \\$ \\\n{{a}}\n"},
	{script: "cat <<-\"EOF\"\n\t\t$v {{a}}\n\té\n\tEOF", prints: "$v {{a}}\né\n"},
	{script: "cat <<\\A; cat <<'B' | cat\n$1{{a}}\nA\n$2{{a}}\nB", prints: "$1{{a}}\n$2{{a}}\n"},
	{script: "v=$(cat <<'EOF'\n$v [{{a}}]\nEOF\n); printf '%s' \"$v\"", prints: "$v [{{a}}]"},
	{script: "cat <<'EOF'\r\n{{a}}\r\nEOF\r\n", prints: "{{a}}\n"},
	{script: "# {{a}}\n# and {{a}}\nprintf x # {{a}}\n# {{a}}", prints: "x"},
	{script: `v={{a}}; export w={{a}}; printf '[%s]' "$v" "$w"`, prints: "[{{a}}][{{a}}]"},
	{script: `printf '[%s]' ${none:-{{a}}} "${none:-x{{a}}}" ${none-"x {{a}}"}`, prints: "[{{a}}][x{{a}}][x {{a}}]"},
	{script: `for v in {{a}}; do printf '[%s]' "$v"; done`, prints: "[{{a}}]"},
	{script: `case x{{a}} in {{a}}) printf no;; x{{a}}) printf yes;; esac`, prints: "yes"},
	{script: `f() { printf '[%s]' "$@"; }; if [ x{{a}} = x{{a}} ]; then f {{a}}; fi`, prints: "[{{a}}]"},
	{script: `sh -c 'printf "[%s]" "$1"' sh {{a}}`, prints: "[{{a}}]"},
	{script: `env V={{a}} sh -c 'printf "[%s]" "$V"'`, prints: "[{{a}}]"},
	{script: `[[ x{{a}} == x{{a}} && x{{a}} =~ ^x{{a}}$ && y{{a}} != {{a}} ]] && printf yes`, prints: "yes", bashOnly: true},
	{script: `l=({{a}} [5]={{a}}); declare -a m=({{a}}); printf '[%s]' "${l[@]}" "${m[@]}" {x,y}{{a}}`, prints: "[{{a}}][{{a}}][{{a}}][x{{a}}][y{{a}}]", bashOnly: true},
	{script: `cat <<<{{a}}; cat <(printf '[%s]' {{a}})`, prints: "{{a}}\n[{{a}}]", bashOnly: true},
}

// shellSyntax draws values full of shell syntax. Those that a shell acts on leave a file behind.
var shellSyntax = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"$(touch ran)", "`touch ran`", "; touch ran;", "\ntouch ran\n", "x[$(touch ran)]", "($(touch ran))", ">ran", "\nEOF\n",
	"'", `"`, `\`, "$", "$HOME", "${v}", "*", "?", "[", "~", " ", "\t", "\r", "#", "!", "&", "|", ")", "{a,b}", "%s", "-n", "é", "{{a}}", "\uFDD00\uFDD1",
}), 0, 6), func(pieces []string) string { return strings.Join(pieces, "") })

// runScript runs a command with its values as shell variables, and checks that none of them ran.
func runScript(t tester, shell, dir string, command *protocol.Command) (string, error) {
	t.Helper()
	var script strings.Builder
	for name, value := range command.Values {
		script.WriteString(name + "='" + strings.ReplaceAll(value.String(), "'", `'\''`) + "'\n")
	}
	if err := os.WriteFile(filepath.Join(dir, "script"), []byte(script.String()+command.Script), 0o600); err != nil {
		t.Fatalf("%v", err)
	}
	process := exec.Command(shell, "-e", "script") //nolint:noctx // The scripts end by themselves.
	process.Dir = dir
	output, err := process.CombinedOutput()
	if os.Remove(filepath.Join(dir, "ran")) == nil {
		t.Fatalf("%s ran a value of %v in:\n%s", shell, command.Values, command.Script)
	}
	return string(output), err
}

func checkPlaces(t tester, shell, dir, value string, places []safePlace) {
	t.Helper()
	var script, want strings.Builder
	for _, place := range places {
		if shell == "bash" || !place.bashOnly {
			script.WriteString("unset v\n" + place.script + "\n")
			want.WriteString(strings.ReplaceAll(place.prints, "{{a}}", value))
		}
	}
	assignment, err := assign(t, v1.Step{Run: script.String() + "true"}, &scope{outputs: map[string]string{"a": value}})
	if err != nil {
		t.Fatalf("%v", err)
	}
	if got, err := runScript(t, shell, dir, assignment.Command); got != want.String() || err != nil {
		t.Fatalf("%s ended with %v and printed\n%.2000q, want\n%.2000q, for\n%s", shell, err, got, want.String(), assignment.Command.Script)
	}
}

func TestValuesReachTheShellAsData(t *testing.T) {
	for _, shell := range []string{"bash", "sh"} {
		t.Run(shell, func(t *testing.T) {
			dir := t.TempDir()
			for _, value := range []string{"", "* 'a' \"b\" \\ $(touch ran) `touch ran`\nEOF\n"} {
				checkPlaces(t, shell, dir, value, safePlaces)
			}
			rapid.Check(t, func(t *rapid.T) {
				checkPlaces(t, shell, dir, shellSyntax.Draw(t, "value"), rapid.SliceOfN(rapid.SampledFrom(safePlaces), 1, 6).Draw(t, "places"))
			})
		})
	}
}

// Words and statements from which scripts are put together at random, in place of the X.
var (
	wordForms = []string{
		`X`, `aXb`, `"X"`, `'X'`, `$'X'`, `$"X"`, `$(echo X)`, "`echo X`", `<(echo X)`, `${v:-X}`, `${HOME:+X}`, `${v#X}`, `${v:?X}`, `${!v:-X}`,
		`$((X))`, `$[X]`, `${l[X]}`, `${HOME:X}`, `l[X]`, `{l[X]}`, `{a,X}`, `@(X)`, `\\X`, `\$X`, `~X`, `X=X`, `-X`, `X #X`,
	}
	statementForms = []string{
		`echo X`, `X`, `w=X`, `w+=X`, `w=(X)`, `w=([X]=1)`, `export w=X`, `declare X`, `declare -A m=(X X)`, `declare -A m; m[X]=1`, `declare -i n; n=X`,
		`[ X = X ]`, `[ X -eq 1 ]`, `[ X X ]`, `test X`, `[[ X ]]`, `[[ X == X ]]`, `[[ a =~ X ]]`, `[[ a =~ (X) ]]`, `[[ X -gt 1 ]]`, `[[ -v X ]]`,
		`case X in X) ;; esac`, `for w in X; do :; done`, `echo X>/dev/null`, `echo >&X`, `cat <X`, `cat <<<X`, `read X`, `unset X`, `shift X`, `exit X`,
		`printf X`, `printf %d X`, `set -- X`, `eval X`, `sh -c X`, `command echo X`, `time echo X`, `! X`,
		"cat <<E\nX\nE", "cat <<'E'\nX\nE", "cat <<-E\n\tX\n\tE", "w=`cat <<'E'\nX\nE\n`", "w=\"$(cat <<E\nX\nE\n)\"",
	}
)

func TestNoAcceptedScriptRunsAValue(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		script := rapid.SampledFrom(statementForms).Draw(t, "statement")
		for _, form := range rapid.SliceOfN(rapid.SampledFrom(wordForms), 0, 3).Draw(t, "words") {
			script = strings.ReplaceAll(script, "X", form)
		}
		step := v1.Step{Run: strings.ReplaceAll(script, "X", "{{a}}")}
		if stepProblems(t, step).HasErrors() {
			return
		}
		for _, value := range []string{"touch ran", "l[$(touch ran)]", "$(touch ran)", "'\"; touch ran; #\nE\ntouch ran\n", "-v l[$(>ran)]"} {
			assignment, err := assign(t, step, &scope{outputs: map[string]string{"a": value}})
			if err != nil {
				t.Fatalf("%v", err)
			}
			_, _ = runScript(t, "bash", dir, assignment.Command) // It is free to fail.
		}
	})
}

func TestOnlyANumberGetsToArithmeticThroughAVariable(t *testing.T) {
	dir := t.TempDir()
	for script, calculates := range map[string]bool{
		`n={{a}}; echo $((n + 1))`:                                 true,
		`export n="{{a}}"; [[ $n -gt 40 ]] && echo 42`:             true,
		`f() { let "m += 1"; }; n='{{a}}'; m=${n:-0}; f; echo $m`:  true,
		`for n in {{a}}; do ((n++)); done; echo $n`:                true,
		`n={{a}}; s=$(seq -s '' 0 50); echo ${s:n+33:2}`:           true,
		`n={{a}}; echo $((${#n} + 40))`:                            false,
		`n=$(echo {{a}} | wc -l); echo $((n + 41))`:                false,
		`n={{a}}; m=$(echo "$n" | wc -l); echo $((m + 41))`:        false,
		`n={{a}}; [ "$n" -gt 40 ] 2>/dev/null && echo $((41 + 1))`: false,
	} {
		for _, value := range []string{"41", "l[$(touch ran)]", "another_variable"} {
			assignment, err := assign(t, v1.Step{Run: script}, &scope{outputs: map[string]string{"a": value}})
			if refused := err != nil && strings.Contains(err.Error(), "{{a}} is not a number"); refused != (calculates && value != "41") {
				t.Fatalf("%s with %q: %v", script, value, err)
			} else if refused {
				continue
			}
			if got, _ := runScript(t, "bash", dir, assignment.Command); value == "41" && got != "42\n" {
				t.Errorf("%s printed %q", script, got)
			}
		}
	}
}

func TestAValueIsFollowedIntoTheDeepestArithmetic(t *testing.T) {
	const depth = 9000
	script := "n={{a}}; echo " + strings.Repeat("$((1+", depth) + "n" + strings.Repeat("))", depth)
	if _, err := assign(t, v1.Step{Run: script}, &scope{outputs: map[string]string{"a": "text"}}); err == nil || !strings.Contains(err.Error(), "is not a number") {
		t.Fatal(err)
	}
}

func TestAValueMayBeLargerThanAnEnvironment(t *testing.T) {
	checkPlaces(t, "bash", t.TempDir(), strings.Repeat("$(touch ran) ", 30_000), []safePlace{{script: "cat <<'EOF'\n{{a}}\nEOF", prints: "{{a}}\n"}})
}

func TestAScriptChangesOnlyAtItsPlaceholders(t *testing.T) {
	const rest = "\ncat <<'EOF'\n$kept   as written\nEOF\n"
	assignment, err := assign(t, v1.Step{Run: `echo  {{a}} "{{DATE}}" '{{a}}'` + rest}, &scope{outputs: map[string]string{"a": "A"}})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, assignment.Command, &protocol.Command{
		Script: `echo  "${__baton_1}" "${__baton_2}" ''"${__baton_1}"''` + rest,
		Values: map[string]protocol.Text{"__baton_1": {{Literal: "A"}}, "__baton_2": {{Fact: protocol.FactDate}}},
	})
}

func TestPlacesInScripts(t *testing.T) {
	for want, scripts := range map[string][]string{
		"has {{a}} in arithmetic": {
			`echo $(( {{a}} + 1 ))`, `echo $[{{a}}]`, `(( n = {{a}} ))`, `let n={{a}}`, `echo "$(( $(echo {{a}}) ))"`,
			`for ((i = 0; i < {{a}}; i++)); do :; done`, `[[ {{a}} -eq 1 ]]`, `[[ 1 -lt "{{a}}" ]]`, `echo ${v:{{a}}}`, `builtin let {{a}}`,
		},
		"in a subscript": {`l[{{a}}]=1`, `echo "${l[{{a}}]}"`, `l=([{{a}}]=1)`, `declare l[{{a}}]=1`, `echo {l["{{a}}"]}>file`},
		"takes the name of a variable": {
			`[[ -v {{a}} ]]`, `[ -v {{a}} ]`, `test {{b-c}} {{a}}`, `read {{a}}`, `unset {{a}}`, `export {{a}}`, `declare "{{a}}=1"`,
			`printf -v {{a}} x`, `echo >&{{a}}`, `command declare v={{a}}`,
		},
		"whose value the shell evaluates": {
			`declare -i n={{a}}`, `f() { n={{a}}; }; declare -i n`, `local -n r={{a}}`, `RANDOM={{a}}`, `PS4={{a}}`,
			`declare -a l={{a}}`, `l=(); declare l={{a}}`, `declare -i n; for n in {{a}}; do :; done`, `env BASH_ENV={{a}} ./build`,
		},
		"as the name of a command": {`{{a}}`, `V=1 "{{a}}" x`, `./bin/{{a}}`, `$(echo {{a}})`, `exec {{a}}`, `sudo -E env V=1 timeout 5s {{a}}`, `env -{{a}} x`},
		"run as code": {
			`eval echo {{a}}`, `\e"val" "$(echo {{a}})"`, `trap 'rm {{a}}' EXIT`, `. {{a}}`, `sh -c 'echo {{a}}'`, `/bin/bash -o pipefail -ec "echo {{a}}"`,
			`find . -exec sh -c "echo {{a}}" \;`, `python3 -c "print('{{a}}')"`, `node --eval={{a}}`, `echo {{a}} | sh`, `bash <<<{{a}}`,
			"python3 - <<EOF\nprint('{{a}}')\nEOF", "bash -o pipefail <<'EOF'\necho {{a}}\nEOF", `bash <(echo {{a}})`, `ssh host echo {{a}}`,
		},
		"in an unquoted expansion":            {`[ $(grep -c {{a}} file) -gt 0 ]`},
		"in backquotes with a backslash":      {"v=`cat <<E\n\\$(({{a}}))\nE\n`", "v=`cat <<'E'\n$(({{a}}))\nE\n`"},
		"in the format of printf":             {`printf {{a}}`, `printf -- "x {{a}}\n"`, `printf -v v {{a}}`},
		"where it cannot be quoted":           {`echo ${v:={{a}}}`, `echo "${v/x/{{a}}}"`, `echo "${v:-'{{a}}'}"`, "cat <<EOF\n${v:-{{a}}}\nEOF"},
		"in a quoted here-document that":      {"cat <<'THE END'\n{{a}}\nTHE END"},
		`right after a $`:                     {`echo "$${{ input }}"`, `echo ${{ r'\' }}{{a}}`, `echo $'${{ r'\' }}{{a}}'`},
		"in a place that cannot take a value": {`echo @({{a}})`, `function {{a}} { :; }`},
		"is not a valid shell script":         {`echo "open`, "if true; then\n  echo {{a}}\n", `echo ${ {{a}}`},
		"": {
			`[ {{a}} -eq 1 ]`, `[ "$(grep -c {{a}} file)" -gt 0 ]`, `command -v {{a}}`, `cat > {{a}}`, `python3 tool.py -c {{a}}`, `echo {{a}} | python3 tool.py`, `bash build.sh {{a}}`,
			`echo {{a}} | sh -c cat`, `git commit -m {{a}}`, `echo $((1 + 2)) {{a}}`, `eval "$(ssh-agent)"; echo {{a}}`, `echo {{a}} | ssh host cat`,
			`bash -c true && grep -c {{a}} file`, `grep -r node -e {{a}}`, "python3 - {{a}} <<EOF\nprint(1)\nEOF",
		},
	} {
		for _, script := range scripts {
			t.Run(script, func(t *testing.T) { wantProblem(t, stepProblems(t, v1.Step{Run: script}), want) })
		}
	}
	wantProblem(t, stepProblems(t, v1.Step{Run: "cat <<{{a}}\nx\n"}), "is not a valid shell script")
	wantEqual(t, stepProblems(t, v1.Step{Run: "true\n  echo {{a}} )\ntrue"})[0].Near, "echo {{a}} )")
}
