// Pressure from count to count, with the line at which the agent is told to save, and each compaction.
import { html } from "../ui.js";
import { clockTime, dayAndTime, number, percent, shortDate, t } from "../words.js";

/** A point with no `used` is a compaction. With no `limit`, which only a hook learns, the chart is of tokens. */
export function PressureChart({ points, threshold }) {
  const steps = points.map((point, step) => ({ ...point, step }));
  const counts = steps.filter(({ used }) => used !== null);
  const compactions = steps.filter(({ used }) => used === null);
  const [first, last, now] = [points[0].at, points.at(-1).at, counts.at(-1)];
  const valueOf = ({ used, limit }) => (now.limit ? used / limit : used);
  const top = Math.max(1, ...counts.map(valueOf));
  // In percent of the box, so that the chart fits any width and its text keeps its size. The steps are even, since
  // one night's pause would squeeze a day's work into a line.
  const x = (step) => (points.length > 1 ? (step / (points.length - 1)) * 100 : 50);
  const y = (value) => 100 - (value / top) * 100;
  // Pressure stays where it was until a compaction, and falls there.
  let value = valueOf(counts[0]);
  const curve = steps.map((one) => `${x(one.step)},${y((value = one.used === null ? value : valueOf(one)))}`).join(" ");
  const figures = ({ used, limit }) =>
    limit ? t("pressure.share", { share: percent(used / limit), used, limit }) : t("pressure.tokens", { used });
  const summary = t("pressure.now", { figures: figures(now) });
  const level = (value, style) => html`
    <line class=${style} x1="0" x2="100%" y1="${y(value)}%" y2="${y(value)}%" />
    <text class=${style} x="-8" y="${y(value)}%" dy="4" text-anchor="end">
      ${now.limit ? percent(value) : number(value, { notation: "compact" })}
    </text>
  `;

  return html`
    <figure class="card chart">
      <svg role="img" aria-label=${summary}>
        ${level(0, "grid")}${level(now.limit ? 1 : top, "grid")}${now.limit && level(threshold, "threshold")}
        <svg viewBox="0 0 100 100" preserveAspectRatio="none">
          <polygon points="${x(0)},100 ${curve} ${x(points.length - 1)},100" />
          <polyline class="pressure" points=${curve} />
        </svg>
        ${compactions.map(({ step }) => html`<line class="compaction" x1="${x(step)}%" x2="${x(step)}%" y1="0" y2="100%" />`)}
        ${counts.map(
          (one) =>
            html`<circle cx="${x(one.step)}%" cy="${y(valueOf(one))}%" r=${counts.length > 100 ? 1.5 : 3}>
              <title>${dayAndTime(one.at)} · ${figures(one)}</title>
            </circle>`,
        )}
        <text x="0" y="100%" dy="18">${dayAndTime(first)}</text>
        <text x="100%" y="100%" dy="18" text-anchor="end">
          ${(shortDate(first) === shortDate(last) ? clockTime : dayAndTime)(last)}
        </text>
      </svg>
      <figcaption>
        <span class="legend pressure">${summary}</span>
        ${now.limit && html`<span class="legend threshold">${t("pressure.line", { share: percent(threshold) })}</span>`}
        <span class="legend compaction">${t("pressure.compactions", { n: compactions.length })}</span>
      </figcaption>
    </figure>
  `;
}
