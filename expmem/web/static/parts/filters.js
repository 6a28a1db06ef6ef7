// The controls that narrow a list of records. The address holds their values.
import { call } from "../api.js";
import { listOf } from "../route.js";
import { html, useState } from "../ui.js";
import { t } from "../words.js";
import { Select } from "./basics.js";
import { KINDS } from "./items.js";

export const FILTERS = ["kind", "status", "tag", "scope", "subject", "only"];
const STATUSES = ["candidate", "verified", "disputed", "superseded"];
const GROUPS = ["rules", "lessons", "open", "stopped", "expired"];

/** The filters as the server takes them. */
export function filtersOf({ kind, status, tag, scope, subject, only }) {
  return { kinds: listOf(kind), statuses: listOf(status), tags: listOf(tag), scope, subject, only };
}

addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
});

export function Filters({ params, change }) {
  const { kinds, statuses, tags } = filtersOf(params);
  const typed = (name) => html`
    <input
      aria-label=${t(`record.${name}`)}
      placeholder=${t(`record.${name}`)}
      value=${params[name] ?? ""}
      onInput=${(event) => change({ [name]: event.target.value })}
    />
  `;
  return html`
    <${Menu} group="kind" names=${KINDS} chosen=${kinds} onChange=${(kind) => change({ kind })} />
    <${Menu} hasAll group="status" names=${STATUSES} chosen=${statuses} onChange=${(status) => change({ status })} />
    <${Select}
      label=${t("search.only")}
      value=${params.only ?? ""}
      options=${[["", t("search.any.only")], ...GROUPS.map((name) => [name, t(`only.${name}`)])]}
      onChange=${(only) => change({ only })}
    />
    ${typed("scope")} ${typed("subject")}
    <${Tags} chosen=${tags} onChange=${(tag) => change({ tag })} />
  `;
}

/** Any number of the names can be ticked. */
function Menu({ group, names, chosen, hasAll, onChange }) {
  const isAll = hasAll && names.every((name) => chosen.includes(name));
  const box = (label, checked, then) => html`
    <label class="check"><input type="checkbox" checked=${checked} onChange=${() => onChange(then)} />${label}</label>
  `;
  const toggled = (name) => names.filter((one) => chosen.includes(one) !== (one === name));
  const summary = chosen.map((name) => t(`${group}.${name}`)).join(", ") || t(`search.any.${group}`);
  return html`
    <details class="menu" onKeyDown=${(event) => event.key === "Escape" && (event.currentTarget.open = false)}>
      <summary title=${t(`record.${group}`)}>${isAll ? t("search.allStatuses") : summary}</summary>
      <div class="card">
        ${hasAll && box(t("search.allStatuses"), isAll, isAll ? [] : names)}
        ${names.map((name) => box(t(`${group}.${name}`), chosen.includes(name), toggled(name)))}
      </div>
    </details>
  `;
}

function Tags({ chosen, onChange }) {
  const [known, setKnown] = useState([]);
  function take({ target }) {
    if (target.value.trim()) onChange([...new Set([...chosen, target.value.trim()])]);
    target.value = "";
  }
  return html`
    <input
      list="tags"
      aria-label=${t("search.tag")}
      placeholder=${t("search.tag")}
      onFocus=${() => call("tags").then(({ tags }) => setKnown(tags), () => {})}
      onChange=${take}
    />
    <datalist id="tags">${known.map((tag) => html`<option value=${tag} />`)}</datalist>
    ${chosen.map(
      (tag) => html`
        <button aria-label=${t("search.dropTag", { tag })} onClick=${() => onChange(chosen.filter((one) => one !== tag))}>
          #${tag} ×
        </button>
      `,
    )}
  `;
}
