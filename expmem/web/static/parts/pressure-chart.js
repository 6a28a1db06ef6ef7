// Pressure over time, with the line at which the agent is told to save, and each compaction.
import { html } from "../ui.js";
import { clockTime, dayAndTime, percent, t } from "../words.js";

export function PressureChart({ events, threshold }) {
  const points = events
    .filter(({ type }) => type === "pressure")
    .map((one) => ({ ...one, share: one.used / one.limit }));
  const compactions = events.filter(({ type }) => type === "compaction");
  const [first, last, now] = [events[0].at, events.at(-1).at, points.at(-1)];
  const top = points.reduce((highest, { share }) => Math.max(highest, share), 1);
  // In percent of the box, so that the chart fits any width and its text keeps its size.
  const x = (at) => (last > first ? ((at - first) / (last - first)) * 100 : 50);
  const y = (share) => 100 - (share / top) * 100;
  // Pressure stays where it was until a compaction, and falls there.
  let share = points[0].share;
  const curve = events.map(({ at, used, limit }) => `${x(at)},${y((share = limit ? used / limit : share))}`).join(" ");
  const summary = t("pressure.now", { share: percent(now.share), used: now.used, limit: now.limit });
  const level = (share, style) => html`
    <line class=${style} x1="0" x2="100%" y1="${y(share)}%" y2="${y(share)}%" />
    <text class=${style} x="-8" y="${y(share)}%" dy="4" text-anchor="end">${percent(share)}</text>
  `;

  return html`
    <figure class="card chart">
      <svg role="img" aria-label=${summary}>
        ${level(0, "grid")}${level(1, "grid")}${level(threshold, "threshold")}
        <svg viewBox="0 0 100 100" preserveAspectRatio="none">
          <polygon points="${x(first)},100 ${curve} ${x(last)},100" />
          <polyline class="pressure" points=${curve} />
        </svg>
        ${compactions.map(({ at }) => html`<line class="compaction" x1="${x(at)}%" x2="${x(at)}%" y1="0" y2="100%" />`)}
        ${points.map(
          ({ at, share }) =>
            html`<circle cx="${x(at)}%" cy="${y(share)}%" r="3">
              <title>${clockTime(at)} · ${percent(share)}</title>
            </circle>`,
        )}
        <text x="0" y="100%" dy="18">${dayAndTime(first)}</text>
        <text x="100%" y="100%" dy="18" text-anchor="end">
          ${(last - first > 43200 ? dayAndTime : clockTime)(last)}
        </text>
      </svg>
      <figcaption>
        <span class="legend pressure">${summary}</span>
        <span class="legend threshold">${t("pressure.line", { share: percent(threshold) })}</span>
        <span class="legend compaction">${t("pressure.compactions", { n: compactions.length })}</span>
      </figcaption>
    </figure>
  `;
}
