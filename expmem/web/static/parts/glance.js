// Three figures that lead to the other views.
import { href } from "../route.js";
import { html } from "../ui.js";
import { ago, t } from "../words.js";

const ICONS = {
  knows: "M12 4l8 4-8 4-8-4zM4 12l8 4 8-4M4 16l8 4 8-4",
  told: "M4 5h16v11h-9l-4 4v-4H4zM8 9h8M8 12h5",
  decide: "M12 20v-7L6 6m6 7l6-7M5 10V5h5m9 5V5h-5",
};

export function Glance({ overview, attention }) {
  const { records, conversations, lastTold } = overview ?? {};
  const decisions = attention && t(attention.complete ? "glance.decisions" : "glance.disputes", { n: attention.count });
  const tiles = [
    overview
      ? ["knows", href("memory"), t("common.records", { n: records }), t("glance.conversations", { n: conversations })]
      : ["knows", href("memory"), "…", "…"],
    lastTold
      ? ["told", href("conversation", { session: lastTold.conversation }), ago(lastTold.at), t("glance.toldHint")]
      : ["told", href("recall"), overview ? t("glance.notYet") : "…", t("glance.notToldHint")],
    ["decide", href("review"), decisions ?? "…", t("glance.decideHint"), attention?.count > 0],
  ];
  return html`
    <div class="glance">
      ${tiles.map(
        ([name, address, figure, hint, isUrgent]) => html`
          <a class=${isUrgent ? "card urgent" : "card"} href=${address}>
            <svg viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>
            <span>${t(`glance.${name}`)}</span><strong>${figure}</strong><small>${hint}</small>
          </a>
        `,
      )}
    </div>
  `;
}
