// One item of the review, with a button for each way to settle it.
import { h, html, useState } from "../ui.js";
import { said, shortDate, t } from "../words.js";
import { useAction } from "./basics.js";
import { ForgetDialog } from "./forget-dialog.js";
import { hrefOf, Items, Labels, whereOf } from "./items.js";

const LETTERS = ["A", "B"];

/** `onSettled` is given the server's answer, with the `label` of the choice. */
export function Decision({ item, onSettled }) {
  const { run, busy, outcome } = useAction();
  const [forgetting, setForgetting] = useState(null);
  const { records, choices } = item;
  const recordOf = (id) => records.find((record) => record.id === id);
  const letterOf = (id) => LETTERS[records.indexOf(recordOf(id))];
  const isPair = records.length === 2;
  const label = ({ action, id, other }) =>
    isPair ? t(`pair.${action}`, { one: letterOf(id), other: letterOf(other) }) : t(`action.${action}`);

  async function choose(choice) {
    const { action, id, other } = choice;
    const versions = { version: recordOf(id).version, otherVersion: recordOf(other)?.version };
    const answer = await run("settle", { action, id, other, ...versions, ...item.place });
    if (answer) onSettled({ ...answer, label: label(choice), title: recordOf(id).title });
  }
  const start = { forget: setForgetting, edit: ({ id }) => location.assign(hrefOf(recordOf(id))) };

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
      ${!isPair && records[0].expiresAt && html`<p class="muted">${expiry(records[0])}</p>`}
      ${item.grounds && html`<p class="muted">${said(item.grounds)}</p>`}
      <div class="actions" aria-busy=${busy}>
        ${choices.map(
          (choice) =>
            html`<button
              class=${choice.action === "forget" && "danger"}
              onClick=${() => (start[choice.action] ?? choose)(choice)}
            >
              ${label(choice)}${choice.drops.map((what) => html`<small> · ${t(`drops.${what}`)}</small>`)}
            </button>`,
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

const expiry = ({ expiresAt }) => t("review.expiry", { date: shortDate(expiresAt) });

/** One record of a pair, with the words marked that the other lacks. */
function Side({ record, at, spans }) {
  const own = spans.filter(([kind]) => !kind.startsWith(at ? "del" : "ins"));
  const piece = ([kind, text]) => {
    if (kind.endsWith("fold")) return h("small", { class: "fold" }, t("review.fold", { n: Number(text) }));
    return kind === "same" ? text : h("mark", null, text);
  };
  return html`
    <div class="side">
      <div class="meta">
        <a class="letter" href=${hrefOf(record)}>${LETTERS[at]}</a>
        <${Labels} record=${record} />
        <span>${[...whereOf(record), shortDate(record.at)].join(" · ")}${record.expiresAt && ` · ${expiry(record)}`}</span>
      </div>
      ${record.hasOwnTitle && html`<a class="title" href=${hrefOf(record)}>${record.title}</a>`}
      <div class="verbatim">${own.map(piece)}</div>
    </div>
  `;
}
