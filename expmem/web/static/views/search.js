// What the agent knows: the newest records, or the hits of a search.
import { useCall } from "../api.js";
import { Empty, Pager, Pending, Segments, Warnings } from "../parts/basics.js";
import { FILTERS, Filters, filtersOf } from "../parts/filters.js";
import { Items } from "../parts/items.js";
import { amend, href, hrefWith, isEverywhere } from "../route.js";
import { html } from "../ui.js";
import { t } from "../words.js";

const TIERS = ["all", "archive", "recall"];
// Not among the warnings: it would stand above every search of someone who chose that. Health shows it.
const isAboutTheModel = (warning) => warning.startsWith("Searched by words alone");

export function SearchView({ params }) {
  const { q: query = "", tier = "all" } = params;
  const page = Number(params.page) || 0;
  const asked = { query, tier, page, ...filtersOf(params) };
  const { data, error, waiting } = useCall("search", asked, ["records", "turns", "libraries"]);
  const change = (values) => amend({ ...values, page: null });
  const isNarrowed = query.trim() || FILTERS.some((name) => params[name]) || tier === "recall";

  return html`
    <div class="heading">
      <h1>${t("nav.memory")}</h1>
      <a class="button primary" href=${href("add")}>${t("add.title")}</a>
    </div>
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
        <${Segments}
          value=${tier}
          options=${TIERS.map((name) => [name, t(`tier.${name}`)])}
          onChange=${(tier) => change({ tier })}
        />
        ${tier !== "recall" && html`<${Filters} params=${params} change=${change} />`}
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
            : html`<${Nothing} isNarrowed=${isNarrowed} />`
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

function Nothing({ isNarrowed }) {
  const wider =
    !isEverywhere() && html`<a class="button" href=${hrefWith({ workspace: null })}>${t("search.everywhere")}</a>`;
  if (isNarrowed) return html`<${Empty} title=${t("search.none")} text=${t("search.noneHint")}>${wider}<//>`;
  return html`<${Empty} title=${t("search.empty")} text=${t("search.emptyHint")} command="expmem setup">${wider}<//>`;
}
