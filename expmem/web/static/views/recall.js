// Conversations, by day.
import { useCall } from "../api.js";
import { Badge, Empty, Heading, Pager, Pending, Section } from "../parts/basics.js";
import { whereOf } from "../parts/items.js";
import { href, hrefWith } from "../route.js";
import { html } from "../ui.js";
import { calendarDay, clockTime, dayAndTime, hostName, number, percent, t } from "../words.js";

export function RecallView({ params }) {
  const { data, error } = useCall("days", { day: params.day, page: Number(params.page) || 0 }, ["turns", "sessions"]);
  const heading = html`<${Heading} title=${t("nav.recall")} text=${t("recall.lead")} />`;
  if (!data) return html`${heading}<${Pending} error=${error} />`;
  return html`
    ${heading}
    ${
      data.recent.length > 0 &&
      html`<${Section} title=${t("recall.recent")}>
        <div class="tiles">${data.recent.map((one) => html`<${Served} key=${one.session} ...${one} />`)}</div>
      <//>`
    }
    ${
      data.days.length
        ? html`<${Days} ...${data} />`
        : html`<${Empty} title=${t("recall.empty")} text=${t("recall.emptyHint")} command="expmem recall backfill" />`
    }
  `;
}

/** `noted` is what a hook last saw, which the host's log may have outrun. */
function Served({ session, title, host, workspaces, at, pressure: noted }) {
  const last = useCall("pressure", { session }, [], at).data?.points.findLast(({ used }) => used !== null);
  const pressure = last?.limit ? last.used / last.limit : noted;
  return html`
    <a class="card" href=${href("conversation", { session })}>
      <strong class="one-line">${title || session}</strong>
      <small class="one-line">${[hostName(host), ...whereOf({ workspaces }), dayAndTime(at)].join(" · ")}</small>
      ${pressure > 0 && html`<small class="gauge">${t("pressure.title")}<meter value=${pressure} />${percent(pressure)}</small>`}
    </a>
  `;
}

const Days = ({ days, day, conversations, paging }) => html`
  <${Section} title=${calendarDay(day, "full")}>
    <div class="by-day">
      <nav class="card days" aria-label=${t("recall.days")}>
        ${days.map(
          (one) => html`
            <a href=${hrefWith({ day: one.day, page: null })} aria-current=${one.day === day ? "date" : null}>
              ${calendarDay(one.day, "medium")}<small title=${t("recall.turns", { n: one.turns })}
                >${number(one.turns)}</small
              >
            </a>
          `,
        )}
      </nav>
      <ul class="items">
        ${conversations.map(
          ({ session, turn, title, host, workspaces, at, turns, parent }) => html`
            <li class="item">
              <div class="about">
                <a class="title plain" href=${href("conversation", { session, turn })}>${title || session}</a>
                <div class="meta">
                  ${parent && html`<${Badge}>${t("recall.subagent")}<//>`}
                  <span>
                    ${[clockTime(at), hostName(host), ...whereOf({ workspaces }), t("recall.turns", { n: turns })].join(" · ")}
                  </span>
                </div>
              </div>
            </li>
          `,
        )}
      </ul>
    </div>
    <${Pager} ...${paging} />
  <//>
`;
