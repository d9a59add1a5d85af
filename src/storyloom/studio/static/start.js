// The first screen, for a folder that has no story yet.

import { addScene } from "./card.js";
import { button, fileButton, h, labelled, smallDialog, takesDrops } from "./dom.js";
import { form, set } from "./fields.js";
import { remember, stepBetween } from "./history.js";
import { modelChoice } from "./models.js";
import { ask, upload } from "./server.js";
import { act, state, sync } from "./store.js";

let chosenModel;

function model() {
  return chosenModel ?? state.flags.model ?? state.machine?.best;
}

function chooseModel(name) {
  chosenModel = name;
}

/** Makes the story with `request`, and gives it the model. */
async function begin(request) {
  if (!model()) state.machine = await act(() => ask("machine"));
  await request();
  if (!state.document.scenes.length) return;
  set(["settings", "model"], chosenModel ?? state.document.settings.model ?? model());
  state.undo = [];
  await sync();
}

/** The record of what was imported is undone with the story, so the file can be imported again. */
function rememberImport(before, after) {
  const step = stepBetween(before, after);
  const withRecord = (change) => async () => {
    await change();
    await act(() => ask("swap-import", {}));
  };
  remember({ undo: withRecord(step.undo), redo: withRecord(step.redo) });
}

export async function importFile(file, pages) {
  const before = state.document;
  const lines = await act(() => upload("import", file, pages ? { pages } : {}));
  if (!lines) return;
  if (before.scenes.length) rememberImport(before, state.document);
  const items = lines.map((line) => h("li", {}, line));
  if (items.length) smallDialog("How it was read", h("ul", {}, items));
}

function fromExample() {
  return act(() => ask("example", {}));
}

function fromBlankPage() {
  set(["settings", "method"], "portraits");
  addScene(0);
}

export function start() {
  const text = h("textarea.pasted", {
    required: true,
    dir: "auto",
    ariaLabel: "Your story or script",
    placeholder: "Paste a story, a screenplay or a list of scenes",
  });
  const pages = h("input", { type: "number", min: 1, placeholder: "At my own breaks" });
  const fromFile = (file) => begin(() => importFile(file, pages.value));
  function fromText(event) {
    event.preventDefault();
    fromFile(new File([text.value], "pasted.txt"));
  }

  const ways = h(
    "div.row",
    {},
    button("From an example", () => begin(fromExample), { className: "primary" }),
    button("From a blank page", () => begin(fromBlankPage)),
    fileButton("From a file", "", fromFile),
  );
  const hint =
    "Or drop a file here: Word, OpenDocument, text, Fountain, Final Draft, a spreadsheet, or a story file.";
  const pasting = h(
    "form.stack",
    { onsubmit: fromText },
    text,
    h("div.row", {}, labelled("Number of pages", pages), h("button", {}, "From this text")),
  );
  const element = h(
    "div.start",
    {},
    h("h1", {}, "storyloom"),
    h("p.lead", {}, "Write a story, and get pictures of the same characters on every page."),
    h("section", {}, h("h2", {}, "1. Choose what draws"), modelChoice(model, chooseModel)),
    h("section", {}, h("h2", {}, "2. Start"), ways, h("p.quiet", {}, hint), pasting),
  );
  return takesDrops(form(element), fromFile);
}
