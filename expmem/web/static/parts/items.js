// Records and turns, wherever they are listed.
import { href } from "../route.js";
import { html } from "../ui.js";
import { hostName, shortDate, t, workspaceName } from "../words.js";
import { Badge } from "./basics.js";

const FACTORS = ["relevance", "importance", "recency"];

export const hrefOf = (item) =>
  item.kind === "turn"
    ? href("conversation", { session: item.sessionId, turn: item.id })
    : href("record", { id: item.id });

export const speakerOf = (turn) => turn.speaker ?? t(`role.${turn.role}`);

export const Status = ({ status }) => status && html`<${Badge} tone=${status}>${t(`status.${status}`)}<//>`;

export const Labels = ({ record }) => html`
  <${Badge} tone="kind">${t(`kind.${record.kind}`)}<//>
  <${Status} status=${record.status} />
  ${record.pinned && html`<${Badge} tone="pinned">${t("record.pinned")}<//>`}
  ${record.stale?.length > 0 && html`<${Badge} tone="disputed">${t("record.stale")}<//>`}
`;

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

/** A record or a turn with its labels, and with the bars of its score where it has one. */
export function Item({ item }) {
  if (item.kind === "gone") return html`<li class="item muted">${t("kind.gone")}</li>`;
  const isTurn = item.kind === "turn";
  const where = item.library === "project" ? t("library.project") : workspaceName(item.workspaces?.[0]);
  const origin = isTurn ? [speakerOf(item), hostName(item.host)] : [];
  return html`
    <li class="item">
      <div class="about">
        <a class=${item.hasOwnTitle ? "title" : "title plain"} href=${hrefOf(item)}>
          ${item.hasOwnTitle ? item.title : item.text || item.title}
        </a>
        ${item.hasOwnTitle && item.text && html`<p class="preview">${item.text}</p>`}
        <div class="meta">
          <${Labels} record=${item} />
          <span>${[...origin, where, shortDate(item.at)].join(" · ")}</span>
          ${item.tags?.slice(0, 5).map((tag) => html`<a class="tag" href=${href("", { tag })}>#${tag}</a>`)}
        </div>
      </div>
      <${Factors} factors=${item.factors} />
    </li>
  `;
}

export const Items = ({ items, ...rest }) =>
  html`<ul class="items" ...${rest}>
    ${items.map((item) => html`<${Item} key=${item.id} item=${item} />`)}
  </ul>`;

/** What an insight was drawn from, and what those were drawn from. */
export const SourceTree = ({ sources }) => html`
  <ul class="tree">
    ${sources.map(
      (source) => html`
        <li>
          <div class="node">
            <${Badge} tone="kind">${t(`kind.${source.kind}`)}<//>
            ${source.kind !== "gone" && html`<a href=${hrefOf(source)}>${source.title}</a>`}
            ${source.status !== "candidate" && html`<${Status} status=${source.status} />`}
          </div>
          ${source.sources && html`<${SourceTree} sources=${source.sources} />`}
        </li>
      `,
    )}
  </ul>
`;
