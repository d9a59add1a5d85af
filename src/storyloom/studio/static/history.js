// Edits of the story, and undoing and redoing them.

import { announce, applyEdit, same, setDocument, state } from "./store.js";

const MOST_STEPS = 200;
const PAUSE_THAT_ENDS_A_STEP = 2000;

let lastTravel = Promise.resolve();

/**
 * Calls `change` on a copy of the story, and keeps the result.
 * Edits with the same `group`, such as the letters of a word, are undone together.
 */
export function edit(change, group) {
  const after = structuredClone(state.document);
  change(after);
  if (same(state.document, after)) return;
  const last = state.undo.at(-1);
  // Another tab's change in between must not become a part of this step.
  const continues =
    group &&
    last?.group === group &&
    Date.now() - last.time < PAUSE_THAT_ENDS_A_STEP &&
    same(last.after, state.document);
  const before = continues ? state.undo.pop().before : state.document;
  remember({ group, before, after, time: Date.now(), ...stepBetween(before, after) });
  setDocument(after);
}

export function stepBetween(before, after) {
  return { undo: () => applyEdit(after, before), redo: () => applyEdit(before, after) };
}

/** A step has the functions `undo` and `redo`. */
export function remember(step) {
  state.undo = [...state.undo, step].slice(-MOST_STEPS);
  state.redo = [];
}

/** Undoes or redoes a step, after any that is still under way. */
export function travel(direction, step = state[direction].at(-1)) {
  if (!state[direction].includes(step)) return;
  const opposite = direction === "undo" ? "redo" : "undo";
  state[direction] = state[direction].filter((other) => other !== step);
  state[opposite].push(step);
  step.group = null;
  lastTravel = lastTravel.then(step[direction]);
  announce();
}
