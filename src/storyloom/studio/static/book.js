// The book as it will print, and every other export.

import { LAYOUTS } from "./card.js";
import { button, dialog, h, labelled, picture, refill } from "./dom.js";
import { exportOptions, exportRequest } from "./export-options.js";
import { choiceField, form, textField, withMessages } from "./fields.js";
import { ask } from "./server.js";
import { announce, isDrawing, startJob, state, sync } from "./store.js";

const PAGES = {
  "": "Usual",
  "8.5x8.5in": "8.5 × 8.5 in",
  "8x10in": "8 × 10 in",
  "6x9in": "6 × 9 in",
  "11x8.5in": "11 × 8.5 in",
  square: "210 × 210 mm",
  a4: "A4",
  "a4-landscape": "A4, wide",
  a5: "A5",
  letter: "Letter",
};

/** The server's answer to the last export, and the inputs that it was made from. */
let result = null;
let madeFrom = "";
let isMaking = false;

function inputs() {
  return JSON.stringify([exportRequest(), state.version, state.session]);
}

async function make() {
  isMaking = true;
  announce();
  await sync();
  madeFrom = inputs();
  const request = exportRequest();
  try {
    result = { ...(await ask("export", request)), hasSpreads: !request.layout };
  } catch (error) {
    result = { error: error.message };
  }
  isMaking = false;
  announce();
}

function pageButton(file, index, width, label = `Page ${index + 1}`) {
  if (index < 0 || index >= file.pages) return h("span");
  const address = `${file.url}/${index}?`;
  const enlarge = () => dialog(label, h("div.large", {}, picture(address, 2000, label)));
  return button(picture(address, width, label), enlarge, { ariaLabel: label });
}

function times(count, build) {
  return Array.from({ length: count }, (_, index) => build(index));
}

function pages(file, isCover) {
  if (isCover) return h("div.sheet.wide", {}, pageButton(file, 0, 1400, "The cover"));
  if (!result.hasSpreads) {
    return times(file.pages, (index) => h("div.sheet", {}, pageButton(file, index, 1400)));
  }
  const dir = result.isRtl ? "rtl" : "ltr";
  return times(Math.floor(file.pages / 2) + 1, (spread) =>
    h(
      "div.spread",
      { dir },
      pageButton(file, 2 * spread - 1, 700),
      pageButton(file, 2 * spread, 700),
    ),
  );
}

function report() {
  if (!result.report.length) return null;
  const sections = result.report.map(({ heading, lines }) => [
    heading && h("h3", {}, heading),
    lines.map((line) => h("p", {}, line)),
  ]);
  const enlarge = button("Enlarge for print", () => startJob("enlarge"));
  return h("div.report", {}, sections, result.canEnlarge && enlarge);
}

function outcome() {
  if (!result) return null;
  if (result.error) return h("p.problem", {}, result.error);
  const { files } = result;
  const downloads = files.map(({ name, url }) =>
    h("a.button.primary", { href: url, download: name }, `Download ${name}`),
  );
  // The book comes last, after any cover.
  const previews = files.map((file) => pages(file, file !== files.at(-1)));
  return [h("div.row", {}, downloads), report(), h("div.pages", {}, previews)];
}

/** A PDF is made again by itself whenever the story changes. Other kinds wait for a click. */
function preview() {
  const unfinished = h("p.problem");
  const status = h("p.quiet", { role: "status" });
  const shown = h("div.outcome");
  let isPlanned = false;
  function makeSoon() {
    if (isPlanned) return;
    isPlanned = true;
    const delay = result ? 900 : 0;
    setTimeout(() => {
      isPlanned = false;
      make();
    }, delay);
  }

  const element = h("div", {}, unfinished, status, shown);
  element.update = () => {
    unfinished.textContent = state.problems.length
      ? "The story has parts to finish. Until then, each is left out or printed as it was."
      : "";
    const isOld = madeFrom !== inputs();
    const isPdf = exportRequest().ending === "pdf";
    const isAutomatic = isPdf && !isDrawing();
    refill(status, [isMaking, isOld, isAutomatic], () => {
      if (isMaking) return "Making it…";
      return isOld && !isAutomatic ? button("Make it", make, { className: "primary" }) : null;
    });
    const isHidden = isOld && !isPdf;
    refill(shown, [result, isHidden], () => (isHidden ? null : outcome()));
    shown.classList.toggle("old", isOld);
    if (isOld && isAutomatic && !isMaking) makeSoon();
  };
  return element;
}

function bookFields() {
  const choice = (key, label, choices) =>
    labelled(label, withMessages([key], choiceField([key], label, choices)));
  function words(key, label, hasLines) {
    const field = textField([key], label, { isTranslated: true, hasLines, placeholder: "" });
    return labelled(label, withMessages([key], field));
  }
  return h(
    "section.stack",
    {},
    h("h2", {}, "The book"),
    choice("page", "Page size", PAGES),
    choice("layout", "Layout", { "": "To suit each picture", ...LAYOUTS }),
    h(
      "p.quiet",
      {},
      "Pictures are drawn to the shape of their page. A scene can have its own layout, under More on its card.",
    ),
    words("author", "Author", false),
    words("dedication", "Dedication", true),
    words("copyright", "Copyright page", true),
    words("blurb", "Back cover", true),
  );
}

export function book() {
  const aside = h("aside", {}, h("section", {}, exportOptions()), bookFields());
  return form(h("div.book", {}, aside, preview()));
}
