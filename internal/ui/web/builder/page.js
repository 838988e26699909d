// The builder: a form for a workflow, beside the file that it makes.

import { drawer, h } from "../lib/dom.js";
import { icon } from "../lib/dom.js";
import { button, dialogOf, notice } from "../lib/dom.js";
import { Editor, stepFieldOf } from "./editor.js";
import { fields, keptFields, problemList } from "./fields.js";
import { FilePane } from "./file.js";
import * as forms from "./forms.js";
import { Importer } from "./importer.js";
import { stepList } from "./steps.js";

const plan = { role: "architect", prompt: "Plan this change, in numbered steps: {{input}}" };
const build = { role: "developer", prompt: "Carry out this plan, and say how you tested it: {{prev}}" };

/** @type {Record<string, () => Draft>} */
const blanks = {
  "Baton workflow": () => ({ native: { metadata: { name: "my-workflow" }, spec: { steps: [{ name: "plan", ...plan }, { name: "build", ...build }] } } }),
  "arcturn workflow": () => ({ outline: { frontmatter: { name: "my-workflow" }, steps: [{ ...plan }, { ...build }] } }),
};

/** The draft is kept while the user visits other pages, and lost with the tab. */
const editor = new Editor(blanks["Baton workflow"]());
addEventListener("beforeunload", (event) => { if (editor.unsaved) event.preventDefault(); });

/** @type {Page} */
export function builderPage(root) {
  const importer = new Importer(editor);
  const file = new FilePane(editor);
  editor.changed = drawer(root, () => [
    h("div.heading", null,
      h("div", null, h("h1", null, "Builder"), h("p.muted", null, "Nothing is stored, and nothing leaves this machine.")),
      h("div.actions", null,
        button([icon("undo"), "Undo"], () => editor.undo(), { id: "undo", disabled: !editor.canUndo }),
        importer.starters(blanks),
        button([icon("upload"), "Import"], () => dialogOf("import").showModal(), { id: "open-import" }))),
    h("div.split", null,
      h("div.form", null, notice(importer.warnings, "Waiting"), settings(), stepList(editor, []), editor.draft.outline && conversionOffer()),
      file.view()),
    importer.dialog(),
    h("datalist", { id: "roles" }, editor.verdict?.roles.map((name) => h("option", null, name))),
    h("datalist", { id: "models" }, forms.models.map((name) => h("option", null, name))),
  ]);
  editor.check();
}

function settings() {
  const { outline, native } = editor.draft;
  const edited = ["steps", ...[...forms.settings, ...forms.moreSettings].map(({ key }) => key.split(".")[0])];
  return h("section.card.settings", { "aria-label": "Settings" },
    outline && fields(editor, [], [...forms.frontmatter, ...("contracts" in outline ? [{ ...forms.contracts, keep: true }] : [])]),
    native && fields(editor, [], forms.settings),
    native && h("details", null, h("summary", null, "More settings"), fields(editor, [], forms.moreSettings)),
    native && keptFields({ ...native.spec, ...native }, [...edited, "metadata", "spec"]),
    problemList(editor.problems.filter((problem) => !stepFieldOf(problem))));
}

/** Offers to convert an arcturn file, for what only a native one can say. */
function conversionOffer() {
  const native = !editor.stale && editor.verdict?.native;
  return h("div.way-out", null,
    h("p", null, h("strong", null, "Need loops, conditions, fan-out or approvals?"), " arcturn has none, but the same workflow in Baton's format can."),
    button("Convert", () => native && editor.replace({ native }), { id: "convert", disabled: !native }));
}
