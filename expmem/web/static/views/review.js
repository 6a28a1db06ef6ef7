// What needs a person's decision, with a button for each way to settle it.
import { useCall } from "../api.js";
import { Empty, Heading, Loading, Notice, Pending, Section, useAction, Warnings } from "../parts/basics.js";
import { hrefOf, Items, Labels } from "../parts/items.js";
import { ForgetDialog } from "../parts/record-actions.js";
import { h, html, useState } from "../ui.js";
import { number, shortDate, t, workspaceName } from "../words.js";

const LETTERS = ["A", "B"];
const keyOf = (item) => item.records.map(({ id, version }) => id + version).join();

export function ReviewView({ params, attention }) {
  // A large store is compared on request, and not looked through again whenever an agent writes.
  const [compare, setCompare] = useState(false);
  const { data, error, waiting } = useCall("review", { compare }, attention?.complete ? ["records"] : []);
  const [settled, setSettled] = useState({});
  const heading = html`<${Heading} title=${t("nav.review")} text=${t("review.lead")} />`;
  if (!data) return html`${heading}<${Pending} error=${error} />`;

  // What was just settled goes at once. The next answer is right by itself.
  const gone = settled.data === data ? settled.keys : [];
  const settle = (item) => setSettled({ data, keys: [...gone, keyOf(item)] });
  const items = data.items.filter((item) => !gone.includes(keyOf(item)));
  const groups = Object.keys(data.totals).map((type) => [type, items.filter((item) => item.type === type)]);
  return html`
    ${heading}
    <${Warnings} list=${data.warnings} />
    ${
      !data.compared &&
      html`<${Notice}>
        <p>${t("review.large")}</p>
        ${waiting ? html`<${Loading} />` : html`<button onClick=${() => setCompare(true)}>${t("review.compare")}</button>`}
      <//>`
    }
    ${!items.length && html`<${Empty} title=${t("review.empty")} text=${t("review.emptyHint")} />`}
    ${groups.map(
      ([type, group]) =>
        group.length > 0 &&
        html`<${Section} key=${type} title="${t(`review.${type}`)} · ${number(data.totals[type])}">
          <p class="muted">${t(`review.${type}Hint`)}</p>
          ${group.map((item) => html`<${Decision} key=${keyOf(item)} item=${item} onSettled=${() => settle(item)} />`)}
        <//>`,
    )}
    ${!params.workspace && html`<p class="muted footnote">${t("review.staleNeedsWorkspace")}</p>`}
  `;
}

function Decision({ item, onSettled }) {
  const { run, busy, outcome } = useAction();
  const [forgetting, setForgetting] = useState(null);
  const { records, choices } = item;
  const recordOf = (id) => records.find((record) => record.id === id);
  const letterOf = (id) => LETTERS[records.indexOf(recordOf(id))];
  const isPair = records.length === 2;

  async function choose({ action, id, other }) {
    const versions = { version: recordOf(id).version, otherVersion: recordOf(other)?.version };
    if (await run("settle", { action, id, other, ...versions })) onSettled();
  }
  const open = ({ id }) => location.assign(hrefOf(recordOf(id)));
  const label = ({ action, id, other }) =>
    isPair ? t(`pair.${action}`, { one: letterOf(id), other: letterOf(other) }) : t(`action.${action}`);

  return html`
    <article class="card choice">
      ${
        isPair
          ? html`<div class="columns even">
              ${records.map((record, at) => html`<${Side} record=${record} at=${at} spans=${item.difference} />`)}
            </div>`
          : html`<${Items} items=${records} />`
      }
      ${item.type === "stale" && html`<p class="muted">${t("record.staleHint", { paths: records[0].stale?.join(", ") })}</p>`}
      ${item.grounds && html`<p class="muted">${item.grounds}</p>`}
      <div class="actions" aria-busy=${busy}>
        ${choices.map((choice) =>
          choice.action === "forget"
            ? html`<button class="danger" onClick=${() => setForgetting(choice)}>${label(choice)}</button>`
            : html`<button onClick=${() => (choice.action === "edit" ? open(choice) : choose(choice))}>${label(choice)}</button>`,
        )}
      </div>
      ${outcome}
      ${
        forgetting &&
        html`<${ForgetDialog}
          record=${recordOf(forgetting.id)}
          onConfirm=${() => choose(forgetting)}
          onClose=${() => setForgetting(null)}
        />`
      }
    </article>
  `;
}

/** One record of a pair, with the words marked that the other lacks. */
function Side({ record, at, spans }) {
  const own = spans.filter(([kind]) => kind !== (at ? "del" : "ins"));
  return html`
    <div class="side">
      <div class="meta">
        <a class="letter" href=${hrefOf(record)}>${LETTERS[at]}</a>
        <${Labels} record=${record} />
        <span>${workspaceName(record.workspaces?.[0])} · ${shortDate(record.at)}</span>
      </div>
      ${record.hasOwnTitle && html`<a class="title" href=${hrefOf(record)}>${record.title}</a>`}
      <div class="verbatim">${own.map(([kind, text]) => (kind === "same" ? text : h("mark", null, text)))}</div>
    </div>
  `;
}
