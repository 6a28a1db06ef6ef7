// One conversation, live: how full its context is, what it was told and why, what it saved, and its turns.
import { useCall } from "../api.js";
import { Empty, Pending, Section, Select, useAction } from "../parts/basics.js";
import { Items, speakerOf } from "../parts/items.js";
import { PressureChart } from "../parts/pressure-chart.js";
import { href, hrefWith } from "../route.js";
import { html, useEffect } from "../ui.js";
import { clockTime, dayAndTime, hostName, t, workspaceName } from "../words.js";

export function ConversationView({ params: { session, turn }, overview }) {
  const subjects = ["records", "turns", "sessions", "libraries"];
  const { data, error, waiting } = useCall("conversation", { session, turn }, subjects);
  useEffect(() => {
    const cited = !waiting && document.querySelector(".turns [aria-current]");
    if (cited) (cited.scrollIntoView({ block: "center" }), cited.focus({ preventScroll: true }));
  }, [turn, waiting]);

  if (error?.status === 404) {
    return html`<${Empty} title=${t("conversation.missing")} text=${t("conversation.missingHint")}>
      <a class="button" href=${href("recall")}>${t("nav.recall")}</a>
    <//>`;
  }
  if (!data) return html`<${Pending} error=${error} />`;
  const ofType = (...types) => data.events.filter((event) => types.includes(event.type));
  const saved = [...new Map(ofType("saved").flatMap(({ items }) => items.map((item) => [item.id, item]))).values()];
  const told = ofType("injected", "fetched");

  return html`
    <h1>${data.title || data.session}</h1>
    <div class="meta">
      <span>${hostName(data.host)} · ${workspaceName(data.workspace)} · ${dayAndTime(data.at)}</span>
      <code>${data.session}</code>
    </div>
    <${Binding} ...${data} libraries=${overview?.libraries ?? []} />
    <${Section} title=${t("pressure.title")}>
      ${
        data.pressure.some((event) => event.type === "pressure")
          ? html`<${PressureChart} events=${data.pressure} threshold=${data.threshold} />`
          : html`<p class="muted">${t("pressure.none")}</p>`
      }
    <//>
    <div class="columns even">
      <div>
        <${Section} title=${t("conversation.told")}>
          ${
            told.length
              ? told.map((event) => html`<${Told} key=${event.n} event=${event} />`)
              : html`<p class="muted">${t("conversation.toldNothing")}</p>`
          }
        <//>
      </div>
      <div>
        <${Section} title=${t("conversation.saved")}>
          ${saved.length ? html`<${Items} items=${saved} />` : html`<p class="muted">${t("conversation.savedNothing")}</p>`}
        <//>
        <${Section} title=${t("conversation.turns")}><${Turns} ...${data} cited=${turn} /><//>
      </div>
    </div>
  `;
}

function Binding({ session, library, boundTo, libraries }) {
  const { run, outcome } = useAction();
  const names = [...new Set([...libraries, library])];
  return html`
    <label class="binding">
      ${t("conversation.library")}
      <${Select}
        label=${t("conversation.library")}
        value=${boundTo ?? ""}
        options=${[["", boundTo ? t("conversation.unbind") : t("conversation.unbound", { library })], ...names.map((name) => [name, name])]}
        onChange=${(to) => run("bind", { session, to: to || null })}
      />
    </label>
    ${outcome}
  `;
}

function Told({ event }) {
  const isNotice = ["pressure", "recovery", "reflection", "correction"].includes(event.kind);
  const why = event.type === "fetched" ? "why.fetched" : isNotice ? `notice.${event.kind}` : `why.${event.why}`;
  return html`
    <div class="card told">
      <div class="meta">
        <strong>${t(why)}</strong>
        <span>${clockTime(event.at)}${event.chars && ` · ${t("conversation.chars", { n: event.chars })}`}</span>
      </div>
      ${event.prompt && html`<blockquote><a href=${hrefWith({ turn: event.prompt.id })}>${event.prompt.text}</a></blockquote>`}
      ${event.items.length > 0 && html`<${Items} items=${event.items} />`}
    </div>
  `;
}

function Turns({ turns, earlier, later, cited }) {
  if (!turns.length) return html`<p class="muted">${t("conversation.noTurns")}</p>`;
  return html`
    ${earlier && html`<a class="button" href=${hrefWith({ turn: earlier })}>${t("conversation.earlier")}</a>`}
    <ol class="turns">
      ${turns.map(
        (turn) => html`
          <li key=${turn.id} class=${turn.role} tabindex="-1" aria-current=${turn.id === cited || null}>
            <div class="meta">
              <b>${speakerOf(turn)}</b>
              <span title=${dayAndTime(turn.at)}>${clockTime(turn.at)}</span>
            </div>
            <div class="verbatim">${turn.text}</div>
          </li>
        `,
      )}
    </ol>
    ${later && html`<a class="button" href=${hrefWith({ turn: later })}>${t("conversation.later")}</a>`}
  `;
}
