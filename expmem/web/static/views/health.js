// Whether the store, the model and the hosts work, and what the records are made of.
import { call, useCall } from "../api.js";
import { Badge, Facts, Heading, Loading, Pending, Section, Warnings } from "../parts/basics.js";
import { html, useState } from "../ui.js";
import { dayAndTime, hostName, number, t } from "../words.js";

const Verdict = ({ ok }) =>
  html`<${Badge} tone=${ok ? "verified" : "disputed"}>${t(ok ? "health.ok" : "health.bad")}<//>`;

export function HealthView({ attention }) {
  // Counting a large store takes seconds, so it is not done again whenever an agent writes.
  const { data, error } = useCall("health", {}, attention?.complete ? ["records"] : []);
  const heading = html`<${Heading} title=${t("nav.health")} text=${t("health.lead")} />`;
  if (!data) return html`${heading}<${Pending} error=${error} />`;
  const { model, modelProblem, lastError } = data;
  const rows = [
    [t("health.store"), html`<${Verdict} ok=${!data.warnings.length} /> <code>${data.home}</code>`],
    [
      t("health.model"),
      model ? html`<${Verdict} ok=${!modelProblem} /> ${modelProblem ?? model}` : t("health.noModel"),
    ],
    [t("tier.archive"), t("health.records", data)],
    [
      t("tier.recall"),
      `${t("common.conversations", { n: data.conversations })} · ${t("recall.turns", { n: data.turns })}`,
    ],
    [t("health.lastInjection"), data.lastInjection ? dayAndTime(data.lastInjection) : t("glance.notYet")],
    [
      t("health.lastError"),
      lastError ? `${dayAndTime(lastError.at)} · ${hostName(lastError.host)} · ${lastError.error}` : t("health.none"),
    ],
  ];
  const writer = (name) => (["user", "agent", "tool", "unknown"].includes(name) ? t(`role.${name}`) : hostName(name));
  return html`
    ${heading}
    <${Warnings} list=${data.warnings} />
    <div class="card wide"><${Facts} rows=${rows} /></div>
    ${
      data.records > 0 &&
      html`<div class="columns even">
        <${Shares} title=${t("record.kind")} counts=${data.kinds} name=${(kind) => t(`kind.${kind}`)} />
        <${Shares} title=${t("record.status")} counts=${data.statuses} name=${(status) => t(`status.${status}`)} />
        <${Shares} title=${t("health.ages")} counts=${data.ages} name=${(age) => t(`age.${age}`)} />
        <${Shares} title=${t("record.author")} counts=${data.writers} name=${writer} />
      </div>`
    }
    <${Hosts} />
  `;
}

const Shares = ({ title, counts, name }) => html`
  <${Section} title=${title}>
    <div class="card shares">
      ${Object.entries(counts).map(
        ([key, count]) => html`
          <label>
            <span>${name(key)}</span>
            <meter max=${Math.max(...Object.values(counts))} value=${count} />
            <span class="figure">${number(count)}</span>
          </label>
        `,
      )}
    </div>
  <//>
`;

function Hosts() {
  const [state, setState] = useState({});
  async function check() {
    setState({ busy: true });
    setState(await call("check-hosts").catch((error) => ({ error })));
  }
  const rows = state.checks?.map(({ host, name, ok, detail }) => [
    `${hostName(host)} · ${name}`,
    html`<${Verdict} ok=${ok} /> ${detail}`,
  ]);
  return html`<${Section} title=${t("health.hosts")}>
    <p class="muted">${t("health.hostsHint")}</p>
    <div class="actions"><button disabled=${state.busy} onClick=${check}>${t("health.check")}</button></div>
    ${state.busy && html`<${Loading} />`} ${state.error && html`<${Pending} error=${state.error} />`}
    ${rows && html`<div class="card wide">${rows.length ? html`<${Facts} rows=${rows} />` : t("health.noHosts")}</div>`}
  <//>`;
}
