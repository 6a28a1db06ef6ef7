// One conversation, live: how full its context is, what it was told and why, what it saved, and its turns.
import { useCall, useTicks } from "../api.js";
import { Badge, Dialog, Empty, Pager, Pending, Section, useAction } from "../parts/basics.js";
import { Binding } from "../parts/binding.js";
import { Conversations } from "../parts/conversations.js";
import { Items } from "../parts/items.js";
import { PressureChart } from "../parts/pressure-chart.js";
import { Told } from "../parts/told.js";
import { Turns } from "../parts/turns.js";
import { href } from "../route.js";
import { html, useState } from "../ui.js";
import { dateOf, dayAndTime, hostName, t, workspaceName } from "../words.js";

const ACTIVE_MS = 10 * 60_000;
const LOG_MS = 2000;

export function ConversationView({ params: { session, turn, page }, overview }) {
  const subjects = ["records", "turns", "sessions", "libraries"];
  const { data, error } = useCall("conversation", { session, turn, page: Number(page) || 0 }, subjects);
  const forgetting = useAction();

  if (error?.status === 404) {
    return html`${forgetting.outcome}
      <${Empty} title=${t("conversation.missing")} text=${t("conversation.missingHint")}>
        <a class="button" href=${href("recall")}>${t("nav.recall")}</a>
      <//>`;
  }
  if (!data) return html`<${Pending} error=${error} />`;
  const { library, boundTo, parent, told, saved, subagents } = data;
  const nothing = (key) => html`<p class="muted">${t(data.recorded ? key : "conversation.notRecorded")}</p>`;

  return html`
    <h1>${data.title || data.session}</h1>
    <div class="meta">
      ${parent && html`<${Badge}>${t("recall.subagent")}<//>`}
      <span>${hostName(data.host)} · ${workspaceName(data.workspace)} · ${dayAndTime(data.at)}</span>
      <code>${data.session}</code>
      ${parent && html`<a href=${href("conversation", { session: parent })}>${t("conversation.parent")}</a>`}
    </div>
    <div class="steering">
      <${Binding}
        label=${t("conversation.library")}
        session=${data.session}
        boundTo=${boundTo}
        unbound=${boundTo ? t("conversation.unbind") : t("conversation.unbound", { library })}
        names=${[...new Set([...(overview?.libraries ?? []), library])]}
      />
      ${!parent && html`<${Forget} ...${data} run=${forgetting.run} />`}
    </div>
    ${forgetting.outcome}
    <${Section} title=${t("pressure.title")}><${Pressure} session=${data.session} at=${data.at} /><//>
    <div class="columns even">
      <div>
        <${Section} title=${t("conversation.told")}>
          ${told.map((event) => html`<${Told} key=${event.n} event=${event} />`)}
          ${!told.length && nothing("conversation.toldNothing")}
          <${Pager} ...${data.paging} />
        <//>
      </div>
      <div>
        <${Section} title=${t("conversation.saved")}>
          ${saved.length ? html`<${Items} items=${saved} />` : nothing("conversation.savedNothing")}
        <//>
        ${subagents.length > 0 && html`<${Section} title=${t("conversation.subagents")}><${Conversations} conversations=${subagents} /><//>`}
        <${Section} title=${t("conversation.turns")}><${Turns} ...${data} cited=${turn} /><//>
      </div>
    </div>
  `;
}

function Pressure({ session, at }) {
  // A host writes its last count after the last hook, so no stamp tells of it.
  const tick = useTicks(Date.now() - dateOf(at) < ACTIVE_MS && LOG_MS);
  const { data, error } = useCall("pressure", { session }, ["turns", "sessions"], tick);
  if (!data) return html`<div class="card chart-to-come"><${Pending} error=${error} /></div>`;
  if (data.points.every(({ used }) => used === null)) return html`<p class="muted">${t("pressure.none")}</p>`;
  return html`<${PressureChart} ...${data} />`;
}

function Forget({ session, title, host, turnsInAll, run }) {
  const [asking, setAsking] = useState(false);
  return html`
    <button class="danger" onClick=${() => setAsking(true)}>${t("conversation.forget")}</button>
    ${
      asking &&
      html`<${Dialog}
        danger
        title=${t("conversation.forgetTitle")}
        confirm=${t("action.forget")}
        onConfirm=${() => run("forget-conversation", { session })}
        onClose=${() => setAsking(false)}
      >
        <blockquote>${title || session}</blockquote>
        <p>${t("conversation.forgetGoes", { n: turnsInAll })}</p>
        <p>${t("conversation.forgetStays", { host: hostName(host) })}</p>
      <//>`
    }
  `;
}
