// Asks before a record is forgotten, and says what goes and what stays.
import { useCall } from "../api.js";
import { href } from "../route.js";
import { html } from "../ui.js";
import { t } from "../words.js";
import { Dialog, Pending } from "./basics.js";
import { dropDraft } from "./drafts.js";

/** With `offersTurns`, `onConfirm` also gets the `conversations` that are to go with the record. */
export function ForgetDialog({ record, offersTurns, onConfirm, children, ...rest }) {
  const { data: left, error } = useCall("left-behind", { id: record.id }, []);
  function confirm(values) {
    dropDraft(record.id);
    const ticked = left?.conversations.filter((_, at) => values[`conversation-${at}`]) ?? [];
    onConfirm({ ...values, conversations: ticked.map(({ session }) => session) });
  }
  const offer = ({ title, turns }, at) => html`
    <label class="check">
      <input type="checkbox" name="conversation-${at}" />${t("forget.conversation", { title, n: turns })}
    </label>
  `;
  const stays = [
    t(left?.conversations.length ? "forget.turns" : "forget.otherTurns"),
    left?.citedBy > 0 && t("forget.cited", { n: left.citedBy }),
    left?.importedFrom && t("forget.source", { path: left.importedFrom }),
    left?.inProject && t("forget.project"),
    t("forget.copies"),
  ];
  return html`
    <${Dialog} danger title=${t("forget.title")} confirm=${t("action.forget")} onConfirm=${confirm} ...${rest}>
      <blockquote>${record.title}</blockquote>
      <h3>${t("forget.goes")}</h3>
      <p>${t("forget.text")}</p>
      <h3>${t("forget.stays")}</h3>
      <ul>
        ${stays.filter(Boolean).map((line) => html`<li>${line}</li>`)}
      </ul>
      ${!left && html`<${Pending} error=${error} />`}
      ${
        left?.conversations.length > 0 &&
        (offersTurns
          ? html`${left.conversations.map(offer)}<p class="muted">${t("forget.lessonsToo")}</p>`
          : html`<a href=${href("record", { id: record.id })}>${t("forget.turnsThere")}</a>`)
      }
      ${children}
    <//>
  `;
}
