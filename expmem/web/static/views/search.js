// What the agent knows: the newest records, or the hits of a search.
import { useCall } from "../api.js";
import { Empty, Pager, Pending, Select, Warnings } from "../parts/basics.js";
import { Items } from "../parts/items.js";
import { amend, href, hrefWith } from "../route.js";
import { html } from "../ui.js";
import { dayAndTime, t } from "../words.js";

const KINDS = ["habit", "experience", "insight", "entity", "decision", "convention", "note"];
const STATUSES = ["candidate", "verified", "disputed", "superseded"];
const TIERS = ["all", "archive", "recall"];
// Not among the warnings: it would stand above every search of someone who chose that. Health shows it.
const isAboutTheModel = (warning) => warning.startsWith("Searched by words alone");

export function SearchView({ params, overview, attention }) {
  const { q: query = "", tier = "all", kind, status, tag } = params;
  const page = Number(params.page) || 0;
  const { data, error, waiting } = useCall("search", { query, tier, kind, status, tag, page }, ["records", "turns"]);
  const change = (values) => amend({ ...values, page: null });
  const choices = (group, names) => [
    ["", t(`search.any.${group}`)],
    ...names.map((name) => [name, t(`${group}.${name}`)]),
  ];
  const isNarrowed = query.trim() || kind || status || tag || tier === "recall";

  return html`
    <h1 class="unseen">${t("nav.memory")}</h1>
    ${overview && html`<${Glance} overview=${overview} attention=${attention} />`}
    <div role="search" onKeyDown=${stepThroughHits}>
      <input
        id="query"
        type="search"
        autocomplete="off"
        aria-label=${t("search.label")}
        placeholder=${t("search.placeholder")}
        value=${query}
        onInput=${(event) => change({ q: event.target.value })}
      />
      <div class="filters">
        <div class="segments">
          ${TIERS.map(
            (name) => html`
              <button
                aria-pressed=${name === tier}
                onClick=${() => change({ tier: name, ...(name === "recall" && { kind: null, status: null, tag: null }) })}
              >
                ${t(`tier.${name}`)}
              </button>
            `,
          )}
        </div>
        ${
          tier !== "recall" &&
          html`
            <${Select}
              label=${t("record.kind")}
              value=${kind ?? ""}
              options=${choices("kind", KINDS)}
              onChange=${(kind) => change({ kind })}
            />
            <${Select}
              label=${t("record.status")}
              value=${status ?? ""}
              options=${choices("status", STATUSES)}
              onChange=${(status) => change({ status })}
            />
          `
        }
        ${tag && html`<button aria-label=${t("search.dropTag", { tag })} onClick=${() => change({ tag: null })}>#${tag} ×</button>`}
        <span class="muted total" role="status">
          ${data?.total > 0 && t("search.total", { n: data.total })}
          ${!waiting && data?.query && data.query !== query && t("search.completed", data)}
        </span>
      </div>
      <${Warnings} list=${data?.warnings.filter((warning) => !isAboutTheModel(warning))} />
      ${
        !data
          ? html`<${Pending} error=${error} />`
          : data.items.length
            ? html`<${Items} id="hits" items=${data.items} aria-busy=${waiting} />`
            : html`<${Nothing} isNarrowed=${isNarrowed} workspace=${params.workspace} />`
      }
    </div>
    <${Pager} page=${page} more=${data?.more} />
  `;
}

/** Down and Up lead from the search box through the hits. */
function stepThroughHits(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...event.currentTarget.querySelectorAll("#query, a.title")];
  if (!step || event.isComposing || !stops.includes(event.target)) return;
  event.preventDefault();
  stops[stops.indexOf(event.target) + step]?.focus();
}

function Glance({ overview, attention }) {
  const { records, conversations, lastInjection } = overview;
  const decisions = attention && t(attention.complete ? "glance.decisions" : "glance.disputes", { n: attention.count });
  const tiles = [
    ["", "glance.knows", t("common.records", { n: records }), t("glance.conversations", { n: conversations })],
    ["recall", "glance.told", lastInjection ? dayAndTime(lastInjection) : t("glance.notYet"), t("glance.toldHint")],
    ["review", "glance.decide", decisions ?? "…", t("glance.decideHint"), attention?.count > 0],
  ];
  return html`
    <div class="glance">
      ${tiles.map(
        ([view, title, figure, hint, isUrgent]) => html`
          <a class=${isUrgent ? "card urgent" : "card"} href=${href(view)}>
            <span>${t(title)}</span><strong>${figure}</strong><small>${hint}</small>
          </a>
        `,
      )}
    </div>
  `;
}

function Nothing({ isNarrowed, workspace }) {
  const wider =
    workspace && html`<a class="button" href=${hrefWith({ workspace: null })}>${t("search.everywhere")}</a>`;
  if (isNarrowed) return html`<${Empty} title=${t("search.none")} text=${t("search.noneHint")}>${wider}<//>`;
  return html`<${Empty} title=${t("search.empty")} text=${t("search.emptyHint")} command="expmem setup">${wider}<//>`;
}
