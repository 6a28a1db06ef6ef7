// One record: its text, what supports it, how it changed, and what it is linked to.
import { useCall } from "../api.js";
import { Badge, Difference, Empty, Facts, Notice, Pending, Rendered, Section, Warnings } from "../parts/basics.js";
import { keptDraft } from "../parts/drafts.js";
import { Editor } from "../parts/editor.js";
import { hrefOf, Items, Labels, SourceTree, speakerOf, Tag } from "../parts/items.js";
import { RecordActions } from "../parts/record-actions.js";
import { StopButton } from "../parts/stop.js";
import { amend, href } from "../route.js";
import { html, useEffect, useRef, useState } from "../ui.js";
import { dayAndTime, hostName, t, workspaceName } from "../words.js";

let arrival = {};

/** Have the record's view open with these warnings. */
export function sayOnArrival(id, warnings) {
  arrival = { [id]: warnings };
}

export function RecordView({ params, overview }) {
  const answer = useCall("record", { id: params.id ?? "" }, ["records", "turns", "sessions"]);
  const [isEditing, setEditing] = useState(() => Boolean(params.edit || keptDraft(params.id)));
  const [warnings, setWarnings] = useState(arrival[params.id] ?? []);
  useEffect(() => sayOnArrival(params.id, []), []);
  // A draft outlives its record's removal, so that the text can still be copied.
  const last = useRef();
  const shown = (last.current = answer.data ?? (isEditing ? last.current : null));
  if (!shown && answer.error?.status === 404) {
    return html`<${Empty} title=${t("record.missing")} text=${t("record.missingHint")}>
      <a class="button" href=${href("")}>${t("nav.start")}</a>
    <//>`;
  }
  if (!shown) return html`<${Pending} error=${answer.error} />`;

  const { record } = shown;
  function stopEditing(said = []) {
    setEditing(false);
    setWarnings(said);
    amend({ edit: null });
    document.querySelector("main").focus();
  }
  return html`
    <div class="meta"><${Labels} record=${shown.labels} /></div>
    <h1>${record.title}</h1>
    ${!isEditing && html`<${RecordActions} shown=${shown} overview=${overview} onEdit=${() => setEditing(true)} />`}
    <${Warnings} list=${[...warnings, ...(record.warnings ?? [])]} />
    ${record.stoppedAt && html`<${Notice}>${t("stop.since", { date: dayAndTime(record.stoppedAt) })}<//>`}
    ${record.stale && html`<${Notice}>${t("record.staleHint", { paths: record.stale.join(", ") })}<//>`}
    <div class="columns">
      <div>
        ${
          isEditing
            ? html`<${Editor} shown=${shown} onDone=${stopEditing} />`
            : html`<article class="card"><${Rendered} nodes=${shown.rendered} /></article>`
        }
        ${
          shown.sources.length > 0 &&
          html`<${Section} title=${t("record.sources")}>
            <div class="card">
              ${record.reflection?.question && html`<p class="question">${record.reflection.question}</p>`}
              <${SourceTree} sources=${shown.sources} />
            </div>
          <//>`
        }
        <${Evidence} record=${record} turns=${shown.citedTurns} />
        ${Object.entries(shown.links).map(
          ([name, items]) => html`<${Section} title=${t(`link.${name}`)}><${Items} items=${items} /><//>`,
        )}
        <${History} changes=${shown.changes} />
        <details>
          <summary>JSON</summary>
          <pre>${JSON.stringify(record, null, 2)}</pre>
        </details>
      </div>
      <aside><${Details} record=${record} /><${GivenTo} list=${shown.givenTo} /></aside>
    </div>
  `;
}

function Details({ record }) {
  const { verification, authoredBy: author } = record;
  const verified = record.status === "verified" && verification;
  const where = record.library === "project" ? t("library.project") : record.workspaces?.map(workspaceName).join(", ");
  const rows = [
    [t("record.importance"), `${record.importance} / 10`],
    [t("record.verifiedBy"), verified && t(verified.unchecked ? "method.unchecked" : `method.${verified.method}`)],
    [t("workspace.label"), where ?? workspaceName(null)],
    [t("library.label"), record.library],
    [t("record.tags"), record.tags?.map((tag) => html`<${Tag} tag=${tag} />`)],
    [t("record.key"), record.key],
    [t("record.subject"), record.subject],
    [t("record.scope"), record.scope],
    [t("record.anchors"), record.anchors?.map(({ path }) => html`<code>${path}</code> `)],
    [t("record.commands"), record.commands?.map((command) => html`<code>${command}</code> `)],
    [t("record.guard"), record.guard && t("record.guardHint")],
    [t("record.author"), record.relayed ? t("record.relayed") : author && (hostName(author.id) ?? t(`role.${author.kind}`))],
    [t("record.created"), dayAndTime(record.createdAt)],
    [t("record.updated"), record.updatedAt !== record.createdAt && dayAndTime(record.updatedAt)],
    [t("record.expires"), record.expiresAt && dayAndTime(record.expiresAt)],
    [t("record.file"), html`<code>${record.path}</code>`],
  ];
  return html`<div class="card"><${Facts} rows=${rows} /></div>`;
}

const GivenTo = ({ list }) =>
  list.length > 0 &&
  html`<${Section} title=${t("record.givenTo")}>
    <ul class="card rows">
      ${list.map(
        ({ conversation, host, at, why }) => html`
          <li>
            <a href=${href("conversation", { session: conversation })}>${hostName(host)} · ${dayAndTime(at)}</a>
            <p class="muted">${t(`why.${why}`)}</p>
          </li>
        `,
      )}
    </ul>
  <//>`;

function Evidence({ record, turns }) {
  const all = record.evidence ?? [];
  // A bare mention of a conversation adds nothing to a citation of one of its turns.
  const cited = all.filter((item) => item.turnId).map((item) => item.sessionId);
  const items = all.filter((item) => item.turnId || item.quote || item.path || !cited.includes(item.sessionId));
  if (record.reflection && !items.length && !record.evidenceText) return null; // its sources stand above
  return html`<${Section} title=${t("record.evidence")}>
    ${
      items.length || record.evidenceText
        ? html`<ul class="card rows">
            ${items.map((item) => html`<${Citation} item=${item} turn=${turns[item.turnId]} />`)}
            ${
              record.evidenceText &&
              html`<li>
                <strong>${t("evidence.note")}</strong>
                <p class="verbatim">${record.evidenceText}</p>
              </li>`
            }
          </ul>`
        : html`<p class="muted">${t("record.noEvidence")}</p>`
    }
  <//>`;
}

function Citation({ item, turn }) {
  const isKept = turn?.kind === "turn";
  const link = isKept
    ? html`<a href=${hrefOf(turn)}>${t("evidence.openTurn")}</a>`
    : item.sessionId && html`<a href=${href("conversation", { session: item.sessionId })}>${t("evidence.open")}</a>`;
  return html`
    <li>
      <div class="meta">
        <strong>${t(`evidence.${item.kind}`)}</strong>
        ${item.foundIn && html`<${Badge} tone="verified">${t("evidence.checked")}<//>`}
        ${isKept && html`<span>${speakerOf(turn)} · ${dayAndTime(turn.at)}</span>`}
        ${turn && !isKept && html`<span>${t("evidence.gone")}</span>`} ${link}
        ${isKept && html`<${StopButton} id=${turn.id} />`}
      </div>
      ${(item.path || item.uri) && html`<code>${item.path ?? item.uri}</code>`}
      ${(isKept || item.quote) && html`<blockquote class="verbatim">${isKept ? turn.text : item.quote}</blockquote>`}
    </li>
  `;
}

const History = ({ changes }) =>
  changes.length > 0 &&
  html`<${Section} title=${t("record.history")}>
    <ul class="card rows">
      ${changes.map(
        ({ at, title, content }) => html`
          <li>
            <p class="muted">${dayAndTime(at)}</p>
            ${title.some(([kind]) => kind !== "same") && html`<strong><${Difference} spans=${title} /></strong>`}
            <${Difference} spans=${content} />
          </li>
        `,
      )}
    </ul>
  <//>`;
