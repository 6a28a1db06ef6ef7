// Small pieces that all views use.
import { act } from "../api.js";
import { hrefWith } from "../route.js";
import { h, html, useLayoutEffect, useRef, useState } from "../ui.js";
import { number, said, t } from "../words.js";

// An action's button often gives way to another, which the second click of a double click would then press.
function dropSecondClick(event) {
  if (event.detail > 1 && event.target.closest("main button, main .choice"))
    (event.stopPropagation(), event.preventDefault());
}
addEventListener("click", dropSecondClick, true);

export const Loading = () => html`<p class="loading" role="status">${t("common.loading")}</p>`;

export const Notice = ({ bad, children }) =>
  html`<div class=${bad ? "notice bad" : "notice"} role=${bad ? "alert" : "status"}>${children}</div>`;

export const Empty = ({ title, text, command, children }) => html`
  <div class="empty">
    <h2>${title}</h2>
    <p>${text}</p>
    ${command && html`<pre>${command}</pre>`} ${children}
  </div>
`;

export const Heading = ({ title, text }) => html`
  <h1>${title}</h1>
  <p class="lead">${text}</p>
`;

export const Section = ({ title, children }) => html`
  <section>
    <h2>${title}</h2>
    ${children}
  </section>
`;

export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

/** Names and their values. A row without a value is left out. */
export const Facts = ({ rows }) => html`
  <dl class="facts">
    ${rows
      .filter(([, value]) => value)
      .map(
        ([name, value]) =>
          html`<div>
            <dt>${name}</dt>
            <dd>${value}</dd>
          </div>`,
      )}
  </dl>
`;

export const Select = ({ label, value, options, onChange, ...rest }) => html`
  <select
    aria-label=${label}
    title=${label}
    value=${value}
    onChange=${(event) => onChange(event.target.value)}
    ...${rest}
  >
    ${options.map(([option, text]) => html`<option value=${option}>${text}</option>`)}
  </select>
`;

/** Buttons of which one is pressed. Each option is a value, its label and perhaps a count. */
export const Segments = ({ value, options, onChange }) => html`
  <div class="segments">
    ${options.map(
      ([option, label, count]) => html`
        <button aria-pressed=${option === value} onClick=${() => onChange(option)}>
          ${label} ${count >= 0 && html`<small>${number(count)}</small>`}
        </button>
      `,
    )}
  </div>
`;

/** What stands in for a call's answer until it is there. */
export const Pending = ({ error }) => (error ? html`<${Notice} bad>${error.message}<//>` : html`<${Loading} />`);

export function Warnings({ list }) {
  if (!list?.length) return null;
  const rest = list.length - 5;
  return html`<${Notice}
    >${list.slice(0, 5).map((line) => html`<p>${said(line)}</p>`)}${rest > 0 && t("common.andMore", { n: rest })}<//
  >`;
}

/** With a `total`, it says which of them are on show. */
export const Pager = ({ page, more, first, last, total }) =>
  (page > 0 || more) &&
  html`
    <div class="pager" onClick=${(event) => event.target.href && scrollTo(0, 0)}>
      ${page > 0 && html`<a class="button" href=${hrefWith({ page: page - 1 })}>${t("common.previous")}</a>`}
      <span class="muted"
        >${total ? t("paging.range", { first, last, total }) : t("common.page", { n: page + 1 })}</span
      >
      ${more && html`<a class="button" href=${hrefWith({ page: page + 1 })}>${t("common.next")}</a>`}
    </div>
  `;

/** Markdown, which the server has parsed to text and [tag, attributes, ...children]. */
const element = (node) => (typeof node === "string" ? node : h(node[0], node[1], node.slice(2).map(element)));
export const Rendered = ({ nodes }) => html`<div class="rendered">${nodes.map(element)}</div>`;

export const Difference = ({ spans }) =>
  html`<div class="verbatim difference">
    ${spans.map(([kind, text]) => (kind === "same" ? text : h(kind, null, text)))}
  </div>`;

/** `run` makes a call that changes something, and gives its answer or null. `outcome` shows what went wrong. */
export function useAction() {
  const [state, setState] = useState({});
  const running = useRef(false); // `state` shows it only after the next drawing
  async function run(name, body) {
    if (running.current) return null;
    running.current = true;
    setState({ busy: true });
    try {
      const answer = await act(name, body);
      setState({ warnings: answer.warnings });
      return answer;
    } catch (error) {
      setState({ error });
      return null;
    } finally {
      running.current = false;
    }
  }
  const { error, warnings, busy } = state;
  const message = error?.status === 409 ? t("common.changed") : error?.status ? error.message : t("connection.down");
  const outcome = error ? html`<${Notice} bad>${message}<//>` : html`<${Warnings} list=${warnings} />`;
  return { run, busy, outcome, error };
}

/** A question that is answered before anything else. Escape cancels it, and the focus returns to where it was. */
export function Dialog({ title, confirm, dismiss = t("common.cancel"), danger, onConfirm, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => dialog.current.showModal(), []);
  function submit(event) {
    event.preventDefault();
    onConfirm(Object.fromEntries(new FormData(event.target)));
    dialog.current.close();
  }
  return html`
    <dialog ref=${dialog} aria-label=${title} onClose=${onClose}>
      <form onSubmit=${submit}>
        <h2>${title}</h2>
        ${children}
        <div class="actions">
          <button type="button" onClick=${() => dialog.current.close()}>${dismiss}</button>
          <button class=${danger ? "danger filled" : "primary"}>${confirm}</button>
        </div>
      </form>
    </dialog>
  `;
}
