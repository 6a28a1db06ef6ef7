// What the agent knows: the newest records, or the hits of a search.
import { useCall } from "../api.js";
import { Empty, Pager, Pending, Select, Warnings } from "../parts/basics.js";
import { Items } from "../parts/items.js";
import { amend, href, hrefWith } from "../route.js";
import { html } from "../ui.js";
import { ago, t } from "../words.js";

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
            ? html`<${Items} id="hits" items=${data.items} marks=${data.marks} aria-busy=${waiting} />`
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

const ICONS = {
  knows: "M12 4l8 4-8 4-8-4zM4 12l8 4 8-4M4 16l8 4 8-4",
  told: "M4 5h16v11h-9l-4 4v-4H4zM8 9h8M8 12h5",
  decide: "M12 20v-7L6 6m6 7l6-7M5 10V5h5m9 5V5h-5",
};

function Glance({ overview, attention }) {
  const { records, conversations, lastTold } = overview;
  const decisions = attention && t(attention.complete ? "glance.decisions" : "glance.disputes", { n: attention.count });
  const tiles = [
    ["knows", href(""), t("common.records", { n: records }), t("glance.conversations", { n: conversations })],
    lastTold
      ? ["told", href("conversation", { session: lastTold.conversation }), ago(lastTold.at), t("glance.toldHint")]
      : ["told", href("recall"), t("glance.notYet"), t("glance.notToldHint")],
    ["decide", href("review"), decisions ?? "…", t("glance.decideHint"), attention?.count > 0],
  ];
  return html`
    <div class="glance">
      ${tiles.map(
        ([name, address, figure, hint, isUrgent]) => html`
          <a class=${isUrgent ? "card urgent" : "card"} href=${address}>
            <svg viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>
            <span>${t(`glance.${name}`)}</span><strong>${figure}</strong><small>${hint}</small>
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
