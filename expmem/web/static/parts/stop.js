// Stops a record or a turn from reaching agents, and undoes that. Its id is all that these parts need.
import { call, live } from "../api.js";
import { href } from "../route.js";
import { html, useEffect, useState } from "../ui.js";
import { t } from "../words.js";
import { Badge, useAction } from "./basics.js";

// All buttons on show share one request.
let asked = {};
let latest = { ids: new Set(), withRecord: new Map() };

/** `withRecord` is the id of the stopped record that rests on this turn, and holds it back too. */
export function useStopped(id) {
  const [known, setKnown] = useState(latest);
  const stamp = ["records", "turns", "actions"].map((subject) => live.stamps[subject]).join() + live.connection;
  useEffect(() => {
    if (asked.stamp !== stamp) asked = { stamp, answer: call("stopped") };
    const mine = asked;
    const take = ({ ids, withRecord }) =>
      mine === asked && setKnown((latest = { ids: new Set(ids), withRecord: new Map(withRecord) }));
    mine.answer.then(take, () => {}); // the frame says when the server is away
  }, [stamp]);
  return { isStopped: known.ids.has(id), withRecord: known.withRecord.get(id) };
}

/** The button, after a badge while it is stopped. `small` suits a line of labels. */
export function StopButton({ id, small = true }) {
  const { isStopped, withRecord } = useStopped(id);
  const { run, busy, outcome } = useAction();
  if (withRecord) {
    return html`<a class="badge stopped" href=${href("record", { id: withRecord })}>${t("stop.withRecord")}</a>`;
  }
  const toggle = () => run("stop", { id, stopped: !isStopped });
  return html`
    ${isStopped && small && html`<${Badge} tone="stopped">${t("stop.badge")}<//>`}
    <button type="button" class=${small && "small"} title=${t("stop.hint")} aria-busy=${busy} onClick=${toggle}>
      ${t(isStopped ? "stop.undo" : "stop.button")}
    </button>
    ${outcome}
  `;
}
