// Records and turns, wherever they are listed.
import { href, hrefWith, listOf, place, route } from "../route.js";
import { h, html } from "../ui.js";
import { hostName, shortDate, t, workspaceName } from "../words.js";
import { Badge } from "./basics.js";
import { StopButton } from "./stop.js";

export const KINDS = ["habit", "experience", "insight", "entity", "decision", "convention", "note"];
const FACTORS = ["relevance", "importance", "recency"];

export const hrefOf = (item) =>
  item.kind === "turn"
    ? href("conversation", { session: item.sessionId, turn: item.id })
    : href("record", { id: item.id });

export const speakerOf = (turn) => turn.speaker ?? t(`role.${turn.role}`);

/** Its workspace, unless that is the one on show, and its library, unless that is the usual one. */
export function whereOf({ library = "default", workspaces = [] }) {
  if (library === "project") return [t("library.project")];
  return [
    ...(workspaces.includes(place().workspace) ? [] : [workspaceName(workspaces[0])]),
    ...(library === "default" ? [] : [t("library.named", { name: library })]),
  ];
}

export const Status = ({ status }) => status && html`<${Badge} tone=${status}>${t(`status.${status}`)}<//>`;

const Kind = ({ kind }) => html`<${Badge} tone="kind ${kind}">${t(`kind.${kind}`)}<//>`;

export const Labels = ({ record }) => html`
  <${Kind} kind=${record.kind} />
  <${Status} status=${record.status} />
  ${record.pinned && html`<${Badge} tone="pinned">${t("record.pinned")}<//>`}
  ${record.guard && html`<${Badge} tone="pinned">${t("record.guarded")}<//>`}
  ${record.stale?.length > 0 && html`<${Badge} tone="disputed">${t("record.stale")}<//>`}
  ${["expired", "withdrawn", "untrusted"].map(
    (name) => record[name] && html`<${Badge} tone="disputed">${t(`record.${name}`)}<//>`,
  )}
`;

/** Leads to the records with this tag. In their list it narrows what is on show. */
export function Tag({ tag }) {
  const { view, params } = route();
  const narrowed = { tag: [...new Set([...listOf(params.tag), tag])], page: null };
  return html`<a class="tag" href=${view === "memory" ? hrefWith(narrowed) : href("memory", { tag })}>#${tag}</a>`;
}

export const Factors = ({ factors }) =>
  factors?.relevance !== undefined &&
  html`
    <div class="factors">
      ${FACTORS.map(
        (name) => html`
          <label class=${name}>
            <span>${t(`factor.${name}`)}</span>
            <meter value=${factors[name]} />
            <span class="figure" aria-hidden="true">${factors[name].toFixed(2)}</span>
          </label>
        `,
      )}
    </div>
  `;

/** The pattern's one group is what goes into the element. */
const wrapped = (text, pattern, tag, inner = (piece) => piece) =>
  text.split(pattern).map((piece, at) => (at % 2 ? h(tag, null, inner(piece)) : inner(piece)));

/** A line of a list, with its `code` set off and the searched words marked. Those are letters and digits only. */
function preview(text, marks) {
  const words = marks?.map((word) => (/^\w+$/.test(word) ? `\\b${word}\\w*` : word));
  const mark = words?.length ? (piece) => wrapped(piece, new RegExp(`(${words.join("|")})`, "i"), "mark") : undefined;
  return wrapped(text, /(?<!`)(`[^`]+`)(?!`)/, "code", mark);
}

/**
 * A record or a turn with its labels, and with the bars of its score where it has one.
 * One that is shown `whole` is not cut short, and brings its own buttons among its children.
 */
export function Item({ item, marks, labels, whole, children }) {
  if (item.kind === "gone") return html`<li class="item muted">${t("kind.gone")}</li>`;
  const isTurn = item.kind === "turn";
  const origin = isTurn ? [speakerOf(item), hostName(item.host)] : [];
  return html`
    <li class=${whole ? "item whole" : "item"}>
      <div class="about">
        <a class=${item.hasOwnTitle ? "title" : "title plain"} href=${hrefOf(item)}>
          ${preview(item.hasOwnTitle ? item.title : item.text || item.title, marks)}
        </a>
        ${item.hasOwnTitle && item.text && html`<p class="preview">${preview(item.text, marks)}</p>`}
        <div class="meta">
          <${Labels} record=${item} />
          ${labels}
          <span>${[...origin, ...whereOf(item), shortDate(item.at)].join(" · ")}</span>
          ${item.tags?.slice(0, 5).map((tag) => html`<${Tag} tag=${tag} />`)}
          ${!whole && html`<${StopButton} id=${item.id} />`}
        </div>
        ${children}
      </div>
      <${Factors} factors=${item.factors} />
    </li>
  `;
}

export const Items = ({ items, marks, ...rest }) =>
  html`<ul class="items" ...${rest}>
    ${items.map((item) => html`<${Item} key=${item.id} item=${item} marks=${marks} />`)}
  </ul>`;

/** What an insight was drawn from, and what those were drawn from. */
export const SourceTree = ({ sources }) => html`
  <ul class="tree">
    ${sources.map(
      (source) => html`
        <li>
          <div class="node">
            <${Kind} kind=${source.kind} />
            ${source.kind !== "gone" && html`<a href=${hrefOf(source)}>${source.title}</a>`}
            ${source.status !== "candidate" && html`<${Status} status=${source.status} />`}
          </div>
          ${source.sources && html`<${SourceTree} sources=${source.sources} />`}
        </li>
      `,
    )}
  </ul>
`;
