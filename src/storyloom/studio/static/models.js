// The choice of a model, with what this machine can run and what each downloads.

import { h, refill, withKey } from "./dom.js";
import { ask } from "./server.js";
import { announce, state } from "./store.js";

export const SDXL = "stabilityai/stable-diffusion-xl-base-1.0";
const MODELS = {
  klein: {
    title: "FLUX.2 klein",
    about: "Trained to keep a character that it is shown. Downloads 16 GB.",
  },
  [SDXL]: { title: "SDXL", about: "Has many community styles. Downloads 7 to 14 GB." },
  builtin: {
    title: "Practice model",
    about:
      "Tiny cartoons from a few words, such as: a red fox in a scarf, in the snow. Nothing to download.",
  },
  "builtin-stage": {
    title: "Practice model with actions",
    about: "Tiny cartoons that move, such as: a grey cat, jumping by the sea. Nothing to download.",
  },
};
const FITS = { yes: "Runs here", slowly: "Very slow here", no: "Too large for this computer" };
const SERVICES = {
  openrouter: "Draws through OpenRouter, or a server that you named. Pictures may cost money.",
  openai: "Draws through OpenAI, or a server that you named. Pictures may cost money.",
  comfyui: "Draws with this workflow in your ComfyUI.",
};

let hasAskedForMachine = false;
/** The models of services that the story has had. Each stays a choice after another is chosen. */
const serviceModels = {};

/** Each choice has a `title`, an `about` and perhaps a `tag`. The current value is always one. */
export function radios(name, choices, current, choose) {
  const all = { ...choices };
  if (current && !(current in all)) {
    all[current] = { title: current, about: "This story's own choice." };
  }
  return Object.entries(all).map(([value, { title, about, tag }]) => {
    const input = h("input", {
      type: "radio",
      name,
      checked: value === current,
      onchange: () => choose(value),
    });
    const words = h(
      "span",
      {},
      h("b", {}, title),
      " ",
      tag && h("span.tag", {}, tag),
      h("span.quiet", {}, about),
    );
    return h("label.option", {}, withKey(value, input), words);
  });
}

async function askForMachine() {
  if (hasAskedForMachine) return;
  hasAskedForMachine = true;
  try {
    state.machine = await ask("machine");
    announce();
  } catch {
    hasAskedForMachine = false;
  }
}

function taggedModels() {
  if (!state.machine) return MODELS;
  const tagged = {};
  for (const [name, model] of Object.entries(MODELS)) {
    tagged[name] = { ...model, tag: FITS[state.machine.fits[name] ?? "yes"] };
  }
  return tagged;
}

function noteServiceModel(model = "") {
  const [scheme, ...name] = model.split(":");
  if (!name.length || !Object.hasOwn(SERVICES, scheme)) return;
  serviceModels[model] = { title: name.join(":"), about: SERVICES[scheme] };
}

export function modelChoice(current, choose) {
  const element = h("div.stack", { role: "radiogroup", ariaLabel: "Model" });
  function build() {
    askForMachine();
    const summary = h("p.quiet", {}, state.machine?.summary ?? "Looking at this computer…");
    noteServiceModel(current());
    const models = { ...serviceModels, ...taggedModels() };
    return [summary, radios("model", models, current(), choose)];
  }
  element.update = () => refill(element, [state.machine, current()], build);
  return element;
}
