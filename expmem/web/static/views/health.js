// Whether the store, the model and the hosts work, and what the records are made of.
import { call, useCall } from "../api.js";
import { Badge, Facts, Heading, Loading, Notice, Pending, Section, Warnings } from "../parts/basics.js";
import { html, useState } from "../ui.js";
import { dayAndTime, hostName, number, said, t } from "../words.js";

const Verdict = ({ ok }) =>
  html`<${Badge} tone=${ok ? "verified" : "disputed"}>${t(ok ? "health.ok" : "health.bad")}<//>`;

export function HealthView() {
  const { data, error } = useCall("health", {}, ["records", "runs", "libraries"]);
  const heading = html`<${Heading} title=${t("nav.health")} text=${t("health.lead")} />`;
  if (!data) return html`${heading}<${Pending} error=${error} />`;
  const { model, modelProblem, lastError } = data;
  const rows = [
    [
      t("health.store"),
      html`<${Verdict} ok=${!data.warnings.length && !data.problems.length} /> <code>${data.home}</code>`,
    ],
    [
      t("health.model"),
      model
        ? html`<${Verdict} ok=${!modelProblem} /> ${modelProblem ? said(modelProblem) : model}`
        : t("health.noModel"),
    ],
    [t("tier.archive"), t("health.records", data)],
    [
      t("nav.libraries"),
      Object.entries(data.libraries)
        .map(([name, n]) => `${name} ${number(n)}`)
        .join(" · "),
    ],
    [
      t("tier.recall"),
      `${t("common.conversations", { n: data.conversations })} · ${t("recall.turns", { n: data.turns })}`,
    ],
    [t("health.background"), data.background ? html`<${Background} ...${data.background} />` : t("health.off")],
    [t("health.lastInjection"), data.lastInjection ? dayAndTime(data.lastInjection) : t("glance.notYet")],
    [
      t("health.lastError"),
      lastError
        ? `${dayAndTime(lastError.at)} · ${hostName(lastError.host)} · ${said(lastError.error)}`
        : t("health.none"),
    ],
  ];
  const writer = (name) => (["user", "agent", "tool", "unknown"].includes(name) ? t(`role.${name}`) : hostName(name));
  return html`
    ${heading}
    <${Warnings} list=${data.warnings} />
    ${data.problems.map((problem) => html`<${Problem} ...${problem} />`)}
    ${data.moreProblems > 0 && html`<p class="muted">${t("common.andMore", { n: data.moreProblems })}</p>`}
    <div class="card wide"><${Facts} rows=${rows} /></div>
    <${Hosts} />
    ${
      data.records > 0 &&
      html`<div class="columns even">
        <${Shares} title=${t("record.kind")} counts=${data.kinds} name=${(kind) => t(`kind.${kind}`)} />
        <${Shares} title=${t("record.status")} counts=${data.statuses} name=${(status) => t(`status.${status}`)} />
        <${Shares} title=${t("health.ages")} counts=${data.ages} name=${(age) => t(`age.${age}`)} />
        <${Shares} title=${t("record.author")} counts=${data.writers} name=${writer} />
      </div>`
    }
  `;
}

function Background({ host, at, error }) {
  if (!error) return html`<${Verdict} ok /> ${hostName(host)} · ${at ? dayAndTime(at) : t("glance.notYet")}`;
  return html`<${Verdict} ok=${false} /> ${said(error)} · ${t("health.resume")}${" "}
    <code>expmem setup --reflect-with ${host ?? "HOST"}</code>`;
}

// For these the file holds no usable record. The server's message for any other says by itself what to do.
const UNUSABLE = ["invalid-json", "invalid-record", "unreadable"];

function Problem({ path, library, code, message }) {
  const [, line, column] = message.match(/^line (\d+), column (\d+)/) ?? [];
  return html`<${Notice} bad>
    <p><strong>${t(UNUSABLE.includes(code) ? "problem.unusable" : "problem.other", { library })}</strong></p>
    <p><code>${path}</code></p>
    <p>${line ? t("problem.syntax", { line, column }) : said(message)}</p>
    ${UNUSABLE.includes(code) && html`<p>${t(code === "unreadable" ? "problem.allow" : "problem.mend")}</p>`}
  <//>`;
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
  const { data, error } = useCall("hosts", {}, [], state.checks);
  async function check() {
    setState({ busy: true });
    setState(await call("check-hosts").catch((error) => ({ error })));
  }
  function rowsOf({ host, ok, detail }) {
    const command = html`<code>expmem setup ${host}</code>`;
    if (detail)
      return [[hostName(host), html`<${Verdict} ok=${false} /> ${said(detail)} ${t("health.mendHost")} ${command}`]];
    if (!ok)
      return [
        [
          hostName(host),
          html`<${Badge} tone="disputed">${t("health.notSetUp")}<//> ${t("health.setUpHint")} ${command}`,
        ],
      ];
    const checks = state.checks?.filter((one) => one.host === host);
    if (!checks) return [[hostName(host), t("health.unchecked")]];
    return checks.map(({ name, ok, detail }) => [
      `${hostName(host)} · ${t(`check.${name}`)}`,
      html`<${Verdict} ok=${ok} /> ${said(detail)}`,
    ]);
  }
  if (!data) return html`<${Section} title=${t("health.hosts")}><${Pending} error=${error} /><//>`;
  const rows = data.hosts.flatMap(rowsOf);
  return html`<${Section} title=${t("health.hosts")}>
    <div class="card wide">${rows.length ? html`<${Facts} rows=${rows} />` : t("health.noHosts")}</div>
    <div class="actions"><button disabled=${state.busy} onClick=${check}>${t("health.check")}</button></div>
    <p class="muted">${t("health.hostsHint")}</p>
    ${state.busy && html`<${Loading} />`} ${state.error && html`<${Pending} error=${state.error} />`}
  <//>`;
}
