// What needs a person's decision, a page at a time.
import { useCall, useTicks } from "../api.js";
import { Empty, Heading, Notice, Pager, Pending, Section, Segments, useAction, Warnings } from "../parts/basics.js";
import { Decision } from "../parts/decision.js";
import { amend } from "../route.js";
import { html, useEffect, useState } from "../ui.js";
import { number, percent, said, t } from "../words.js";

const PROGRESS_MS = 500;
const keyOf = (item) => item.type + item.records.map(({ id, version }) => id + version).join();

export function ReviewView({ params: { type, page, workspace } }) {
  const [comparisons, setComparisons] = useState(0);
  const { data, error } = useCall("review", { type, page: Number(page) || 0 }, ["records"], comparisons);
  const [settled, setSettled] = useState({});
  const [done, setDone] = useState([]);
  const heading = html`<${Heading} title=${t("nav.review")} text=${t("review.lead")} />`;
  if (!data) return html`${heading}<${Pending} error=${error} />`;

  // What was just settled goes at once. The next answer is right by itself.
  const gone = settled.data === data ? settled.keys : [];
  function settle(item, choice) {
    setSettled({ data, keys: [...gone, keyOf(item)] });
    setDone((earlier) => [...earlier, choice]);
  }
  const items = data.items.filter((item) => !gone.includes(keyOf(item)));
  const types = Object.keys(data.totals).filter((one) => data.totals[one] || one === type);
  const total = types.reduce((sum, one) => sum + data.totals[one], 0);
  const counted = types.map((one) => [one, t(`review.${one}`), data.totals[one]]);
  const group = (one) => {
    const own = items.filter((item) => item.type === one);
    if (!own.length) return null;
    return html`<${Section} key=${one} title="${t(`review.${one}`)} · ${number(data.totals[one])}">
      <p class="muted">${t(`review.${one}Hint`)}</p>
      ${own.map((item) => html`<${Decision} key=${keyOf(item)} item=${item} onSettled=${(choice) => settle(item, choice)} />`)}
    <//>`;
  };

  return html`
    ${heading}
    <${Comparison} ...${data.comparison} onEnd=${() => setComparisons(comparisons + 1)} />
    ${
      total > 0
        ? html`<div class="filters">
            <${Segments}
              value=${type}
              options=${[[undefined, t("review.all"), total], ...counted]}
              onChange=${(type) => amend({ type, page: null })}
            />
          </div>`
        : data.comparison.state === "done" &&
          html`<${Empty} title=${t("review.empty")} text=${t("review.emptyHint")} />`
    }
    <div>${types.map(group)}</div>
    <${Pager} ...${data.paging} />
    <${PackWarnings} />
    ${!workspace && html`<p class="muted footnote">${t("review.staleNeedsWorkspace")}</p>`}
    ${done.length > 0 && html`<${LastChoice} key=${done.length} ...${done.at(-1)} onUndone=${() => setDone(done.slice(0, -1))} />`}
  `;
}

/** Says so while pairs are missing from the queue. A large library is compared only on request. */
function Comparison({ state, share, failure, onEnd }) {
  const { run, outcome } = useAction();
  if (state === "done") return null;
  if (state === "running") return html`<${Progress} share=${share} onEnd=${onEnd} />`;
  return html`<${Notice} bad=${Boolean(failure)}>
    <p>${failure ? said(failure) : t(`comparison.${state}`)}</p>
    <button onClick=${() => run("compare")}>${t("review.compare")}</button>
    ${outcome}
  <//>`;
}

function Progress({ share, onEnd }) {
  const { data } = useCall("comparison", {}, [], useTicks(PROGRESS_MS));
  useEffect(() => void (data && data.state !== "running" && onEnd()), [data]);
  const now = data ? (data.share ?? 1) : share;
  return html`<${Notice}>
    <label class="gauge">${t("comparison.running")}<meter value=${now} />${percent(now)}</label>
  <//>`;
}

const PackWarnings = () => html`<${Warnings} list=${useCall("review-warnings", {}, ["records"]).data?.warnings} />`;

function LastChoice({ label, title, undo, warnings, onUndone }) {
  const { run, outcome } = useAction();
  return html`<div class="card last-choice" role="status">
    <div>
      <span class="one-line"><strong>${t("review.done", { label })}</strong> · ${title}</span>
      ${undo && html`<button onClick=${async () => (await run("undo", { undo })) && onUndone()}>${t("review.undo")}</button>`}
    </div>
    ${warnings?.map((line) => html`<small class="one-line">${said(line)}</small>`)} ${outcome}
  </div>`;
}
