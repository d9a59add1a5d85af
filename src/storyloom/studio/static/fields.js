// Boxes that show and change one value of the document, with any message about it.

import { h, options, refill } from "./dom.js";
import { edit } from "./history.js";
import { state } from "./store.js";

/** A path is such as `["title"]` or `["scenes", id, "prompt"]`. */
export function at(path, document = state.document) {
  let value = document;
  for (const key of path) {
    value = Array.isArray(value) ? value.find((scene) => scene.id === key) : value?.[key];
  }
  return value;
}

export function set(path, value, group) {
  edit((document) => {
    const record = at(path.slice(0, -1), document);
    if (record) record[path.at(-1)] = value;
  }, group);
}

/** Whether a text is given for each of several languages. */
export function hasTranslations(text) {
  return text?.constructor === Object;
}

export function languages() {
  const { document } = state;
  const texts = [document.title, ...document.scenes.map((scene) => scene.caption)];
  const tags = texts.filter(hasTranslations).flatMap(Object.keys);
  return [...new Set([document.language, ...tags, state.language].filter(Boolean))];
}

/** Returns a text in the language that is being edited. */
function inLanguage(text) {
  if (!hasTranslations(text) && !state.language) return text;
  const [first] = languages();
  const language = state.language || first;
  if (hasTranslations(text)) return text[language];
  return language === first ? text : "";
}

function withTranslation(text, words) {
  const [first] = languages();
  const language = state.language || first;
  if (hasTranslations(text)) return { ...text, [language]: words };
  return language === first ? words : { [first]: text ?? "", [language]: words };
}

function inAnyLanguage(text) {
  return hasTranslations(text) ? Object.values(text).find(Boolean) : text;
}

export function textField(path, label, settings = {}) {
  const { kind = "", isTranslated, hasLines, placeholder = label } = settings;
  const { shown = (value) => value } = settings;
  const box = h("textarea", {
    rows: 1,
    ariaLabel: label,
    placeholder,
    dir: "auto",
    className: kind,
  });
  const typed = () => (hasLines ? box.value : box.value.replaceAll("\n", " "));
  box.onkeydown = (event) => {
    if (event.key === "Enter" && !hasLines && !event.isComposing) event.preventDefault();
  };
  box.oninput = () => {
    const value = isTranslated ? withTranslation(at(path), typed()) : typed();
    set(path, value, path.join());
  };
  box.update = () => {
    const value = at(path);
    const text = String(shown(isTranslated ? inLanguage(value) : value) ?? "");
    if (isTranslated) box.placeholder = inAnyLanguage(value) || placeholder;
    if (box.value !== text && typed() !== text) box.value = text;
  };
  return box;
}

/** A value that the story has, but `choices` lack, is offered too. */
export function choiceField(path, label, choices, shown = () => at(path)) {
  const box = h("select", { ariaLabel: label, onchange: () => set(path, box.value) });
  box.update = () => {
    const value = String(shown() ?? "");
    const extra = value in choices ? {} : { [value]: value };
    refill(box, extra, () => options({ ...choices, ...extra }));
    box.value = value;
  };
  return box;
}

/** The messages about whatever lies under `path`, but for what `isElsewhere` shows. */
export function messages(path, isElsewhere = () => false) {
  const element = h("div.messages");
  const isHere = (message) =>
    path.every((key, index) => message.path[index] === key) && !isElsewhere(message.path);
  element.update = () => {
    const problems = state.problems.filter(isHere);
    const advice = problems.length ? [] : state.advice.filter(isHere);
    refill(element, [problems, advice], () => [
      problems.map(({ isUnwritten, text }) => h(isUnwritten ? "p.advice" : "p.problem", {}, text)),
      advice.map(({ text }) => h("p.advice", {}, text)),
    ]);
  };
  return element;
}

export function withMessages(path, field) {
  return h("div", {}, field, messages(path));
}

/** Gives the element an `update` that calls that of every field in it. */
export function form(element) {
  const fields = [...element.querySelectorAll("*")].filter((child) => child.update);
  element.update = () => {
    for (const field of fields) field.update();
  };
  return element;
}
