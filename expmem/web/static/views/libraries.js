// The libraries, and which of them a workspace uses.
import { useCall } from "../api.js";
import { Badge, Facts, Heading, Pending, Section, useAction } from "../parts/basics.js";
import { Binding } from "../parts/binding.js";
import { href } from "../route.js";
import { html } from "../ui.js";
import { t, workspaceName } from "../words.js";

const BUILT_IN = ["default", "scratch", "project"];

export function LibrariesView({ overview }) {
  const { data, error } = useCall("libraries", {}, ["records", "libraries"]);
  const { run, outcome } = useAction();
  const heading = html`<${Heading} title=${t("nav.libraries")} text=${t("library.lead")} />`;
  if (!data) return html`${heading}<${Pending} error=${error} />`;

  async function create(event) {
    event.preventDefault();
    const form = event.target;
    if (await run("create-library", { name: form.elements.library.value.trim() })) form.reset();
  }
  return html`
    ${heading}
    ${
      overview?.workspace
        ? html`<${Binding}
            label=${t("library.binding", { workspace: workspaceName(overview.workspace) })}
            boundTo=${data.boundTo}
            unbound=${t("library.unbound")}
            names=${data.libraries.map(({ name }) => name)}
          />`
        : html`<p class="muted">${t("library.chooseWorkspace")}</p>`
    }
    <div class="tiles">
      ${data.libraries.map((library) => html`<${Library} key=${library.path} ...${library} run=${run} />`)}
    </div>
    <${Section} title=${t("library.new")}>
      <form class="actions" onSubmit=${create}>
        <input name="library" required aria-label=${t("library.name")} placeholder=${t("library.name")} />
        <button>${t("library.create")}</button>
      </form>
    <//>
    ${outcome}
  `;
}

/** A project's library comes with its `workspace` and `folder` when all workspaces are on show. */
function Library({ name, path, workspace, folder, records, current, trusted, workspaces, conversations, run }) {
  const place = { library: name === "project" ? null : name, ...(folder && { workspace: folder }) };
  const rows = [
    [t("library.folder"), html`<code>${path}</code>`],
    [t("library.workspaces"), workspaces.map(workspaceName).join(", ")],
    [
      t("library.conversations"),
      conversations.length > 0 &&
        conversations.slice(-10).map((session) => html`<a href=${href("conversation", { session })}>${session}</a> `),
    ],
  ];
  return html`
    <article class="card library">
      <div class="meta">
        <h2><a href=${href("memory", place)}>${workspace ? `${name} · ${workspaceName(workspace)}` : name}</a></h2>
        ${current && html`<${Badge} tone="verified">${t("library.current")}<//>`}
        ${!trusted && html`<${Badge} tone="disputed">${t("library.untrusted")}<//>`}
        <span class="at-end">${t("common.records", { n: records })}</span>
      </div>
      ${BUILT_IN.includes(name) && html`<p class="muted">${t(`library.about.${name}`)}</p>`}
      <${Facts} rows=${rows} />
      ${
        name === "project" &&
        html`<button onClick=${() => run("trust", { trusted: !trusted, ...place })}>
          ${t(trusted ? "library.distrust" : "library.trust")}
        </button>`
      }
    </article>
  `;
}
