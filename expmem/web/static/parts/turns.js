// A stretch of a conversation's turns, under their dates, with ways to move through a long one.
import { go, hrefWith } from "../route.js";
import { html, useEffect } from "../ui.js";
import { calendarDay, clockTime, dayAndTime, longDate, t } from "../words.js";
import { speakerOf } from "./items.js";
import { StopButton } from "./stop.js";

export function Turns({ turns, turnsBefore, turnsInAll, outline, earlier, later, cited }) {
  const isHere = turns.some(({ id }) => id === cited);
  useEffect(() => {
    const turn = document.querySelector(".turns [aria-current]");
    if (turn) (turn.scrollIntoView({ block: "center" }), turn.focus({ preventScroll: true }));
  }, [cited, isHere]);

  if (!turns.length) return html`<p class="muted">${t("conversation.noTurns")}</p>`;
  const range = { first: turnsBefore + 1, last: turnsBefore + turns.length, total: turnsInAll };
  const step = (turn, label) => turn && html`<a class="button" href=${hrefWith({ turn })}>${t(label)}</a>`;
  return html`
    <div class="jump">
      <${Jump} outline=${outline} />
      <span class="muted">${t("paging.range", range)}</span>
    </div>
    ${step(earlier, "conversation.earlier")}
    <ol class="turns">
      ${turns.map((turn, at) => {
        const startsDay = !at || longDate(turn.at) !== longDate(turns[at - 1].at);
        return html`<${Turn} key=${turn.id} turn=${turn} startsDay=${startsDay} isCited=${turn.id === cited} />`;
      })}
    </ol>
    ${step(later, "conversation.later")}
  `;
}

const Jump = ({ outline }) => html`
  <select
    aria-label=${t("conversation.jump")}
    value=""
    onChange=${(event) => go(hrefWith({ turn: event.target.value }))}
  >
    <option value="" hidden>${t("conversation.jump")}</option>
    ${outline.map(
      ({ day, places }) =>
        html`<optgroup label=${calendarDay(day, "full")}>
          ${places.map(({ id, at, text }) => html`<option value=${id}>${clockTime(at)} ${text}</option>`)}
        </optgroup>`,
    )}
    <option value="">${t("conversation.end")}</option>
  </select>
`;

const Turn = ({ turn, startsDay, isCited }) => html`
  <li>
    ${startsDay && html`<h3>${longDate(turn.at)}</h3>`}
    <div class="turn ${turn.role}" tabindex="-1" aria-current=${isCited || null}>
      <div class="meta">
        <b>${speakerOf(turn)}</b>
        <span title=${dayAndTime(turn.at)}>${clockTime(turn.at)}</span>
        <${StopButton} id=${turn.id} />
      </div>
      <div class="verbatim">${turn.text}</div>
    </div>
  </li>
`;
