// The buttons above a record.
import { go, href } from "../route.js";
import { html, useState } from "../ui.js";
import { t } from "../words.js";
import { Dialog, useAction } from "./basics.js";
import { ForgetDialog } from "./forget-dialog.js";
import { StopButton } from "./stop.js";

const REASONS = ["user-request", "incorrect", "duplicate", "privacy"];

export function RecordActions({ shown, overview, onEdit }) {
  const { record } = shown;
  const { run, busy, outcome } = useAction();
  // A question is about the record as it was when the question came up.
  const [asking, setAsking] = useState(null);
  const send = (name, body) => run(name, { id: record.id, version: (asking ?? shown).version, ...body });
  const ask = (question) => () => setAsking({ question, version: shown.version });
  const become = (status) => () => send("transition", { status });
  const button = (label, onClick, style) =>
    html`<button key=${label} class=${style} onClick=${onClick}>${t(label)}</button>`;

  const stands = record.status !== "superseded";
  const libraries = [...(overview?.libraries ?? []), ...(overview?.hasProject ? ["project"] : [])];
  const targets = libraries.filter((name) => name !== record.library);
  const dialog = { onClose: () => setAsking(null) };

  return html`
    <div class="actions" aria-busy=${busy}>
      ${stands && (record.status !== "verified" || record.verification?.unchecked) && button("action.verify", become("verified"), "primary")}
      ${!stands && button("action.restore", become("candidate"), "primary")}
      ${record.stale && button("action.confirm", () => send("confirm"))} ${button("action.edit", onEdit)}
      ${record.status === "disputed" ? button("action.resolve", become("candidate")) : stands && button("action.dispute", ask("dispute"))}
      <button onClick=${() => send("edit", { fields: { pinned: !record.pinned } })}>
        ${t(record.pinned ? "action.unpin" : "action.pin")}
      </button>
      <${StopButton} id=${record.id} small=${false} />
      ${button("action.move", ask("move"))} ${button("action.forget", ask("forget"), "danger")}
    </div>
    ${outcome}
    ${
      asking?.question === "dispute" &&
      html`<${Dialog}
        ...${dialog}
        title=${t("dispute.title")}
        confirm=${t("action.dispute")}
        onConfirm=${({ note }) => send("transition", { status: "disputed", note })}
      >
        <p>${t("dispute.text")}</p>
        <label>${t("dispute.note")}<input name="note" /></label>
      <//>`
    }
    ${
      asking?.question === "move" &&
      html`<${Dialog}
        ...${dialog}
        title=${t("move.title")}
        confirm=${t("action.move")}
        onConfirm=${({ to }) => send("move", { to })}
      >
        <p>${t("move.text")}</p>
        <label
          >${t("library.label")}<select name="to">
            ${targets.map((name) => html`<option>${name}</option>`)}
          </select></label
        >
      <//>`
    }
    ${
      asking?.question === "forget" &&
      html`<${ForgetDialog}
        ...${dialog}
        record=${record}
        offersTurns
        onConfirm=${async ({ reason, conversations }) =>
          (await send("forget", { reason, conversations })) && go(href("memory"))}
      >
        <label>
          ${t("forget.reason")}
          <select name="reason">
            ${REASONS.map((name) => html`<option value=${name}>${t(`reason.${name}`)}</option>`)}
          </select>
        </label>
      <//>`
    }
  `;
}
