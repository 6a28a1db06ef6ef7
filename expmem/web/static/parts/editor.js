// Edits a record. A change made meanwhile elsewhere is shown, and is replaced only when the person says so.
import { html } from "../ui.js";
import { t } from "../words.js";
import { Facts, Notice, useAction } from "./basics.js";
import { differing, dropDraft, useDraft } from "./drafts.js";
import { fieldsOf, labelOf, RecordForm, valuesOf } from "./record-form.js";

export function Editor({ shown, onDone }) {
  const { record, version } = shown;
  const now = { ...fieldsOf(record, shown.hasOwnTitle), kind: record.kind, pinned: record.pinned ?? false };
  const draft = useDraft(record.id, { version, fields: now });
  const { run, busy, outcome, error } = useAction();
  const hasChanged = version !== draft.start.version && !busy;

  function leave(warnings) {
    dropDraft(record.id);
    onDone(warnings);
  }
  async function save(version) {
    // Only what the person touched is sent, so that another's change to another field stays.
    const answer = await run("edit", { id: record.id, version, fields: valuesOf(draft.fields, draft.touched) });
    if (answer) leave(answer.warnings);
  }
  return html`
    <${RecordForm} draft=${draft} onSave=${() => save(draft.start.version)} onLeave=${leave}>
      ${
        hasChanged
          ? html`<${Conflict} before=${draft.start.fields} now=${now} onReplace=${() => save(version)} />`
          : record.status === "verified" && html`<p class="muted">${t("editor.lapses")}</p>`
      }
      ${!(hasChanged && error?.status === 409) && outcome}
      <div class="actions">
        <button class="primary" disabled=${hasChanged} aria-busy=${busy}>${t("editor.save")}</button>
        <button type="button" onClick=${() => leave()}>${t("common.cancel")}</button>
      </div>
    <//>
  `;
}

const worded = (value) => (typeof value === "boolean" ? t(value ? "editor.yes" : "editor.no") : value || t("editor.empty"));

const Conflict = ({ before, now, onReplace }) => html`
  <${Notice} bad>
    <p>${t("editor.conflict")}</p>
    <${Facts} rows=${differing(before, now).map((name) => [labelOf(name), worded(now[name])])} />
    <button type="button" onClick=${onReplace}>${t("editor.replace")}</button>
  <//>
`;
