// What surrounds every view: the tabs, the choice of workspace and library, language and theme.
import { live, useCall } from "../api.js";
import { go, href, hrefWith, isEverywhere, route } from "../route.js";
import { html, useEffect, useRef } from "../ui.js";
import { folders, language, switchLanguage, t, workspaceName } from "../words.js";
import { Empty, Loading, Notice, Select } from "./basics.js";

const TABS = ["", "memory", "recall", "reflection", "review", "libraries", "health"];
const THEME = "expmem.theme";
const root = document.documentElement;

root.dataset.theme = localStorage.getItem(THEME) ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next; // back at the system's choice, it follows the system again
  localStorage.setItem(THEME, root.dataset.theme);
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select, dialog"))
    return;
  event.preventDefault();
  const box = document.getElementById("query");
  if (box) box.focus();
  else go(href("memory"));
});

export const SignedOut = () =>
  html`<main class="signed-out">
    <${Empty} title=${t("signIn.title")} text=${t("signIn.text")} command="expmem ui" />
  </main>`;

export function Frame(props) {
  if (live.stamps) return html`<${Connected} ...${props} />`;
  return html`<main><${Trouble} />${!live.error && html`<${Loading} />`}</main>`;
}

function Trouble() {
  if (live.connection !== "up") return html`<${Notice} bad>${t(`connection.${live.connection}`)}<//>`;
  return live.error && html`<${Notice} bad>${live.error} <a href="#/">${t("nav.start")}</a><//>`;
}

function Connected({ tab, name, View, params, redraw }) {
  const overview = useCall("overview", {}, ["records", "turns", "sessions", "libraries"]).data;
  Object.assign(folders, overview?.folders);
  const attention = useCall("attention", {}, ["records"]).data;
  const main = useRef();
  const title = t(`nav.${tab || "first"}`);

  useEffect(() => void (document.title = `${title} · expmem`), [title]);
  useEffect(() => {
    scrollTo(0, 0);
    (document.getElementById("query") ?? main.current).focus({ preventScroll: true });
  }, [name]);

  return html`
    <button class="skip" onClick=${() => main.current.focus()}>${t("nav.skip")}</button>
    <header>
      <a class="brand" href=${href("")}><img src="/static/icon.svg" alt="" />expmem</a>
      <nav>
        ${TABS.map(
          (one) => html`
            <a href=${href(one)} aria-current=${one === tab ? "page" : null}>
              ${t(`nav.${one || "first"}`)}
              ${one === "review" && attention?.count > 0 && html`<span class="count">${attention.count}</span>`}
            </a>
          `,
        )}
      </nav>
      <div class="tools">
        ${overview && html`<${Place} tab=${tab} params=${params} overview=${overview} />`}
        <button class="quiet" lang=${language === "en" ? "zh-CN" : "en"} onClick=${() => (switchLanguage(), redraw())}>
          ${language === "en" ? "中文" : "English"}
        </button>
        <button class="quiet" aria-label=${t("nav.theme")} title=${t("nav.theme")} onClick=${switchTheme}>
          <span class="half-moon" />
        </button>
      </div>
    </header>
    <main ref=${main} tabindex="-1">
      <${Trouble} />
      <${View} key=${name} params=${params} overview=${overview} attention=${attention} />
    </main>
  `;
}

/** Each workspace's key and name. `also` is a key that the store may not know yet. */
export function workspaceOptions(overview, also) {
  const keys = [...new Set([...overview.workspaces, also].filter(Boolean))];
  const names = keys.map(workspaceName);
  const isUnique = (name) => names.indexOf(name) === names.lastIndexOf(name);
  return keys.map((key, at) => [key, isUnique(names[at]) ? names[at] : key]);
}

function Place({ tab, params, overview }) {
  const chosen = isEverywhere() ? null : overview.workspace;
  const libraries = [...new Set([...overview.libraries, overview.library])];
  const named = libraries.map((name) => [name, t("library.named", { name })]);
  // A list keeps its filters. A single record or conversation gives way to its list.
  const move = (values) => go(route().view === tab ? hrefWith({ ...values, page: null }) : href(tab, values));
  return html`
    <${Select}
      label=${t("workspace.label")}
      value=${chosen ?? ""}
      options=${[["", t("workspace.all")], ...workspaceOptions(overview, chosen)]}
      onChange=${(workspace) => move({ workspace, library: null })}
    />
    <${Select}
      label=${t("library.label")}
      value=${isEverywhere() ? (params.library ?? "") : overview.library}
      options=${isEverywhere() ? [["", t("workspace.allLibraries")], ...named] : named}
      onChange=${(library) => move({ library })}
    />
  `;
}
