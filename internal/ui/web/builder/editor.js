// The draft in CodeMirror. It has no history of its own, and is loaded only when the builder opens.

import {
  acceptCompletion, Annotation, autocompletion, bracketMatching, classHighlighter, Compartment, Decoration, defaultKeymap, drawSelection,
  EditorState, EditorView, highlightActiveLineGutter, indentOnInput, keymap, LanguageSupport, lineNumbers, lintGutter, lintKeymap,
  markdownLanguage, search, searchKeymap, setDiagnostics, StateEffect, StateField, syntaxHighlighting, yaml, yamlFrontmatter,
} from "../third_party/codemirror.js";
import { completions } from "./completion.js";
import { stepAtLine } from "./outline.js";
import { applyEdits, difference, plain } from "./text.js";
import { theme } from "./theme.js";

/** @import { DraftState } from "./state.js" */
/** @import { Edit } from "./text.js" */

/** After this many milliseconds without a key, typing begins a new entry in the history. */
const burstEnd = 1500;

/** Marks what the state has told the editor, and so need not be told. */
const fromState = Annotation.define();

const markLines = StateEffect.define();
const chosenLine = Decoration.line({ class: "cm-chosen" });
const chosenLines = StateField.define({
  create: () => Decoration.none,
  update: (lines, { changes, effects }) => /** @type {any} */ (effects.find((effect) => effect.is(markLines))?.value) ?? lines.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

/** @param {string} name */
function languageOf(name) {
  if (/\.(md|markdown)$/i.test(name)) return yamlFrontmatter({ content: new LanguageSupport(markdownLanguage) });
  return /\.toml$/i.test(name) ? [] : yaml();
}

export class Editor {
  element = Object.assign(document.createElement("div"), { id: "editor" });
  #language = new Compartment();
  /** @type {{text?: string, name?: string, result?: Draft.Result, chosen?: string}} what the view has been given */
  #shown = {};
  #lastKey = 0;
  #state;
  #view;

  /**
   * @param {DraftState} state
   * @param {AbortSignal} signal
   */
  constructor(state, signal) {
    this.#state = state;
    // In a shadow root CodeMirror constructs its style sheet, which the content policy allows.
    const root = this.element.attachShadow({ mode: "open" });
    this.#view = new EditorView({ root, parent: root, state: EditorState.create({ extensions: [
      theme, lineNumbers(), lintGutter(), highlightActiveLineGutter(), drawSelection(), chosenLines, EditorView.lineWrapping,
      this.#language.of([]), syntaxHighlighting(classHighlighter), bracketMatching(), indentOnInput(), search({ top: true }),
      autocompletion({ override: [completions(state)], icons: false }),
      keymap.of([{ key: "Tab", run: acceptCompletion }, ...defaultKeymap, ...searchKeymap, ...lintKeymap]),
      EditorView.contentAttributes.of({ "aria-label": "The workflow's text" }),
      EditorView.updateListener.of((update) => this.#updated(update)),
    ] }) });
    const follow = () => queueMicrotask(() => signal.aborted || this.#follow()); // The view takes nothing during its own update.
    state.listeners.add(follow);
    signal.addEventListener("abort", () => { state.listeners.delete(follow); this.#view.destroy(); });
    follow();
  }

  /**
   * Puts the cursor at the end of a line, or at a column.
   * @param {number} line
   * @param {number} [column]
   */
  goTo(line, column = Infinity) {
    this.#view.dispatch({ selection: { anchor: this.#position(line, column) }, scrollIntoView: true });
    this.#view.focus();
  }

  /** Scrolls to the cursor, which a hidden editor could not. */
  reveal() { this.#view.dispatch({ effects: EditorView.scrollIntoView(this.#view.state.selection.main.head, { y: "center" }) }); }

  /**
   * @param {number} line
   * @param {number} column
   */
  #position(line, column) {
    const { doc } = this.#view.state;
    const { from, to } = doc.line(Math.max(1, Math.min(line, doc.lines)));
    return Math.min(from + column - 1, to);
  }

  /** @param {Parameters<Parameters<typeof EditorView.updateListener.of>[0]>[0]} update */
  #updated({ transactions, docChanged, selectionSet, changes }) {
    const state = this.#state;
    if (transactions.some((transaction) => transaction.annotation(fromState))) return;
    if (docChanged) {
      /** @type {Edit[]} */
      const edits = [];
      changes.iterChanges((from, to, _from, _to, inserted) => edits.push({ from, to, insert: inserted.toString() }));
      if (performance.now() - this.#lastKey > burstEnd) state.typing = "";
      this.#lastKey = performance.now();
      state.type(this.#shown.text = applyEdits(this.#shown.text ?? "", edits));
    } else if (selectionSet) {
      state.typing = "";
      this.#chooseByCursor();
    }
  }

  #chooseByCursor() {
    const { outline, fresh } = this.#state;
    const { doc, selection } = this.#view.state;
    if (!outline || !fresh) return;
    this.#state.choose(this.#shown.chosen = stepAtLine(outline, doc.lineAt(selection.main.head).number).path);
  }

  #follow() {
    const [view, shown, state] = [this.#view, this.#shown, this.#state];
    const annotations = fromState.of(true);
    const { text, name } = state.now;
    if (text !== shown.text) {
      const changes = difference(view.state.doc.toString(), plain(text));
      const anchor = changes.from + changes.insert.length;
      view.dispatch({ changes, annotations, ...(view.hasFocus && { selection: { anchor }, scrollIntoView: true }) });
    }
    if (name !== shown.name) view.dispatch({ effects: this.#language.reconfigure(languageOf(name)), annotations });
    Object.assign(shown, { text, name });

    const { result, fresh } = state;
    if (!result || !fresh) return;
    if (result !== shown.result) {
      shown.result = result;
      view.dispatch(setDiagnostics(view.state, (result.problems ?? []).flatMap((problem) => this.#diagnosticOf(problem))));
      if (view.hasFocus) this.#chooseByCursor();
    }
    this.#showChosen();
  }

  /** @param {Draft.Problem} problem */
  #diagnosticOf({ line, column, endColumn = Infinity, warning, message, hint }) {
    if (!line) return [];
    const indent = this.#view.state.doc.lineAt(this.#position(line, 1)).text.search(/\S|$/);
    const from = this.#position(line, column ?? indent + 1);
    const severity = /** @type {"warning" | "error"} */ (warning ? "warning" : "error");
    return { from, to: Math.max(from, this.#position(line, endColumn)), severity, message: hint ? `${message}\n${hint}` : message };
  }

  #showChosen() {
    const [view, step] = [this.#view, this.#state.chosen];
    const starts = step?.path ? Array.from({ length: step.endLine - step.line + 1 }, (_, i) => this.#position(step.line + i, 1)) : [];
    const effects = [markLines.of(/** @type {any} */ (Decoration.set([...new Set(starts)].map((start) => chosenLine.range(start)))))];
    const moved = step && step.path !== this.#shown.chosen;
    this.#shown.chosen = step?.path;
    const anchor = starts[0] ?? 0;
    view.dispatch({ effects, annotations: fromState.of(true) },
      moved ? { selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "start", yMargin: 80 }) } : {});
  }
}
