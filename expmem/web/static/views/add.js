// A new memory, written by hand.
import { Heading, Pending, Select, useAction } from "../parts/basics.js";
import { dropDraft, useDraft } from "../parts/drafts.js";
import { workspaceOptions } from "../parts/frame.js";
import { KINDS } from "../parts/items.js";
import { fieldsOf, RecordForm, valuesOf } from "../parts/record-form.js";
import { go, href, isEverywhere } from "../route.js";
import { html } from "../ui.js";
import { t } from "../words.js";
import { sayOnArrival } from "./record.js";

const DRAFT = "new";
const GLOBAL = "*";

export const AddView = ({ overview }) => html`
  <${Heading} title=${t("add.title")} text=${t("add.lead")} />
  ${overview ? html`<${NewRecord} overview=${overview} />` : html`<${Pending} />`}
`;

function NewRecord({ overview }) {
  const blank = fieldsOf({ content: "", importance: 5 });
  const place = isEverywhere() ? "" : overview.workspace;
  const draft = useDraft(DRAFT, { fields: { ...blank, kind: "convention", place } });
  const { run, busy, outcome } = useAction();
  const { kind, place: chosen } = draft.fields;

  function leave(address = href("")) {
    dropDraft(DRAFT);
    go(address);
  }
  async function save() {
    const fields = { ...valuesOf(draft.fields, Object.keys(blank)), kind };
    const answer = await run("add", { workspace: chosen === GLOBAL ? null : chosen, fields });
    if (!answer) return;
    sayOnArrival(answer.id, [...(answer.outcome === "created" ? [] : [t("add.known")]), ...answer.warnings]);
    leave(href("record", { id: answer.id }));
  }
  const choice = (name, label, options) => html`
    <label>
      ${label}
      <${Select}
        required
        label=${label}
        value=${draft.fields[name]}
        options=${options}
        onChange=${(value) => draft.change({ [name]: value })}
      />
    </label>
  `;
  const places = [["", t("add.choose")], [GLOBAL, t("add.global")], ...workspaceOptions(overview, chosen !== GLOBAL && chosen)];
  const more = html`
    <div class="side-by-side">
      ${choice("kind", t("record.kind"), KINDS.map((name) => [name, t(`kind.${name}`)]))}
      ${choice("place", t("add.place"), places)}
    </div>
    <p class="muted">${t(["habit", "convention"].includes(kind) || draft.fields.guard ? "add.isRule" : "add.isNote")}</p>
  `;
  return html`
    <${RecordForm} draft=${draft} more=${more} onSave=${save} onLeave=${leave}>
      ${outcome}
      <div class="actions">
        <button class="primary" aria-busy=${busy}>${t("editor.save")}</button>
        <button type="button" onClick=${() => leave()}>${t("common.cancel")}</button>
      </div>
    <//>
  `;
}
