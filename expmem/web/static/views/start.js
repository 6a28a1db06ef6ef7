// The first view: what an agent will be told here.
import { useCall } from "../api.js";
import { Badge, Empty, Pending, useAction } from "../parts/basics.js";
import { workspaceOptions } from "../parts/frame.js";
import { Glance } from "../parts/glance.js";
import { hrefOf, Item, speakerOf } from "../parts/items.js";
import { Pack, Trial, useTrial } from "../parts/trial.js";
import { href, isEverywhere, place } from "../route.js";
import { html } from "../ui.js";
import { shortDate, t } from "../words.js";

export function StartView({ params, overview, attention }) {
  const isNew = overview && !overview.records && !overview.conversations && isEverywhere();
  return html`
    <div class="heading">
      <h1>${t(isEverywhere() ? "start.titleEverywhere" : "start.title")}</h1>
      <a class="button primary" href=${href("add")}>${t("add.title")}</a>
    </div>
    <${Glance} overview=${overview} attention=${attention} />
    ${
      isNew
        ? html`<${Empty} title=${t("search.empty")} text=${t("search.emptyHint")} command="expmem setup" />`
        : isEverywhere()
          ? html`<div class="columns even"><${Lists} /><${Workspaces} overview=${overview} /></div>`
          : html`<${OneWorkspace} key=${JSON.stringify(place())} host=${params.host} />`
    }
  `;
}

function OneWorkspace({ host }) {
  const pack = useTrial({ host });
  return html`
    <div class="columns even">
      <${Lists} inPack=${pack.data?.inPack} handoff=${pack.data?.handoff} />
      <div><${Trial} host=${host} /><${Pack} ...${pack} /></div>
    </div>
  `;
}

const Workspaces = ({ overview }) => html`
  <section>
    <h2>${t("pack.title")}</h2>
    <div class="card">
      <p class="muted">${t("start.choose")}</p>
      <div class="actions">
        ${
          overview &&
          workspaceOptions(overview).map(
            ([workspace, name]) => html`<a class="button" href=${href("", { workspace })}>${name}</a>`,
          )
        }
      </div>
    </div>
  </section>
`;

function Lists({ inPack, handoff }) {
  const { data, error } = useCall("start", {}, ["records", "turns", "libraries"]);
  if (!data) return html`<${Pending} error=${error} />`;
  const plain = (item) => html`<${Item} key=${item.id} item=${item} />`;
  const standing = (item) => html`
    <${Item}
      key=${item.id}
      item=${item}
      labels=${html`
        ${item.isInstruction && html`<${Badge} tone="verified">${t("start.instruction")}<//>`}
        ${inPack && !inPack.includes(item.id) && html`<${Badge} tone="disputed">${t("start.notInPack")}<//>`}
      `}
    />
  `;
  return html`
    <div>
      <${List} name="lessons" ...${data.lessons} draw=${(item) => html`<${Lesson} key=${item.id} item=${item} />`} />
      <${List} name="rules" ...${data.rules} draw=${standing} />
      <${List} name="open" ...${data.open} draw=${standing}>
        ${handoff && html`<div class="card handoff"><h3>${t("start.handoff")}</h3><div class="verbatim">${handoff}</div></div>`}
      <//>
      ${data.stopped.total > 0 && html`<${List} name="stopped" ...${data.stopped} draw=${plain} />`}
    </div>
  `;
}

const List = ({ name, total, items, draw, children }) => html`
  <section id=${name}>
    <div class="heading">
      <h2>${t(`only.${name}`)}</h2>
      ${total > items.length && html`<a href=${href("memory", { only: name })}>${t("start.all", { n: total })}</a>`}
    </div>
    ${(total > 0 || !children) && html`<p class="muted hint">${t(`start.${total ? "about" : "none"}.${name}`)}</p>`}
    ${items.length > 0 && html`<ul class="items">${items.map(draw)}</ul>`} ${children}
  </section>
`;

function Lesson({ item }) {
  const { run, busy, outcome } = useAction();
  const { id, version, words } = item;
  return html`
    <${Item} whole item=${{ ...item, text: item.content }}>
      ${
        words
          ? html`<blockquote>
              <a href=${hrefOf(words)}>${speakerOf(words)} · ${shortDate(words.at)}</a> ${words.text}
            </blockquote>`
          : html`<p class="muted">${t("evidence.gone")}</p>`
      }
      <div class="actions" aria-busy=${busy}>
        <button onClick=${() => run("transition", { id, version, status: "verified" })}>${t("lesson.keep")}</button>
        <a class="button" href=${href("record", { id, edit: "yes" })}>${t("action.edit")}</a>
        <button class="danger" onClick=${() => run("stop", { id, stopped: true })}>${t("lesson.drop")}</button>
      </div>
      ${outcome}
    <//>
  `;
}
