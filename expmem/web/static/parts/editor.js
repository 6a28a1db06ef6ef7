// Edits a record. A change made meanwhile elsewhere is shown, and is replaced only when the person says so.
import { html, useLayoutEffect, useRef, useState } from "../ui.js";
import { t } from "../words.js";
import { Notice, useAction } from "./basics.js";

const draftOf = ({ record, hasOwnTitle }) => ({
  title: hasOwnTitle ? record.title : "",
  content: record.content,
  importance: String(record.importance),
  tags: (record.tags ?? []).join(", "),
});

const READERS = { importance: Number, tags: (text) => text.split(/[,，]/) };

export function Editor({ shown, onDone }) {
  const [start] = useState(shown);
  const [draft, setDraft] = useState(draftOf(shown));
  const { run, busy, outcome, error } = useAction();
  const text = useRef();
  useLayoutEffect(() => text.current.focus(), []);

  const hasChanged = shown.version !== start.version && !busy;
  const before = draftOf(start);
  // Only what the person touched is sent, so that another's change to another field stays.
  const touched = Object.keys(draft).filter((name) => draft[name] !== before[name]);

  async function save(version) {
    const fields = Object.fromEntries(touched.map((name) => [name, (READERS[name] ?? String)(draft[name])]));
    const answer = await run("edit", { id: shown.record.id, version, fields });
    if (answer) onDone(answer.warnings);
  }
  function onKeyDown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
    if (event.key === "Escape" && !touched.length) onDone();
  }
  const bound = (name) => ({
    value: draft[name],
    onInput: ({ target: { value } }) => setDraft((last) => ({ ...last, [name]: value })),
  });

  return html`
    <form
      class="card editor"
      onKeyDown=${onKeyDown}
      onSubmit=${(event) => (event.preventDefault(), save(start.version))}
    >
      <label>${t("record.title")}<input placeholder=${t("editor.noTitle")} ...${bound("title")} /></label>
      <label>${t("record.text")}<textarea ref=${text} rows="10" required ...${bound("content")} /></label>
      <div class="pair">
        <label
          >${t("record.importance")}<input type="number" min="1" max="10" required ...${bound("importance")}
        /></label>
        <label>${t("record.tags")}<input placeholder=${t("editor.tagsHint")} ...${bound("tags")} /></label>
      </div>
      ${
        hasChanged
          ? html`<${Notice} bad>
              <p>${t("editor.conflict")}</p>
              <blockquote class="verbatim">
                ${shown.hasOwnTitle && `${shown.record.title}\n`}${shown.record.content}
              </blockquote>
              <button type="button" onClick=${() => save(shown.version)}>${t("editor.replace")}</button>
            <//>`
          : shown.record.status === "verified" && html`<p class="muted">${t("editor.lapses")}</p>`
      }
      ${!(hasChanged && error?.status === 409) && outcome}
      <div class="actions">
        <button class="primary" disabled=${hasChanged} aria-busy=${busy}>${t("editor.save")}</button>
        <button type="button" onClick=${() => onDone()}>${t("common.cancel")}</button>
      </div>
    </form>
  `;
}
