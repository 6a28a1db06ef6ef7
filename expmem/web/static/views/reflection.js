// Reflection runs by state, with each insight's tree of sources.
import { useCall } from "../api.js";
import { Dialog, Empty, Heading, Pager, Pending, Segments, useAction } from "../parts/basics.js";
import { Conversations } from "../parts/conversations.js";
import { Items, SourceTree, Status } from "../parts/items.js";
import { amend } from "../route.js";
import { html, useState } from "../ui.js";
import { dayAndTime, t, workspaceName } from "../words.js";

const STATES = ["pending", "prepared", "completed", "cancelled"];

export function ReflectionView({ params: { status, page } }) {
  page = Number(page) || 0;
  const { data, error } = useCall("runs", { status, page }, ["runs", "records"]);
  const heading = html`<${Heading} title=${t("nav.reflection")} text=${t("reflection.lead")} />`;
  if (!data) return html`${heading}<${Pending} error=${error} />`;
  const total = Object.values(data.counts).reduce((sum, count) => sum + count, 0);
  if (!total) {
    return html`${heading}<${Empty}
        title=${t("reflection.empty")}
        text=${t("reflection.emptyHint")}
        command="expmem reflect start"
      />`;
  }
  const states = STATES.map((state) => [state, t(`status.${state}`), data.counts[state] ?? 0]);
  return html`
    ${heading}
    <div class="filters">
      <${Segments}
        value=${status}
        options=${[[undefined, t("reflection.all"), total], ...states]}
        onChange=${(status) => amend({ status, page: null })}
      />
    </div>
    ${data.runs.map((run) => html`<${Run} key=${run.id} run=${run} />`)}
    ${!data.runs.length && html`<p class="muted">${t("reflection.noneInState")}</p>`}
    <${Pager} ...${data.paging} />
  `;
}

function Run({ run }) {
  const action = useAction();
  const [cancelling, setCancelling] = useState(false);
  const isOpen = ["pending", "prepared"].includes(run.status);
  const answered = run.insights.map((insight) => insight.question);
  const sources = [t("common.records", { n: run.records })];
  if (run.conversations.length) sources.push(t("common.conversations", { n: run.conversations.length }));
  return html`
    <article class="card run">
      <div class="meta">
        <${Status} status=${run.status} />
        <strong>${t(`trigger.${run.trigger}`)}</strong>
        <span>${workspaceName(run.workspaces[0])} · ${dayAndTime(run.at)}</span>
        <code>${run.id.slice(0, 8)}</code>
        ${isOpen && html`<button class="at-end" onClick=${() => setCancelling(true)}>${t("reflection.cancel")}</button>`}
      </div>
      ${action.outcome} ${isOpen && html`<p class="muted">${t(`reflection.${run.status}`)}</p>`}
      ${run.insights.map(
        (insight) =>
          html`<p class="question">${insight.question}</p>
            <${SourceTree} sources=${[insight]} />`,
      )}
      ${run.questions.filter((text) => !answered.includes(text)).map((text) => html`<p class="question">${text}</p>`)}
      ${run.status === "completed" && !run.insights.length && html`<p class="muted">${t("reflection.noInsight")}</p>`}
      <details>
        <summary>${t("reflection.over", { sources: sources.join(" · ") })}</summary>
        ${run.conversations.length > 0 && html`<${Conversations} conversations=${run.conversations} />`}
        ${run.sources.length > 0 && html`<${Items} items=${run.sources} />`}
        ${run.records > run.sources.length && html`<p class="muted">${t("common.andMore", { n: run.records - run.sources.length })}</p>`}
      </details>
      ${
        cancelling &&
        html`<${Dialog}
          danger
          title=${t("reflection.cancelTitle")}
          confirm=${t("reflection.cancel")}
          dismiss=${t("reflection.keep")}
          onConfirm=${() => action.run("cancel-run", { id: run.id, library: run.library })}
          onClose=${() => setCancelling(false)}
        >
          <p>${t("reflection.cancelText")}</p>
        <//>`
      }
    </article>
  `;
}
