// The fields of a record, for adding one and for editing one.
import { html, useLayoutEffect, useRef } from "../ui.js";
import { t } from "../words.js";
import { Notice } from "./basics.js";

/** A record's values as the form holds them. */
export const fieldsOf = (record, hasOwnTitle) => ({
  title: hasOwnTitle ? record.title : "",
  content: record.content,
  importance: String(record.importance),
  tags: (record.tags ?? []).join(", "),
  scope: record.scope ?? "",
  paths: (record.anchors ?? []).map(({ path }) => path).join("\n"),
  commands: (record.commands ?? []).join("\n"),
  guard: record.guard ?? false,
});

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const READERS = { importance: Number, tags: (text) => text.split(/[,，]/), paths: lines, commands: lines };

/** The named fields as the server takes them. */
export const valuesOf = (fields, names) =>
  Object.fromEntries(names.map((name) => [name, READERS[name]?.(fields[name]) ?? fields[name]]));

const LABELS = { content: "record.text", paths: "record.anchors" };
export const labelOf = (name) => t(LABELS[name] ?? `record.${name}`);

/** `more` stands among the fields, and the children below them. */
export function RecordForm({ draft, more, onSave, onLeave, children }) {
  const text = useRef();
  useLayoutEffect(() => text.current.focus(), []);

  function onKeyDown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
    if (event.key === "Escape" && !draft.touched.length) onLeave();
  }
  const field = (name, Tag, attributes) => html`
    <label>
      ${labelOf(name)}
      <${Tag}
        value=${draft.fields[name]}
        onInput=${(event) => draft.change({ [name]: event.target.value })}
        ...${attributes}
      />
    </label>
  `;
  return html`
    <form class="card editor" onKeyDown=${onKeyDown} onSubmit=${(event) => (event.preventDefault(), onSave())}>
      ${draft.wasKept && html`<${Notice}>${t("editor.kept")}<//>`}
      ${field("title", "input", { placeholder: t("editor.noTitle") })}
      ${field("content", "textarea", { ref: text, rows: 8, required: true })} ${more}
      <div class="side-by-side">
        ${field("importance", "input", { type: "number", min: 1, max: 10, required: true })}
        ${field("tags", "input", { placeholder: t("editor.tagsHint") })}
        ${field("scope", "input", { placeholder: t("editor.scopeHint") })}
      </div>
      <div class="side-by-side">
        ${field("paths", "textarea", { rows: 2, placeholder: t("editor.pathsHint") })}
        ${field("commands", "textarea", { rows: 2, placeholder: t("editor.commandsHint") })}
      </div>
      <label class="check">
        <input
          type="checkbox"
          checked=${draft.fields.guard}
          onChange=${(event) => draft.change({ guard: event.target.checked })}
        />
        ${t("editor.guard")}
      </label>
      ${children}
    </form>
  `;
}
