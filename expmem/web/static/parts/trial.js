// The exact text that a new conversation would get: its pack, and what a prompt or a tool call would add.
import { useCall } from "../api.js";
import { amend } from "../route.js";
import { html, useState } from "../ui.js";
import { hostName, HOSTS, t } from "../words.js";
import { Notice, Pending, Section, Select } from "./basics.js";
import { Item, Items } from "./items.js";

const MOMENTS = ["prompt", "error", "command", "file"];

export const useTrial = (body) => useCall("trial", body, ["records", "turns", "libraries"]);

export const Pack = ({ data, error }) => html`
  <${Section} title=${t("pack.title")}>
    ${
      !data
        ? html`<${Pending} error=${error} />`
        : html`<div class="card pack">
            <div class="meta">
              <span>${t("pack.size", { n: data.packChars, most: data.mostChars })}</span>
              <${Select}
                class="at-end"
                label=${t("pack.host")}
                value=${data.host}
                options=${HOSTS.map((host) => [host, hostName(host)])}
                onChange=${(host) => amend({ host })}
              />
            </div>
            <meter aria-label=${t("pack.fill")} value=${data.packChars / data.mostChars} />
            ${data.pack ? html`<pre tabindex="0">${data.pack}</pre>` : html`<p class="muted">${t("pack.none")}</p>`}
            ${data.packTurns.length > 0 && html`<h3>${t("pack.turns")}</h3><${Items} items=${data.packTurns} />`}
          </div>`
    }
  <//>
`;

/** What is tried stays out of the address, and so out of the browser's history. */
let last = { moment: "prompt", text: "" };

export function Trial({ host }) {
  const [typed, setTyped] = useState(last);
  const [tried, setTried] = useState(last);
  function onKeyDown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  return html`
    <${Section} title=${t("trial.title")}>
      <form class="card trial" onSubmit=${(event) => (event.preventDefault(), setTried((last = typed)))}>
        <textarea
          rows="2"
          aria-label=${t("trial.title")}
          placeholder=${t(`trial.hint.${typed.moment}`)}
          value=${typed.text}
          onKeyDown=${onKeyDown}
          onInput=${({ target }) => setTyped((before) => ({ ...before, text: target.value }))}
        />
        <div class="actions">
          <${Select}
            label=${t("trial.moment")}
            value=${typed.moment}
            options=${MOMENTS.map((name) => [name, t(`trial.moment.${name}`)])}
            onChange=${(moment) => setTyped((before) => ({ ...before, moment }))}
          />
          <button class="primary">${t("trial.button")}</button>
          <small>${t("trial.traceless")}</small>
        </div>
        ${tried.text.trim() && html`<${Outcome} host=${host} ...${tried} />`}
      </form>
    <//>
  `;
}

function Outcome(asked) {
  const { data, error, waiting } = useTrial(asked);
  if (!data) return html`<${Pending} error=${error} />`;
  const why = (item) => t(`missed.${item.reason}`, { has: item.confidence?.toFixed(2), needs: item.least.toFixed(2) });
  return html`
    <div class="outcome" aria-busy=${waiting}>
      ${data.objection && html`<${Notice} bad><strong>${t("trial.guarded")}</strong><pre>${data.objection}</pre><//>`}
      <h3>${data.text ? t(`trial.given.${asked.moment}`, { n: [...data.text].length }) : t("trial.nothing")}</h3>
      ${data.text && html`<${Items} items=${data.given} /><pre>${data.text}</pre>`}
      ${
        data.missed.length > 0 &&
        html`<details open=${!data.text}>
          <summary>${t("trial.missed", { n: data.missed.length })}</summary>
          <ul class="items missed">
            ${data.missed.map((item) => html`<${Item} key=${item.id} item=${item}><p class="why">${why(item)}</p><//>`)}
          </ul>
        </details>`
      }
    </div>
  `;
}
