// What is typed but not saved. It outlasts Back, a reload and a visit to another view, and ends with the browser's tab.
import { useState } from "../ui.js";

const keyOf = (name) => `expmem.draft.${name}`;

export const keptDraft = (name) => JSON.parse(sessionStorage.getItem(keyOf(name)));
export const dropDraft = (name) => sessionStorage.removeItem(keyOf(name));

/**
 * `start` is what the draft began from: its `fields`, and the `version` of the record if there is one.
 * `touched` names the fields that differ from it.
 */
export function useDraft(name, beginning) {
  const [state, setState] = useState(() => {
    const kept = keptDraft(name);
    return kept ? { ...kept, wasKept: true } : { start: beginning, fields: beginning.fields };
  });
  const change = (values) =>
    setState((last) => {
      const next = { ...last, fields: { ...last.fields, ...values } };
      if (differing(next.start.fields, next.fields).length) sessionStorage.setItem(keyOf(name), JSON.stringify(next));
      else dropDraft(name);
      return next;
    });
  return { ...state, change, touched: differing(state.start.fields, state.fields) };
}

export const differing = (before, after) => Object.keys(after).filter((name) => after[name] !== before[name]);
